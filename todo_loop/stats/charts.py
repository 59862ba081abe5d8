"""Tables and small charts in plain text."""

from collections.abc import Sequence
from math import ceil

_LEVELS = "·▁▂▃▄▅▆▇█"
_WIDTH = 12


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """The last column is left as it is, so that text of any length or width there keeps the rest straight."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)][:-1]
    return "\n".join("  ".join([*map(str.ljust, row, widths), row[-1]]).rstrip() for row in rows)


def sparkline(counts: Sequence[int]) -> str:
    top = max(counts, default=0) or 1
    return "".join(_LEVELS[ceil(count * (len(_LEVELS) - 1) / top)] for count in counts)


def bar(part: float, whole: float) -> str:
    """It is empty only for nothing, and full only for the whole."""
    filled = max(1, int(_WIDTH * part / whole)) if 0 < part <= whole else 0
    return "█" * filled + "░" * (_WIDTH - filled)
