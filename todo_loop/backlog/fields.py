"""The `- name: value` items of a story's body."""

import re
from typing import NamedTuple

from todo_loop.backlog.markdown import BULLET, COMMENTED, FENCED, dedented, escape, line_end, mask
from todo_loop.backlog.words import Field, field_named

# The other fields are acted on, so a paragraph or a remark that merely follows one is no part of it.
PROSE = frozenset({Field.SCOPE, Field.DONE_WHEN, Field.EFFECTS, Field.EVIDENCE, Field.HANDOFF})

_ITEM = re.compile(
    rf"\n(?P<indent>[^\S\n]*)(?P<bullet>{BULLET})(?P<bold>\*\*?|__?|)(?P<name>[^\n:：{FENCED}{COMMENTED}]{{1,40}})"
    r"(?P<colon>[:：])"
)
# As in Markdown, an item ends where something else starts at the margin: a paragraph, a rule or a heading.
_DETACHED = re.compile(
    rf"\n[^\S\n]*\n(?=[^\s{FENCED}])|\n(?=#+ |{COMMENTED}|(?:---+|\*\*\*+|___+)\s*$)", re.M
)
_DECORATION = re.compile(rf"(?:---+|\*\*\*+|___+|{COMMENTED}+)?\s*")
_ONE_LINE_ITEM = re.compile(r"\n- ([^\n:：]{1,40}):(.*)")
_NEEDS_CARE = re.compile(rf"```|~~~|<!--|[\\\xa0{FENCED}{COMMENTED}]|\n- [*_]")


class Item(NamedTuple):
    """Where a field is in its story's body. No end includes a line end."""

    field: Field
    name: str
    indent: str
    bullet: str
    start: int
    value_start: int
    end: int
    """The end of the list item itself, which is all that an edit may replace."""
    far_end: int
    """The end of the paragraphs that follow it, up to the next field."""


def simple_values(body: str) -> dict[Field | None, str] | None:
    """Read a body of nothing but different known fields, one a line, as most are. It is much quicker."""
    body = body.rstrip()
    lines = _ONE_LINE_ITEM.findall(body)
    values = {field_named(name): value.strip() for name, value in lines}
    simple = len(values) == body.count("\n") and None not in values and not _NEEDS_CARE.search(body)
    return values if simple else None


def find_items(body: str) -> list[Item]:
    """Find the known fields. `body` begins with the heading's line end."""
    shown = mask(body)
    matches = [(match, field_named(match["name"])) for match in _ITEM.finditer(shown)]
    matches = [(match, field) for match, field in matches if field or _is_unknown_field(shown, match)]
    if not matches:
        return []
    margin = min(len(match["indent"].expandtabs(4)) for match, _ in matches)
    starts: list[tuple[re.Match[str], Field | None]] = []
    for match, field in matches:
        if len(match["indent"].expandtabs(4)) > margin + 1:
            continue
        in_effects = bool(starts) and starts[-1][1] is Field.EFFECTS
        if field or not in_effects:
            starts.append((match, field))
    limits = [match.start() for match, _ in starts[1:]] + [len(shown)]
    return [
        _item(shown, match, field, limit)
        for (match, field), limit in zip(starts, limits, strict=True)
        if field
    ]


def _is_unknown_field(shown: str, match: re.Match[str]) -> bool:
    spaced = match["colon"] == "：" or not shown[match.end() : match.end() + 1].strip().strip("*_")
    return spaced and "`" not in match["name"]


def _item(shown: str, match: re.Match[str], field: Field, limit: int) -> Item:
    start = match.end()
    if match["bold"] and not match["name"].rstrip().endswith(match["bold"]):
        closing = shown[start : start + 2]
        start += len(closing) - len(closing.lstrip(match["bold"]))
    end = far_end = line_end(shown, start)
    if limit - end > 2 and field not in PROSE and shown[start:end].strip():
        remark = re.compile(rf"\n{match['indent']}[-*+] +[^`\s]").search(shown, end, limit)
        limit = remark.start() if remark else limit
    if limit - end > 2:
        lines = shown[start:limit].split("\n")
        while len(lines) > 1 and _DECORATION.fullmatch(lines[-1]):
            lines.pop()
        far_end = start + len("\n".join(lines).removesuffix("\r"))
        detached = _DETACHED.search(shown, start, far_end)
        end = line_end(shown, start + len(shown[start : detached.start()].rstrip())) if detached else far_end
    return Item(
        field, match["name"], match["indent"], match["bullet"], match.start() + 1, start, end, far_end
    )


def read_value(raw: str, indent: str) -> str:
    """Turn what follows a field's colon into plain lines, still escaped."""
    raw = raw.replace("\xa0", " ")
    if "\n" not in raw:
        return raw.strip()
    first, *rest = raw.replace("\r\n", "\n").split("\n")
    rest = dedented(rest, len(indent) + 2)
    return "\n".join([first.lstrip(), *rest] if first.strip() else dedented(rest)).rstrip()


def written_value(text: str, indent: str) -> str:
    """Turn tidy text into what follows a field's colon, in a form that can only be that field's value."""
    if not text:
        return ""
    first, *rest = escape(text).split("\n")
    is_list = first.startswith("- " if rest else "- [")
    if is_list or (rest and (first[0].isspace() or "```" in first or "~~~" in first)):
        return indented([first, *rest], indent)
    return f" {first}{indented(rest, indent)}"


def indented(lines: list[str], indent: str) -> str:
    return "".join(f"\n{indent}  {line}" if line else "\n" for line in lines)
