"""The figures of `stats`. A rate is None where it would rest on too little."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from math import ceil
from statistics import median

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.goals import Goal
from todo_loop.backlog.story import Field, State, Story
from todo_loop.backlog.words import FINISHED, GoalState
from todo_loop.journal.store import Journal
from todo_loop.notes.task import WAITING
from todo_loop.stats import history
from todo_loop.times import estimate, local

DAYS = 14
FEWEST = 3


@dataclass(frozen=True)
class Pace:
    by_day: dict[str, int]
    # The days that the rate is over: all of them, or as many as have passed since the first story.
    days: int
    per_day: float | None

    @classmethod
    def of(cls, finished: Collection[date], today: date) -> "Pace":
        counts = Counter(finished)
        recent = [today - timedelta(days=back) for back in reversed(range(DAYS))]
        days = sum(day >= min(counts, default=today) for day in recent)
        total = sum(counts[day] for day in recent)
        return cls({str(day): counts[day] for day in recent}, days, total / days if total >= FEWEST else None)


@dataclass(frozen=True)
class Timed:
    id: str
    title: str
    estimate_seconds: float
    actual_seconds: float


@dataclass(frozen=True)
class Estimates:
    stories: list[Timed]
    # The median of actual over estimate, which one runaway story cannot move.
    ratio: float | None


@dataclass(frozen=True)
class FirstTry:
    passed: int
    failed: int
    unverified: int
    rate: float | None


@dataclass(frozen=True)
class Forecast:
    id: str
    title: str
    state: GoalState
    done: int
    remaining: int
    waiting_for_user: int
    per_day: float | None
    finish: str | None


@dataclass(frozen=True)
class Stats:
    done: int
    # Done with no time on record, as after an import.
    undated: int
    pace: Pace
    estimates: Estimates
    first_try: FirstTry
    models: list[history.ModelCost]
    goals: list[Forecast]


def measure(journal: Journal, backlog: Backlog, only: Goal | None) -> Stats:
    """Stories that have been moved out of TODO.md still count, except towards a goal."""
    stories = backlog.stories_of(only) if only else backlog.stories
    ids = {story.id for story in stories}
    done = [story for story in stories if story.state is State.DONE]
    reopened = ids - {story.id for story in done}
    days = {
        story: local(at).date()
        for story, at in history.finishing_times(journal).items()
        if story not in reopened and (story in ids or not only)
    }
    undated = sum(story.id not in days for story in done)
    tries = [passed for story, passed in history.first_tries(journal).items() if story in ids or not only]
    today = journal.clock.now().astimezone().date()
    return Stats(
        len(days) + undated,
        undated,
        Pace.of(days.values(), today),
        _estimates(
            sorted(done, key=lambda story: days.get(story.id, date.min)), history.seconds_spent(journal)
        ),
        _first_try(tries),
        history.cost_by_model(journal, ids if only else None),
        [
            _forecast(goal, backlog.stories_of(goal), days, today)
            for goal in ([only] if only else backlog.goals)
        ],
    )


def _estimates(done: Sequence[Story], spent: Mapping[str, float]) -> Estimates:
    timed = [
        Timed(story.id, story.title, planned, spent[story.id])
        for story in done
        if spent.get(story.id, 0) > 0
        and (text := story.value(Field.ESTIMATE))
        and (planned := estimate(text))
    ]
    ratios = [each.actual_seconds / each.estimate_seconds for each in timed]
    return Estimates(timed, median(ratios) if len(ratios) >= FEWEST else None)


def _first_try(tries: list[bool | None]) -> FirstTry:
    passed, failed = tries.count(True), tries.count(False)
    rate = passed / (passed + failed) if passed + failed >= FEWEST else None
    return FirstTry(passed, failed, tries.count(None), rate)


def _forecast(goal: Goal, stories: Sequence[Story], days: Mapping[str, date], today: date) -> Forecast:
    done = [story for story in stories if story.state is State.DONE]
    left = [story for story in stories if story.state not in FINISHED]
    rate = Pace.of([days[story.id] for story in done if story.id in days], today).per_day
    finish = None
    if rate and left and goal.state is GoalState.ACTIVE:
        finish = str(today + timedelta(days=ceil(round(len(left) / rate, 6))))
    held = sum(story.state in WAITING for story in left)
    return Forecast(goal.id, goal.title, goal.state, len(done), len(left), held, rate, finish)
