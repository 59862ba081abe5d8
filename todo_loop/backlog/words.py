"""The words of TODO.md, in both of its languages."""

import re
import unicodedata
from collections.abc import Iterable
from enum import StrEnum
from functools import lru_cache

from todo_loop.errors import UserError, nearest


class State(StrEnum):
    TODO = "todo"
    DOING = "doing"
    DONE = "done"
    BLOCKED = "blocked"
    NEEDS_USER = "needs-user"
    AWAITING_APPROVAL = "awaiting-approval"
    APPROVED = "approved"
    CANCELLED = "cancelled"


class Kind(StrEnum):
    BUILD = "build"
    RESEARCH = "research"


class Priority(StrEnum):
    HIGH = "high"
    MEDIUM = "medium"
    LOW = "low"


class GoalState(StrEnum):
    ACTIVE = "active"
    PAUSED = "paused"
    DONE = "done"


class Repeat(StrEnum):
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"


class Language(StrEnum):
    EN = "en"
    JA = "ja"


class Field(StrEnum):
    """In the order in which a story's fields are written."""

    SCOPE = "scope"
    DONE_WHEN = "done when"
    VERIFY = "verify"
    DEPENDS = "depends"
    EFFECTS = "effects"
    EVIDENCE = "evidence"
    HANDOFF = "handoff"
    PRIORITY = "priority"
    GOAL = "goal"
    ESTIMATE = "estimate"
    REPEAT = "repeat"
    ASSIGNEE = "assignee"
    STEPS = "steps"
    SOURCE = "source"


FINISHED = (State.DONE, State.CANCELLED)
DEFAULT_MODEL = "default"
DASHES = r"\-‐‑‒–—―−－ー─"
INVISIBLE = "\u200b\u2060\ufeff"
_TYPESET = str.maketrans("‘’“”‐–—", "''\"\"---", INVISIBLE)
ID = rf"[SsＳｓ][{DASHES}](\d{{1,9}})(?!\d)"
NOTHING = r"(?:none|nothing|n/a|(?:特に)?(?:なし|無し)|\\?[\-‐–—―－ー])"
_ONLY_NOTHING = re.compile(rf"[ \t*_(（]*{NOTHING}?[ \t*_)）.。]*", re.IGNORECASE)

_JAPANESE: dict[Kind | Field, str] = {
    Kind.BUILD: "実装",
    Kind.RESEARCH: "調査",
    Field.SCOPE: "範囲",
    Field.DONE_WHEN: "完了条件",
    Field.VERIFY: "検証",
    Field.DEPENDS: "依存",
    Field.EFFECTS: "外部作用",
    Field.EVIDENCE: "証跡",
    Field.HANDOFF: "引き継ぎ",
    Field.PRIORITY: "優先度",
    Field.GOAL: "目標",
    Field.ESTIMATE: "見積もり",
    Field.REPEAT: "繰り返し",
    Field.ASSIGNEE: "担当",
    Field.SOURCE: "出典",
    Field.STEPS: "手順",
}


@lru_cache(maxsize=512)
def _plain(word: str) -> str:
    """A word without its case, width, emphasis, separators or full stop."""
    bare = re.sub(rf"\\?[_*{DASHES}]|[\s`{INVISIBLE}]", "", unicodedata.normalize("NFKC", word))
    return bare.rstrip(".。").casefold()


def title_key(title: str) -> str:
    """What is left of a title whichever editor or Markdown formatter has saved it."""
    if not title.isascii():
        title = unicodedata.normalize("NFKC", title).translate(_TYPESET)
    if "\\" in title:
        title = re.sub(r"\\(?=[\W_])", "", title)
    return " ".join(title.split()).casefold()


_STATES = {_plain(state): state for state in State} | {"inprogress": State.DOING, "canceled": State.CANCELLED}
_KINDS = {_plain(name): kind for kind in Kind for name in (kind, _JAPANESE[kind])}
_FIELDS = {_plain(name): field for field in Field for name in (field, _JAPANESE[field])} | {
    "dependson": Field.DEPENDS,
    "dependencies": Field.DEPENDS,
    "引継ぎ": Field.HANDOFF,
}
_PRIORITIES = {
    name: priority
    for priority, japanese in zip(Priority, "高中低", strict=True)
    for name in (priority, japanese)
}
_GOAL_STATES = {
    name: state
    for state, names in {
        GoalState.ACTIVE: ("inprogress", "進行中"),
        GoalState.PAUSED: ("onhold", "一時停止", "保留"),
        GoalState.DONE: ("completed", "完了"),
    }.items()
    for name in (state, *names)
}
_REPEATS = {
    name: repeat
    for repeat, names in {
        Repeat.DAILY: ("everyday", "毎日"),
        Repeat.WEEKLY: ("everyweek", "毎週"),
        Repeat.MONTHLY: ("everymonth", "毎月"),
    }.items()
    for name in (repeat, *names)
}


def state_named(word: str) -> State | None:
    return _STATES.get(_plain(word))


def kind_named(word: str) -> Kind | None:
    return _KINDS.get(_plain(word))


@lru_cache(maxsize=512)
def field_named(word: str) -> Field | None:
    return _FIELDS.get(_plain(word))


def priority_named(word: str) -> Priority | None:
    return _PRIORITIES.get(_plain(word))


def goal_state_named(word: str) -> GoalState | None:
    return _GOAL_STATES.get(_plain(word))


def repeat_named(word: str) -> Repeat | None:
    return _REPEATS.get(_plain(word))


def require_state(word: str) -> State:
    if state := state_named(word):
        return state
    raise _unknown(word, "state", State)


def require_kind(word: str) -> Kind:
    if kind := kind_named(word):
        return kind
    raise _unknown(word, "kind", Kind)


def require_priority(word: str) -> Priority:
    if priority := priority_named(word):
        return priority
    raise _unknown(word, "priority", Priority)


def require_repeat(word: str) -> Repeat:
    if repeat := repeat_named(word):
        return repeat
    raise _unknown(word, "repeat", Repeat)


def _unknown(word: str, what: str, choices: Iterable[str]) -> UserError:
    word = word.strip()[:40]
    close = nearest(word.lower(), choices)
    fix = f"Change it to `{close}`." if close else f"Use one of: {', '.join(choices)}."
    return UserError(f"{word!r} is not a story's {what}.", fix=fix)


def spelled(word: Kind | Field, language: Language) -> str:
    return _JAPANESE[word] if language is Language.JA else word.value


def language_of(word: str) -> Language:
    """The language of a kind or a field's name, as it was typed."""
    return Language.EN if _plain(word).isascii() else Language.JA


def nothing(language: Language) -> str:
    return "なし" if language is Language.JA else "none"


def is_nothing(value: str) -> bool:
    return not value or (len(value) < 12 and bool(_ONLY_NOTHING.fullmatch(value)))


def story_id(number: int) -> str:
    return f"S-{number:02}"


def id_number(canonical: str) -> int:
    return int(canonical[2:])


def canonical_id(text: str) -> str | None:
    """Return S-07 for S-07, s-7 or S7, and None for anything that is not an ID."""
    match = re.fullmatch(rf"[SsＳｓ][{DASHES}]?(\d{{1,9}})", text.strip())
    return story_id(int(match[1])) if match else None
