"""Which story waits for which. Stories are known by their position in the file."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from todo_loop.backlog.depends import LONGEST_RANGE, is_range, references
from todo_loop.backlog.story import Field, Story
from todo_loop.backlog.words import canonical_id, priority_named, title_key
from todo_loop.errors import nearest

_LONGEST_CYCLE_SHOWN = 12
# Looking for a likely title reads every title, so only the first few faults get a guess.
_GUESSES = 3


class Fault(NamedTuple):
    position: int
    field: Field | None
    """The field to mend; None for an ID that an earlier story has too."""
    cause: str
    fix: str


class Graph:
    def __init__(self, stories: Sequence[Story]) -> None:
        self._stories = stories
        self._references: dict[int, list[str]] = {}

    @staticmethod
    def holds_for(old: Story, new: Story) -> bool:
        """Whether a graph is still right once `new` takes the place of `old`."""
        same_fields = all(old.value(field) == new.value(field) for field in (Field.DEPENDS, Field.PRIORITY))
        return same_fields and (old.id, old.title) == (new.id, new.title)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {story.id: position for position, story in reversed(list(enumerate(self._stories)))}

    @cached_property
    def _titles(self) -> dict[str, str | None]:
        """None for a title that several stories share."""
        titles: dict[str, str | None] = {}
        for story in self._stories:
            key = title_key(story.title)
            titles[key] = None if key in titles else story.id
        return titles

    def titled(self, title: str) -> str | None:
        return self._titles.get(title_key(title))

    def references(self, position: int) -> list[str]:
        """What a story depends on, whether or not there is such a story."""
        if (found := self._references.get(position)) is None:
            value = self._stories[position].value(Field.DEPENDS)
            found = self._references[position] = references(value, self.titled)
        return found

    def needs(self, position: int) -> list[int]:
        return [self.positions[name] for name in self.references(position) if name in self.positions]

    @cached_property
    def needed_by(self) -> dict[int, list[int]]:
        dependents: dict[int, list[int]] = {}
        for position in range(len(self._stories)):
            for needed in self.needs(position):
                dependents.setdefault(needed, []).append(position)
        return dependents

    @cached_property
    def faults(self) -> list[Fault]:
        found: list[Fault] = []
        for position, story in enumerate(self._stories):
            if self.positions[story.id] != position:
                cause = f"the ID {story.id} is used twice."
                found.append(Fault(position, None, cause, "Give one of the two stories an unused ID."))
            for name in self.references(position):
                if name not in self.positions:
                    found.append(self._unknown(position, name, guess=len(found) < _GUESSES))
            if (word := story.value(Field.PRIORITY)) and not priority_named(word):
                cause = f"{word[:40]!r}, in {story.id}, is not a priority."
                found.append(Fault(position, Field.PRIORITY, cause, "Use high, medium or low."))
        return [*found, *self._cycles()]

    def _unknown(self, position: int, name: str, *, guess: bool) -> Fault:
        cause = f"{self._stories[position].id} depends on {name[:80]!r}, which "
        if canonical_id(name):
            return Fault(position, Field.DEPENDS, cause + "does not exist.", "Correct the ID or remove it.")
        if is_range(name):
            cause += f"spans more than {LONGEST_RANGE} stories."
            return Fault(position, Field.DEPENDS, cause, "Correct it, or split it into shorter ranges.")
        if title_key(name) in self._titles:
            return Fault(position, Field.DEPENDS, cause + "is the title of several stories.", "Use an ID.")
        close = nearest(name[:200], (story.title for story in self._stories)) if guess else None
        fix = (
            f"Did you mean {close!r}?"
            if close
            else "Use an ID or an exact title; put a remark in parentheses."
        )
        return Fault(position, Field.DEPENDS, cause + "is no story's ID or title.", fix)

    def _cycles(self) -> Iterator[Fault]:
        # A depth-first search with its own stack, as a chain can be longer than Python's.
        seen: set[int] = set()
        for root in range(len(self._stories)):
            if root in seen:
                continue
            seen.add(root)
            path, depth, pending = [root], {root: 0}, [iter(self.needs(root))]
            while path:
                needed = next(pending[-1], None)
                if needed is None:
                    del depth[path.pop()]
                    pending.pop()
                elif needed in depth:
                    yield self._cycle(path, depth[needed])
                elif needed not in seen:
                    seen.add(needed)
                    depth[needed] = len(path)
                    path.append(needed)
                    pending.append(iter(self.needs(needed)))

    def _cycle(self, path: list[int], start: int) -> Fault:
        last = self._stories[path[-1]].id
        names = [self._stories[position].id for position in path[start : start + _LONGEST_CYCLE_SHOWN]]
        ring = " → ".join([last, *names] if names[-1] == last else [last, *names, "…", last])
        fix = f"Remove one of these dependencies, such as {names[0]} from {last}."
        return Fault(path[-1], Field.DEPENDS, f"the dependencies form a cycle: {ring}.", fix)
