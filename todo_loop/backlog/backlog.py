"""TODO.md as a value: its stories, the text between them, and what is wrong with it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from todo_loop.backlog import sections
from todo_loop.backlog.goals import Goal, Goals
from todo_loop.backlog.graph import Graph
from todo_loop.backlog.heading import EXAMPLE, heading_language
from todo_loop.backlog.markdown import mask
from todo_loop.backlog.story import Field, Language, Priority, State, Story, canonical_id
from todo_loop.backlog.words import FINISHED, id_number, language_of
from todo_loop.errors import UserError, nearest

_MOST_PROBLEMS_SHOWN = 10
_LANGUAGE_SAMPLE = 4000
CHECKBOX = re.compile(r"^[ \t]*(?:[-*+]|\d+[.)]) *\[[ xX]?\]", re.MULTILINE)
# Looking a member up on its enum is slow, and picking does it for every story.
_MEDIUM = Priority.MEDIUM


class Problem(NamedTuple):
    line: int
    cause: str
    fix: str
    story: str | None = None

    def __str__(self) -> str:
        return f"TODO.md:{self.line}: {self.cause}"


class Backlog:
    """Never changed once made. The file is gaps[0], stories[0], gaps[1], … gaps[-1]."""

    def __init__(
        self,
        gaps: Sequence[str],
        stories: Sequence[Story],
        unreadable: Sequence[Problem],
        *,
        text: str | None = None,
        graph: Graph | None = None,
        goals: Goals | None = None,
    ) -> None:
        self.gaps = gaps
        self.stories = stories
        self.unreadable = unreadable
        self.graph = graph or Graph(stories)
        self.goals = Goals(gaps) if goals is None else goals
        self._text = text

    @property
    def text(self) -> str:
        if self._text is None:
            pieces = [""] * (2 * len(self.stories) + 1)
            pieces[::2], pieces[1::2] = self.gaps, [story.text for story in self.stories]
            self._text = "".join(pieces)
        return self._text

    @property
    def preamble(self) -> str:
        """What comes before the first story, apart from goals."""
        return self.goals.without(0, self.gaps[0]).removeprefix("\ufeff")

    @cached_property
    def do_not_add(self) -> str:
        return next(filter(None, map(sections.do_not_add, filter(None, self.gaps))), "")

    @cached_property
    def language(self) -> Language:
        """That of the first story that shows one, or else that of the prose."""
        if shown := next(filter(None, map(story_language, self.stories[:20])), None):
            return shown
        sample = self.preamble + "".join(story.title for story in self.stories[:20])
        letters = re.findall(r"[^\W\d]", sample[:_LANGUAGE_SAMPLE])
        kana = sum("ぁ" <= letter <= "ヶ" for letter in letters)
        return Language.JA if kana * 10 > len(letters) else Language.EN

    @property
    def is_checklist(self) -> bool:
        return not self.stories and bool(CHECKBOX.search(mask(self.preamble)))

    @property
    def newline(self) -> str:
        first = self.gaps[0] + "".join(story.text for story in self.stories[:1])
        return "\r\n" if first.partition("\n")[0].endswith("\r") else "\n"

    @property
    def highest_number(self) -> int:
        claimed = (problem.story for problem in self.unreadable if problem.story)
        return max(map(id_number, [*self.graph.positions, *claimed]), default=0)

    def get(self, id: str) -> Story | None:
        position = self.graph.positions.get(canonical_id(id) or "")
        return None if position is None else self.stories[position]

    def require(self, id: str) -> Story:
        if story := self.get(id):
            return story
        canonical = canonical_id(id)
        if problem := next((each for each in self.unreadable if canonical and each.story == canonical), None):
            raise UserError(str(problem), fix=problem.fix)
        titles = {story.title: story.id for story in self.stories}
        close = None if canonical else nearest(id, titles)
        meant = self.get(titles[close] if close else f"S-{id}")
        hint = f"Did you mean {meant.id} ({meant.title})? " if meant else ""
        raise UserError(f"TODO.md has no story {canonical or repr(id)}.", fix=f"{hint}See `todo-loop list`.")

    def position(self, story: Story) -> int:
        return self.graph.positions[story.id]

    def line(self, story: Story) -> int:
        return self._lines[self.position(story)]

    def dependencies(self, story: Story) -> list[Story]:
        return [self.stories[position] for position in self.graph.needs(self.position(story))]

    def dependents(self, story: Story) -> list[Story]:
        return [self.stories[position] for position in self.graph.needed_by.get(self.position(story), ())]

    def goal_of(self, story: Story) -> Goal | None:
        """None too for a goal that is gone, whose name is still in `story.goal`."""
        return self.goals.get(story.goal) if story.goal else None

    def misses_its_goal(self, story: Story) -> bool:
        """Whether it names a goal that is gone, and has yet to run or to repeat."""
        matters = story.state not in FINISHED or (story.state is State.DONE and story.repeat)
        return bool(story.goal and matters and not self.goal_of(story))

    def stories_of(self, goal: Goal) -> list[Story]:
        return self._by_goal.get(goal.id, [])

    def priority_of(self, story: Story) -> Priority:
        """Its own, or else its goal's."""
        return story.own_priority or (goal.priority if (goal := self.goal_of(story)) else _MEDIUM)

    def offset(self, gap: int) -> int:
        """Where in the text a gap starts."""
        return sum(map(len, self.gaps[:gap])) + sum(len(story.text) for story in self.stories[:gap])

    def counts(self) -> dict[State, int]:
        """Every state is a key."""
        counted = Counter(story.state for story in self.stories)
        return {state: counted[state] for state in State}

    def as_json(self, story: Story) -> dict[str, object]:
        goal = self.goal_of(story)
        return story.as_json() | {
            "depends": self.graph.references(self.position(story)),
            "priority": self.priority_of(story).value,
            "goal_id": goal and goal.id,
        }

    def with_story(self, story: Story) -> "Backlog":
        """The same backlog with a new version of one story, for the price of that story alone."""
        stories, position = list(self.stories), self.position(story)
        graph = self.graph if Graph.holds_for(stories[position], story) else None
        stories[position] = story
        return Backlog(self.gaps, stories, self.unreadable, graph=graph, goals=self.goals)

    @cached_property
    def problems(self) -> list[Problem]:
        found = list(self.unreadable)
        unreadable = {problem.story for problem in found}
        for position, field, cause, fix in self.graph.faults:
            story = self.stories[position]
            # A story that cannot be read is one problem, not one more for each story that depends on it.
            if field is not Field.DEPENDS or unreadable.isdisjoint(self.graph.references(position)):
                start = next((item.start for item in story.items if item.field is field), 0)
                line = self._lines[position] + story.text.count("\n", 0, len(story.heading) + start)
                found.append(Problem(line, cause, fix, story.id))
        for section, fault in self.goals.faults():
            line = self.text.count("\n", 0, self.offset(section.gap) + section.start) + 1
            found.append(Problem(line, *fault))
        return sorted(found, key=lambda problem: problem.line)

    def require_sound(self) -> None:
        """Raise one error for all its problems."""
        if problems := self.problems:
            *earlier, last = problems[:_MOST_PROBLEMS_SHOWN]
            more = len(problems) - _MOST_PROBLEMS_SHOWN
            rest = f"\n{more} more problems are listed by `todo-loop lint`." if more > 0 else ""
            cause = "".join(f"{problem}\n{problem.fix}\n" for problem in earlier) + str(last)
            raise UserError(cause, fix=last.fix + rest)

    def check(self) -> None:
        """Raise one error for all that keeps the stories from being run."""
        self.require_sound()
        if not self.stories and "\0" in self.preamble:
            raise UserError("TODO.md is not UTF-8 text.", fix="Save it again with UTF-8 as its encoding.")
        if not self.stories and re.search(r"(?m)^[ \t>]+#+ *S-\d", mask(self.preamble)):
            raise UserError(
                "TODO.md's stories are indented or quoted.", fix="Begin each heading at the margin."
            )
        if self.is_checklist:
            raise UserError(
                "TODO.md has checkboxes but no stories.",
                fix=f"Turn them into stories with `todo-loop import TODO.md`, or write `{EXAMPLE}`.",
            )

    @cached_property
    def _by_goal(self) -> dict[str, list[Story]]:
        stories: dict[str, list[Story]] = {}
        for story in self.stories:
            if goal := self.goal_of(story):
                stories.setdefault(goal.id, []).append(story)
        return stories

    @cached_property
    def _lines(self) -> list[int]:
        """The line on which each story starts."""
        before = ["", *(story.text for story in self.stories)]
        steps = (text.count("\n") + gap.count("\n") for text, gap in zip(before, self.gaps, strict=True))
        return list(accumulate(steps, initial=1))[1:]


def story_language(story: Story) -> Language | None:
    return language_of(story.items[0].name) if story.items else heading_language(story.heading)
