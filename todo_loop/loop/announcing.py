"""What a run says at its start and its end, and what a dry run says."""

import os
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from todo_loop.agents.session import agent_of
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.picking import ready, why_waiting
from todo_loop.backlog.story import Language, State, Story, verify_commands
from todo_loop.backlog.waiting import waiting_for_user
from todo_loop.backlog.words import FINISHED, spelled
from todo_loop.books import setup
from todo_loop.books.books import Books
from todo_loop.clock import stamp
from todo_loop.errors import Exit
from todo_loop.grading import verdicts
from todo_loop.journal.events import SessionEnded, Settled
from todo_loop.loop.next_step import Stop, describe
from todo_loop.loop.withholding import withheld
from todo_loop.refill import refill
from todo_loop.runs.pauses import standing, weekly_quota
from todo_loop.runs.run import Run
from todo_loop.runs.window import Window
from todo_loop.settings import Settings
from todo_loop.setup.advice import advice
from todo_loop.steering.repeating import with_due
from todo_loop.steering.series import series_of

_MOST_LISTED = 20
_MOST_IN_A_DRY_RUN = 100


def opening(run: Run, backlog: Backlog, *, awake: bool) -> Iterator[str]:
    settings = run.settings
    jobs = f", {settings.jobs} at a time" if settings.jobs > 1 else ""
    if not settings.refill_only:
        counts = backlog.counts()
        to_do = counts[State.TODO] + counts[State.DOING] + counts[State.APPROVED]
        yield f"{_stories(to_do)} to do{jobs}. The run ends {run.live.now.ends}."
    yield from _warnings(backlog)
    yield who_pays(settings)
    if settings.reserve and not weekly_quota(run.journal, run.clock.now()):
        yield "The weekly quota is unknown so far. The reserve holds once the agent gives a figure."
    if (settings.run_budget or settings.story_budget or settings.reserve) and any(
        agent_of(story.model) == "codex" for story in ready(backlog)
    ):
        yield "codex gives no cost or quota figures, so no budget or reserve holds for its stories."
    held = "The machine is kept awake" if awake else "The machine could not be kept awake"
    yield f"{held}; a closed lid still puts it to sleep."
    if not run.changes:
        yield f"This is no git repository, so there is no diff{', commit' if settings.commit else ''} or undo."
    if holds := run.books.holds():
        names = ", ".join(map(setup.describe, holds))
        yield f"Changes to {names} are not in use. See them with `todo-loop approve --settings`."


def who_pays(settings: Settings) -> str:
    budget = f" The budget is ${settings.run_budget:.2f}." if settings.run_budget else ""
    if settings.billing == "api":
        return f"Billing: your API key pays.{budget}"
    withheld = " ANTHROPIC_API_KEY is withheld." if os.environ.get("ANTHROPIC_API_KEY") else ""
    overage = "paid overage is allowed" if settings.overage else "paid overage pauses the run"
    return f"Billing: your subscription pays, and {overage}.{withheld}{budget}"


def closing(run: Run, backlog: Backlog, stop: Stop) -> Iterator[str]:
    yield f"Stopped: {stop.reason}."
    settled = {entry.story: entry.event for entry in run.journal.find(Settled, run=run.stamp)}
    stories = [(backlog.get(name or ""), each) for name, each in settled.items() if not each.as_it_was]
    outcomes = Counter(_outcome(story, each) for story, each in stories if story)
    if outcomes:
        costs = [entry.event.cost for entry in run.journal.find(SessionEnded, run=run.stamp)]
        known = [cost for cost in costs if cost is not None]
        spent = f"${sum(known):.2f} at API prices" if known else "The agent gave no cost figures"
        yield f"{', '.join(f'{count} {name}' for name, count in outcomes.items())}. {spent}."
    if disputed := [story for story in verdicts.disputed(run.journal, backlog) if story in settled]:
        yield verdicts.dispute(disputed)
    waiting = waiting_for_user(backlog)
    for item in waiting[:_MOST_LISTED]:
        yield f"{item.story} {item.state}: {item.title}. Next: {item.command}"
    if len(waiting) > _MOST_LISTED:
        yield f"{len(waiting) - _MOST_LISTED} more wait for you. See `todo-loop list`."
    kept_back = withheld(run)
    yield from (f"{name} was not started: {why}." for name, why in islice(kept_back.items(), _MOST_LISTED))
    if count := sum(story.id not in kept_back for story in ready(backlog)):
        first: dict[int, str] = {
            Exit.TRY_LATER: "Once that has passed, go",
            Exit.AGENT_UNUSABLE: "Mend it, then go",
        }
        how = "`todo-loop run --all` or `todo-loop run --until 06:00`"
        yield f"{_stories(count)} ready. {first.get(stop.code, 'Go')} on with {how}."
    elif not backlog.stories:
        yield 'TODO.md has no stories. Add one with `todo-loop add "TITLE"`.'
    else:
        yield from _why_they_wait(backlog, {*kept_back, *(item.story for item in waiting)}, _MOST_LISTED)


