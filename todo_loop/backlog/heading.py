"""A story's heading: `## S-07 — Title | kind | model | state`."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple
from unicodedata import normalize

from todo_loop.backlog.words import (
    DASHES,
    DEFAULT_MODEL,
    ID,
    INVISIBLE,
    Kind,
    Language,
    State,
    kind_named,
    language_of,
    require_kind,
    require_state,
    spelled,
    state_named,
    story_id,
)
from todo_loop.errors import UserError

EXAMPLE = "## S-07 — Title | build | default | todo"
TITLE, KIND, MODEL, STATE = range(4)


def start_pattern(id: str) -> re.Pattern[str]:
    """Match a heading up to its title."""
    return re.compile(
        rf" {{0,3}}#{{1,6}}\s*(?:\*\*|\[|`)?{id}(?:\*\*|\]|`)?"
        rf"(?:\s*(?:(?<!\s)[{DASHES}]+|-+(?!\S)|(?!-)[{DASHES}]+|[:：]|[.)](?!\S))|(?=[\s|｜]|$))\s*"
    )


_START = start_pattern(ID)
# Marks, a box, a number or an emoji may stand before the ID.
_LOOKS_LIKE_A_STORY = re.compile(
    rf"(?:\[[ xX]\]|\d+[.)] |[-+\s#＃*_~\[`{INVISIBLE}\u2300-\u2bff\ufe0f\U0001f300-\U0001faff])*+{ID}"
)
_ID_WITHOUT_DASH = re.compile(rf"[\s#]*S ?\d{{2,9}}\s*[:：{DASHES}](?!\d)")
_BAR = re.compile("([|｜])")
_TAIL = re.compile(r"(?:(?:[|｜]\s*)?<!--(?:(?!<!--).)*-->|(?<=\s)#+|[|｜])$")


class Heading(NamedTuple):
    id: str
    title: str
    kind: Kind
    model: str
    state: State


class Unreadable(NamedTuple):
    cause: str
    fix: str


NOT_A_HEADING = Unreadable(
    "this heading does not begin with `##`.", "Put `## ` at the very start of its line."
)


def read_heading(line: str) -> Heading | Unreadable | None:
    """Return None for a line that does not look like a story."""
    start = _START.match(line)
    if not start:
        return _without_id(line)
    text = without_tail(line[start.end() :])
    parts = text.replace("｜", "|").rsplit("|", 3)
    if len(parts) == 4:
        title, columns = text[: len(parts[0])].strip(), _columns(parts[1], parts[2], parts[3])
    elif len(parts) > 1 and any(state_named(part) or kind_named(part) for part in parts[1:]):
        return Unreadable(
            "this heading has only some of kind, model and state.", f"Write it like `{EXAMPLE}`."
        )
    else:
        title, columns = text, (Kind.BUILD, DEFAULT_MODEL, State.TODO)
    if isinstance(columns, Unreadable):
        return columns
    if not title:
        return Unreadable("this story has no title.", f"Write its heading like `{EXAMPLE}`.")
    return Heading(story_id(int(start[1])), title.replace("\xa0", " "), *columns)


def claimed_id(line: str) -> str | None:
    """The ID that a line begins with, readable or not."""
    match = _LOOKS_LIKE_A_STORY.match(line)
    return story_id(int(match[1])) if match else None


def level(line: str) -> int:
    return len(line.lstrip()) - len(line.lstrip().lstrip("#"))


def heading_language(line: str) -> Language | None:
    parts = _parts(line)[1]
    return language_of(parts[2 * KIND]) if len(parts) > 1 else None


def with_columns(line: str, changes: Mapping[int, str], language: Language) -> str:
    """Return a readable heading with other words in some columns, and every other character as it was."""
    start, parts, tail = _parts(line)
    if len(parts) == 1:
        parts = [
            f"{parts[0]} ",
            "|",
            f" {spelled(Kind.BUILD, language)} ",
            "|",
            f" {DEFAULT_MODEL} ",
            "|",
            " todo",
        ]
    for column, word in changes.items():
        old = parts[2 * column]
        parts[2 * column] = old.replace(old.strip(), word, 1) if old.strip() else f" {word} "
    return start + "".join(parts) + tail


def _parts(line: str) -> tuple[str, list[str], str]:
    """Cut a readable heading into what precedes its title, its columns with their bars, and what follows."""
    start = _START.match(line)
    assert start
    text = without_tail(line[start.end() :])
    cut = _BAR.split(text)
    parts = ["".join(cut[:-6]), *cut[-6:]] if len(cut) >= 7 else [text]
    return start[0], parts, line[start.end() + len(text) :]


def without_tail(text: str) -> str:
    text = text.rstrip()
    if text.endswith((">", "#", "|", "｜")):
        return _TAIL.sub("", text).rstrip()
    return text


@lru_cache(maxsize=256)
def _columns(kind_word: str, model: str, state_word: str) -> tuple[Kind, str, State] | Unreadable:
    try:
        state, kind = require_state(state_word), require_kind(kind_word)
    except UserError as error:
        return Unreadable(error.cause, error.fix)
    model = normalize("NFKC", model).strip().strip("`*")
    # The name of a model at a cloud provider is a path, in which case matters.
    return kind, (model if "/" in model else model.lower()) if model.strip("-") else DEFAULT_MODEL, state


def _without_id(line: str) -> Unreadable | None:
    parts = without_tail(line).replace("｜", "|").rsplit("|", 3)
    has_columns = len(parts) == 4 and bool(state_named(parts[3]) or kind_named(parts[1]))
    if not line.lstrip(" ").startswith("#"):
        has_marks = re.match(rf"[-*+\s{INVISIBLE}]*[#＃]", line) and claimed_id(line)
        return NOT_A_HEADING if has_columns or has_marks else None
    if has_columns or claimed_id(line) or _ID_WITHOUT_DASH.match(line):
        return Unreadable("this heading has no ID that can be read.", f"Write it like `{EXAMPLE}`.")
    return None
