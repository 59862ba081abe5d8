"""The stories that a `depends` field names."""

import re
from collections.abc import Callable

from todo_loop.backlog.words import DASHES, ID, NOTHING, canonical_id, is_nothing, story_id

_UP_TO = r"(?:[〜～~…]|\.\.+)"
# One ID, with the end of its range, written whole or as a number, or with more numbers as in S-01/02/05.
_MENTION = re.compile(
    rf"(?<![A-Za-z0-9]){ID}(?:\s*(?:{_UP_TO}|[{DASHES}]|to|through|から)\s*{ID}"
    rf"|(?:{_UP_TO}|–)(\d{{1,9}})\b|((?:/\d{{1,9}}\b)+))?"
)
# As we write them, so they need no more reading.
_ONLY_IDS = re.compile(r"(?:S-(?:\d|[1-9]\d{1,7})\d(?:, (?=S)|$))+", re.ASCII)
_NOTHING_BECAUSE = re.compile(rf"{NOTHING}\s*[(（][^()（）]*[)）][.。]?", re.IGNORECASE)
_REMARK = re.compile(r"[(（][^()（）]*[)）]")
_SEPARATOR = re.compile(r"([,;、，；\n])")
_AND = re.compile(r" (?:and|&|\+|と) ")
LONGEST_RANGE = 1000
_MOST_COMMAS_IN_A_TITLE = 8


def named_ids(text: str) -> list[str]:
    """Return the IDs in the text, with a range such as S-01..S-03 spelled out unless it is too long."""
    if _NOTHING_BECAUSE.fullmatch(text):
        return []
    ids: list[str] = []
    for first, last, short, more in _MENTION.findall(text):
        low, high = sorted((int(first), int(last or short or first)))
        if high - low >= LONGEST_RANGE:
            ids.append(f"{story_id(low)}..{story_id(high)}")
        else:
            ids += map(story_id, [*range(low, high + 1), *map(int, more.split("/")[1:])])
    return list(dict.fromkeys(ids))


def is_range(name: str) -> bool:
    return bool(_MENTION.fullmatch(name)) and not canonical_id(name)


def references(value: str, titled: Callable[[str], str | None]) -> list[str]:
    """Return an ID for each story named, and as they are the words that are neither an ID nor a title."""
    if not value:
        return []
    if _ONLY_IDS.fullmatch(value):
        return list(dict.fromkeys(value.split(", ")))
    found: list[str] = []
    for item in re.split(r"(?m)^[^\S\n]*[-*+] ", value):
        if not _NOTHING_BECAUSE.fullmatch(item := item.strip()):
            found += _in_item(item, titled)
    return list(dict.fromkeys(found))


def _in_item(item: str, titled: Callable[[str], str | None]) -> list[str]:
    # Entries and the separators between them alternate. A title or a remark may span several entries,
    # and a formatter may have wrapped it.
    parts = _SEPARATOR.split(item)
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
        if ids := named_ids(run):
            found += [*ids, *filter(None, (_by_title(each, titled) for each in _AND.split(words)))]
        elif not is_nothing(words):
            found.append(canonical_id(words) or words)
        start = end + 1
    return found


def _by_title(text: str, titled: Callable[[str], str | None]) -> str | None:
    if _ONLY_IDS.fullmatch(text):
        return None
    return titled(text) or titled(_REMARK.sub("", text).strip(" \"'`“”「」"))