class Forecast:
    """What a run would do. It writes nothing."""

    def __init__(self, books: Books, settings: Settings, window: Window) -> None:
        self._settings, self._now, written = settings, books.clock.now(), books.preview()
        written.check()
        self._backlog = backlog = with_due(books, written)
        self._repeats = [] if backlog is written else [s for s in backlog.stories if not written.get(s.id)]
        self._pick = pick = None if settings.refill_only else next(ready(backlog), None)
        self._checks = [*verify_commands(books.verify(pick)), *filter(None, [settings.check])] if pick else []
        self._ends = window.describe(self._now)
        refills = settings.refill_only or (window.refills and not pick)
        self._refill = refill.describe(books, settings) if refills else []
        self._pauses = [describe(pause, self._now) for pause in standing(books.journal, self._now)]

    def lines(self) -> Iterator[str]:
        if not self._settings.refill_only:
            yield from self._stories()
        yield from self._refill
        yield from _warnings(self._backlog)
        yield who_pays(self._settings)
        yield from (f"Paused: {pause}." for pause in self._pauses)

    def as_json(self) -> dict[str, object]:
        return {
            "pick": self._pick and self._backlog.as_json(self._pick),
            "checks": self._checks,
            "repeats": [story.id for story in self._repeats],
            "ends": self._ends,
            "refill": self._refill,
            "warnings": list(_warnings(self._backlog)),
            "billing": self._settings.billing,
            "pauses": self._pauses,
        }

    def _stories(self) -> Iterator[str]:
        backlog, story = self._backlog, self._pick
        if story:
            word = "選択" if backlog.language is Language.JA else "pick"
            columns = f"{spelled(story.kind, backlog.language)} / {story.model} / {story.state}"
            yield f"[todo-loop] {stamp(self._now)} {word}: {story.id} ({columns}) {story.title}"
            yield f"Checks: {'; '.join(self._checks) or 'none, unless the agent names one'}"
        else:
            yield "Nothing is ready."
        yield from _why_they_wait(backlog, {story.id} if story else set(), _MOST_IN_A_DRY_RUN)
        for copy in self._repeats[:_MOST_LISTED]:
            yield f"{series_of(copy)} is due to repeat, so the run would add {copy.id}."
        yield f"The run would end {self._ends}."


def _why_they_wait(backlog: Backlog, left_out: set[str], most: int) -> Iterator[str]:
    others = [story for story in backlog.stories if story.state not in FINISHED and story.id not in left_out]
    for story in others[:most]:
        yield f"  {story.id} {story.title}: {why_waiting(backlog, story) or 'it is ready, and comes later'}"
    if len(others) > most:
        yield f"  … and {len(others) - most} more"


def _warnings(backlog: Backlog) -> Iterator[str]:
    """A `verify` that is mistyped would never be run, so say that while someone is still there."""
    for problem in advice(backlog, has_check=True, only=islice(ready(backlog), _MOST_LISTED)):
        yield f"Warning: {problem} {problem.fix}"


def _outcome(story: Story, settled: Settled) -> str:
    if story.state is State.DONE:
        return "done and checked" if settled.proof else "done but unverified"
    if story.state in (State.TODO, State.DOING):
        return "split" if settled.split else "unfinished"
    return story.state.value


def _stories(count: int) -> str:
    return {0: "No story is", 1: "1 story is"}.get(count, f"{count} stories are")
