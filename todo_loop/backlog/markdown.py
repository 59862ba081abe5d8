"""Code fences and HTML comments: where they are, and how to keep outside text from opening one."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator
from typing import NamedTuple

from todo_loop.masking import printable

BULLET = r"(?:[-*+][^\S\n]*|[•・–—－][^\S\n]*)"
# What `mask` puts in place of each character of a fence and of a comment.
FENCED, COMMENTED = "\x01", "\x02"


def code_span(character: str = ".") -> str:
    return rf"(?<!`)(?P<ticks>`+)(?!`)(?P<code>(?:{character})+?)(?<!`)(?P=ticks)(?!`)"


# Three searches that each begin with a literal are several times faster than one alternation.
_MARKERS = re.compile("```+"), re.compile("~~~+"), re.compile("<!--")
_BEFORE_FENCE = re.compile(rf"\ufeff?[ \t]*(?:{BULLET}(?:[^\n:：`]{{1,40}}[:：][ \t*]*)?)?")
_BEFORE_COMMENT = re.compile(r"\ufeff?[ \t]*")
_INLINE = re.compile(rf"{code_span()}|<!--[\s\S]*?(?:(?P<closed>-->)|\Z)")
_LONGEST_LEAD = 200
_HAZARD = r"(?=```|~~~)(?<![`~])|(?<=`)(?=~~~)|(?<=~)(?=```)|(?<=<)(?=\\*!--)|(?<=--)(?=\\*>)"


class Block(NamedTuple):
    """A fence or a comment that begins a line. One that is never closed is just its marker."""

    start: int
    end: int
    marker: str
    closed: bool

    @property
    def is_comment(self) -> bool:
        return self.marker == "<!--"


def blocks(text: str, *, comments: bool = True) -> Iterator[Block]:
    patterns = _MARKERS if comments else _MARKERS[:2]
    markers = sorted((match.start(), match[0]) for pattern in patterns for match in pattern.finditer(text))
    unclosed: set[str] = set()
    reached = 0
    for start, marker in markers:
        if start < reached or marker in unclosed or not _opens(text, start, marker):
            continue
        end = _end(text, start, marker, markers)
        if end is None:
            unclosed.add(marker)
        reached = end or start + len(marker)
        yield Block(start, reached, marker, end is not None)


def line_end(text: str, position: int) -> int:
    """Where the line's own characters end: before its CRLF or LF."""
    end = text.find("\n", position)
    if end < 0:
        return len(text)
    return end - 1 if end > position and text[end - 1] == "\r" else end


def _lead(text: str, start: int) -> str:
    return text[max(0, start - _LONGEST_LEAD) : start].rpartition("\n")[2]


def _opens(text: str, start: int, marker: str) -> bool:
    if marker == "<!--":
        return bool(_BEFORE_COMMENT.fullmatch(_lead(text, start)))
    if not _BEFORE_FENCE.fullmatch(lead := _lead(text, start)) or lead.endswith("\\"):
        return False
    return marker[0] not in text[start + len(marker) : line_end(text, start)]


def _end(text: str, start: int, marker: str, markers: list[tuple[int, str]]) -> int | None:
    if marker == "<!--":
        close = text.find("-->", start + 2)
        return close + 3 if close >= 0 else None
    for index in range(bisect_left(markers, (start + 1, "")), len(markers)):
        at, other = markers[index]
        end = at + len(other)
        if other.startswith(marker) and not (
            _lead(text, at).strip() or text[end : line_end(text, at)].strip()
        ):
            return end
    return None


def mask(text: str, *, comments: bool = True) -> str:
    """Return text of the same length in which fences and comments, line ends included, do not show."""
    if "```" not in text and "~~~" not in text and "<!--" not in text:
        return text
    parts, reached = [], 0
    for block in blocks(text, comments=comments):
        if block.closed:
            filler = COMMENTED if block.is_comment else FENCED
            parts += [text[reached : block.start], filler * (block.end - block.start)]
            reached = block.end
    masked = "".join(parts) + text[reached:]
    if not comments or "<!--" not in masked:
        return masked
    return _INLINE.sub(lambda match: COMMENTED * len(match[0]) if match["closed"] else match[0], masked)


def without_comments(text: str) -> str:
    if "<!--" not in text:
        return text
    return "".join(real for real, shown in zip(text, mask(text), strict=True) if shown != COMMENTED)


def tidy(text: str) -> str:
    """Outside text with plain line ends, no control characters and no space around it."""
    lines = [printable(line) for line in text.replace("\xa0", " ").replace("\ufeff", "").splitlines()]
    return "\n".join(dedented(lines)).strip("\n")


def dedented(lines: list[str], most: int | None = None) -> list[str]:
    """Remove the indentation that the lines share, up to `most`, and the blank lines around them."""
    filled = [index for index, line in enumerate(lines) if line.strip()]
    if not filled:
        return []
    shared = min(len(lines[index]) - len(lines[index].lstrip()) for index in filled)
    cut = shared if most is None else min(shared, most)
    kept = [line[cut:] for line in lines[: filled[-1] + 1]]
    kept[-1] = kept[-1].rstrip()
    return kept if most is not None else kept[filled[0] :]


def fence_for(text: str) -> str:
    """A code fence that nothing in the text can close."""
    return "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])


def escape(text: str) -> str:
    """Put a backslash into whatever could be a heading, a comment or a fence, but keep whole fences."""
    return _outside_fences(text, lambda part: re.sub(rf"(?m){_HAZARD}|^[^\S\n]*(?=\\*#)", r"\g<0>\\", part))


def unescape(text: str) -> str:
    if "\\" not in text:
        return text
    pattern = r"(?m)\\(?=```|~~~)|(?<=<)\\(?=\\*!--)|(?<=--)\\(?=\\*>)|^([^\S\n]*)\\(?=\\*#)"
    return _outside_fences(text, lambda part: re.sub(pattern, r"\1", part))


def _outside_fences(text: str, change: Callable[[str], str]) -> str:
    parts, reached = [], 0
    for block in blocks(text, comments=False):
        if block.closed:
            parts += [change(text[reached : block.start]), text[block.start : block.end]]
            reached = block.end
    return "".join(parts) + change(text[reached:])
