"""An agent's output as lines and JSON events, whatever it really prints."""

import json
from dataclasses import dataclass
from typing import Any

LONGEST_LINE = 8 * 2**20


class Lines:
    """Cuts chunks into lines, keeping only the start of one that is too long."""

    def __init__(self) -> None:
        self._open = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        *ended, rest = chunk.split(b"\n")
        lines = []
        for piece in ended:
            self._add(piece)
            lines += self.flush()
        self._add(rest)
        return lines

    def flush(self) -> list[bytes]:
        line = bytes(self._open)
        self._open.clear()
        return [line] if line else []

    def _add(self, piece: bytes) -> None:
        self._open += piece[: LONGEST_LINE - len(self._open)]


@dataclass(frozen=True)
class Fields:
    """A JSON object in which a value of the wrong type reads as a missing one."""

    values: dict[str, Any]

    @classmethod
    def parse(cls, line: bytes) -> "Fields":
        """Anything but an object gives an empty one."""
        try:
            value = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            value = None
        return cls(value if isinstance(value, dict) else {})

    def __bool__(self) -> bool:
        return bool(self.values)

    def text(self, name: str) -> str:
        value = self.values.get(name)
        return value if isinstance(value, str) else ""

    def flag(self, name: str) -> bool:
        return self.values.get(name) is True

    def number(self, name: str) -> float | None:
        """Every number that we read is a count, a price or a time: never negative, infinite or NaN."""
        value = self.values.get(name)
        return value if isinstance(value, int | float) and value is not True and 0 <= value < 1e15 else None

    def count(self, name: str) -> int:
        return int(self.number(name) or 0)

    def child(self, name: str) -> "Fields":
        value = self.values.get(name)
        return Fields(value if isinstance(value, dict) else {})

    def children(self, name: str) -> list["Fields"]:
        return [Fields(item) for item in self._items(name) if isinstance(item, dict)]

    def texts(self, name: str) -> list[str]:
        return [item for item in self._items(name) if isinstance(item, str)]

    def _items(self, name: str) -> list[Any]:
        value = self.values.get(name)
        return value if isinstance(value, list) else []
