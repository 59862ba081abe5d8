"""The stories that a `depends` field names."""

import re
from collections.abc import Callable

from todo_loop.backlog.words import ID, NOTHING, is_nothing, story_id

_MENTION = re.compile(rf"(?<![A-Za-z0-9]){ID}(?:\s*(?:[〜～~–]|\.\.+|to|through)\s*{ID})?")
# As we write them, so they need no more reading.
_ONLY_IDS = re.compile(r"(?:S-(?:\d|[1-9]\d{1,7})\d(?:, (?=S)|$))+", re.ASCII)
_NOTHING_BECAUSE = re.compile(rf"{NOTHING}\s*[(（][^()（）]*[)）][.。]?", re.IGNORECASE)
_REMARK = re.compile(r"[(（][^()（）]*[)）]")
_SEPARATOR = re.compile(r"([,;、，；])")
_LONGEST_RANGE = 1000
_MOST_COMMAS_IN_A_TITLE = 8


def named_ids(text: str) -> list[str]:
    """Return the IDs in the text, with a range such as S-01..S-03 spelled out."""
    if _NOTHING_BECAUSE.fullmatch(text):
        return []
    numbers: list[int] = []
    for first, last in _MENTION.findall(text):
        low, high = int(first), int(last or first)
        numbers += range(low, high + 1) if 0 <= high - low <= _LONGEST_RANGE else (low, high)
    return [story_id(number) for number in dict.fromkeys(numbers)]


def references(value: str, titled: Callable[[str], str | None]) -> list[str]:
    """Return an ID for each story named, and as they are the words that are neither an ID nor a title."""
    if not value:
        return []
    if _ONLY_IDS.fullmatch(value):
        return list(dict.fromkeys(value.split(", ")))
    found: list[str] = []
    for line in value.split("\n"):
        if not _NOTHING_BECAUSE.fullmatch(line := re.sub(r"^\s*[-*+] ", "", line).strip()):
            found += _in_line(line, titled)
    return list(dict.fromkeys(found))


def _in_line(line: str, titled: Callable[[str], str | None]) -> list[str]:
    # Entries and the separators between them alternate. A title or a remark may span several entries.
    parts = _SEPARATOR.split(line)
    found: list[str] = []
    start = 0
    while start < len(parts):
        ends = range(start + 1, min(len(parts), start + 2 * _MOST_COMMAS_IN_A_TITLE + 1) + 1, 2)
        runs = [(end, "".join(parts[start:end]).strip()) for end in ends]
        titles = ((end, id) for end, run in reversed(runs) if (id := _by_title(run, titled)))
        if match := next(titles, None):
            found.append(match[1])
            start = match[0] + 1
            continue
        end, run = next(
            ((end, run) for end, run in runs if not re.search("[(（]", _REMARK.sub("", run))), runs[0]
        )
        words = _REMARK.sub("", run).strip()
        found += named_ids(run) or ([] if is_nothing(words) else [words])
        start = end + 1
    return found


def _by_title(text: str, titled: Callable[[str], str | None]) -> str | None:
    if _ONLY_IDS.fullmatch(text):
        return None
    return titled(text) or titled(_REMARK.sub("", text).strip(" \"'`“”「」"))
