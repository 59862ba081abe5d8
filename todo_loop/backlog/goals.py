"""Goals: `## G-01 — Title | high | active` sections in the text between the stories."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from todo_loop.backlog.fields import read_value, written_value
from todo_loop.backlog.heading import Unreadable, level, start_pattern, without_tail
from todo_loop.backlog.markdown import BULLET, COMMENTED, line_end, mask, tidy, unescape, without_comments
from todo_loop.backlog.words import (
    DASHES,
    GoalState,
    Language,
    Priority,
    goal_state_named,
    is_nothing,
    priority_named,
    title_key,
)
from todo_loop.errors import UserError, nearest

_LETTER = "[GgＧｇ]"
_START = start_pattern(rf"{_LETTER}[{DASHES}](\d{{1,9}})(?!\d)")
_NAME = re.compile(rf"[*`\[]*{_LETTER}[{DASHES}]?(\d{{1,9}})[*`\]]*(?:\s*[:：(（{DASHES}].*)?")
_HEADING = re.compile(r"(?:^|(?<=\A\ufeff)) {0,3}#+", re.MULTILINE)
_CONTEXT = re.compile(
    rf"^([^\S\n]*){BULLET}?[*_]*(?:context|背景|文脈|コンテキスト)[*_ ]*[:：](?:\*\*|__)?", re.M | re.I
)
_EXAMPLE = "Write it like `## G-01 — Title | high | active`."


@dataclass(frozen=True)
class Goal:
    id: str
    title: str
    priority: Priority
    state: GoalState
    text: str

    @property
    def heading(self) -> str:
        return self.text[: line_end(self.text, 0)]

    @cached_property
    def context(self) -> str:
        """All that its section says, whether or not that is in the `context` field."""
        body = without_comments(self.text.partition("\n")[2]).replace("\r\n", "\n")
        body = re.sub(r"(?:\A|\n)---+\s*\Z", "", body)
        label = _CONTEXT.search(mask(body))
        parts = [body[: label.start()], read_value(body[label.end() :], label[1])] if label else [body]
        return unescape("\n".join(part.strip() for part in parts if not is_nothing(part.strip())))

    def as_json(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in ("id", "title", "priority", "state", "context")}


class Section(NamedTuple):
    """A goal's text, readable or not, and where it is among a backlog's gaps."""

    gap: int
    start: int
    id: str
    text: str
    reading: Goal | Unreadable


class Goals(Sequence[Goal]):
    """The readable goals, in file order."""

    def __init__(self, gaps: Sequence[str]) -> None:
        self.sections = [
            section for index, gap in enumerate(gaps) if gap for section in _sections(index, gap)
        ]
        self._goals = [each.reading for each in self.sections if isinstance(each.reading, Goal)]
        self._found: dict[str, Goal | None] = {}

    def __getitem__(self, index: int) -> Goal:  # type: ignore[override]
        return self._goals[index]

    def __len__(self) -> int:
        return len(self._goals)

    @cached_property
    def _by_key(self) -> dict[str, Goal]:
        """Of goals that share a title, one that is not done has it."""
        ordered = sorted(self._goals, key=lambda goal: goal.state is GoalState.DONE)[::-1]
        return {title_key(goal.title): goal for goal in ordered} | {goal.id: goal for goal in ordered}

    def get(self, name: str) -> Goal | None:
        """By ID or exact title."""
        if name not in self._found:
            keys = title_key(name), title_key(name.strip(" \"'`“”「」")), named_id(name) or ""
            self._found[name] = next(filter(None, map(self._by_key.get, keys)), None)
        return self._found[name]

    def require(self, name: str) -> Goal:
        if goal := self.get(name):
            return goal
        titles = [goal.title for goal in self if title_key(name) in title_key(goal.title)]
        meant = self.get(next(iter(titles), None) or nearest(name[:200], (g.title for g in self)) or "")
        hint = f"Did you mean {meant.id} ({meant.title})? " if meant else ""
        raise UserError(
            f"TODO.md has no goal {name[:80]!r}.",
            fix=f'{hint}See `todo-loop goal list`, or add it with `todo-loop goal add "TITLE"`.',
        )

    def faults(self) -> Iterator[tuple[Section, Unreadable]]:
        seen = set()
        for section in self.sections:
            if isinstance(section.reading, Unreadable):
                yield section, section.reading
            elif section.id in seen:
                cause = f"the ID {section.id} is used twice."
                yield section, Unreadable(cause, "Give one of the two goals an unused ID.")
            seen.add(section.id)

    def without(self, index: int, gap: str) -> str:
        """The text of a gap that belongs to no goal."""
        kept, reached = [], 0
        for section in self.sections:
            if section.gap == index:
                kept.append(gap[reached : section.start])
                reached = section.start + len(section.text)
        return "".join(kept) + gap[reached:]


def goal_id(number: int) -> str:
    return f"G-{number:02}"


def named_id(name: str) -> str | None:
    """Return G-01 for G-01, g1 or `G-01 (a remark)`."""
    match = _NAME.fullmatch(name.strip())
    return goal_id(int(match[1])) if match else None


def is_goal_heading(line: str) -> bool:
    return bool(_START.match(line))


def goal_text(id: str, title: str, priority: Priority, state: GoalState, context: str, in_: Language) -> str:
    name = "背景" if in_ is Language.JA else "context"
    return f"## {id} — {title} | {priority} | {state}\n- {name}:{written_value(tidy(context), '')}\n"


def heading_with(goal: Goal, state: GoalState) -> str:
    """Its heading in another state, with every other character as it was."""
    line = without_tail(goal.heading)
    parts = re.split("([|｜])", line)
    for index in range(len(parts) - 1, max(0, len(parts) - 4), -2):
        if goal_state_named(parts[index]):
            parts[index] = parts[index].replace(parts[index].strip(), state)
            break
    else:
        has_priority = len(parts) > 1 and priority_named(parts[-1])
        parts.append(f" | {state}" if has_priority else f" | {goal.priority} | {state}")
    return "".join(parts) + goal.heading[len(line) :]


def _sections(index: int, gap: str) -> Iterator[Section]:
    shown = mask(gap)
    lines = [(m.start(), shown[m.start() : line_end(shown, m.start())]) for m in _HEADING.finditer(shown)]
    for at, (start, line) in enumerate(lines):
        if match := _START.match(line.rstrip(COMMENTED)):
            ends = (
                end
                for end, later in map(lines.__getitem__, range(at + 1, len(lines)))
                if is_goal_heading(later) or (re.match(r"#+\s", later) and level(later) <= level(line))
            )
            id, text = goal_id(int(match[1])), gap[start : next(ends, len(gap))]
            yield Section(index, start, id, text, _read(id, text[match.end() : line_end(text, 0)], text))


def _read(id: str, rest: str, text: str) -> Goal | Unreadable:
    rest = without_tail(rest)
    title, *columns = rest.replace("｜", "|").rsplit("|", 2)
    if len(columns) == 1 and not _is_column(columns[0]) and not _misspelled(columns[0]):
        title, columns = rest, []
    if word := next((column.strip() for column in columns if column.strip() and not _is_column(column)), ""):
        fix = f"Change it to `{close}`." if (close := _misspelled(word)) else _EXAMPLE
        return Unreadable(f"{word[:40]!r} is neither a goal's priority nor its state.", fix)
    if not (title := rest[: len(title)].replace("\xa0", " ").strip()):
        return Unreadable("this goal has no title.", _EXAMPLE)
    priority = next(filter(None, map(priority_named, columns)), Priority.MEDIUM)
    state = next(filter(None, map(goal_state_named, reversed(columns))), GoalState.ACTIVE)
    return Goal(id, title, priority, state, text)


def _is_column(word: str) -> bool:
    return bool(priority_named(word) or goal_state_named(word))


def _misspelled(word: str) -> str | None:
    close = nearest(word := word.strip().lower()[:40], [*GoalState, *Priority])
    return close if close and close[0] == word[0] and abs(len(close) - len(word)) <= 1 else None
