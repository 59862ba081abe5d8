"""What the supervisor does next, as a function of values."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.picking import is_refilled, ready
from todo_loop.backlog.story import Priority, State, Story
from todo_loop.errors import Exit
from todo_loop.loop.closing import Turn
from todo_loop.runs.pauses import Pause
from todo_loop.runs.window import Window
from todo_loop.times import when

BLOCKED_IN_A_ROW = 3
_RANK = {priority: rank for rank, priority in enumerate(Priority)}


@dataclass(frozen=True)
class Start:
    story: Story
    model: str


@dataclass(frozen=True)
class Wait:
    pause: Pause


@dataclass(frozen=True)
class NothingReady:
    pass


@dataclass(frozen=True)
class Stop:
    reason: str
    code: int = Exit.FINE


@dataclass
class Tally:
    """What the stories of this run have come to."""

    finished: int = 0
    any_blocked: bool = False
    blocked_in_a_row: set[str] = field(default_factory=set)
    left_red: str = ""

    def add(self, turn: Turn) -> None:
        settled = turn.settled
        if settled.state == State.DOING or settled.as_it_was:
            return
        self.finished += 1
        self.any_blocked |= settled.state == State.BLOCKED
        self.blocked_in_a_row = (
            self.blocked_in_a_row | {turn.story} if settled.blocked_by_supervisor else set()
        )
        self.left_red = turn.story if turn.left_red else self.left_red

    def alarm(self) -> Stop | None:
        if self.left_red:
            return Stop(
                f"{self.left_red} left the project's check red, and it could not be put right", Exit.FAILED
            )
        if len(self.blocked_in_a_row) >= BLOCKED_IN_A_ROW:
            return Stop(
                "three stories in a row were blocked, so the cause is probably not the stories", Exit.FAILED
            )
        return None


def next_step(
    backlog: Backlog,
    busy: Collection[str],
    model_for: Callable[[str], str | Pause],
    chains: Mapping[str, float] | None = None,
) -> Start | Wait | NothingReady:
    """`busy` stories are at work, and hold up those that depend on them. `chains` puts long ones first."""
    pauses: dict[str, Pause] = {}
    for story in _in_order(backlog, chains):
        if story.id in busy or story.model in pauses:
            continue
        if busy and any(needed.id in busy for needed in backlog.dependencies(story)):
            continue
        model = model_for(story.model)
        if isinstance(model, str):
            return Start(story, model)
        pauses[story.model] = model
    return Wait(min(pauses.values(), key=lambda pause: pause.resume_at)) if pauses else NothingReady()


def _in_order(backlog: Backlog, chains: Mapping[str, float] | None) -> Iterable[Story]:
    if chains is None:
        return ready(backlog)

    def rank(story: Story) -> tuple[bool, int, bool, float]:
        fresh = story.state is not State.DOING
        return fresh, _RANK[backlog.priority_of(story)], is_refilled(story), -chains[story.id]

    return sorted(ready(backlog), key=rank)


def give_up_on(pause: Pause, window: Window, now: datetime) -> Stop | None:
    """Return the end of the run, unless its window lets it wait."""
    cause = pause.event.cause
    if window.waits_out(outage=cause == "outage", since=pause.since, resume_at=pause.resume_at):
        return None
    return Stop(describe(pause, now), Exit.FINE if cause == "reserve" else Exit.TRY_LATER)


def describe(pause: Pause, now: datetime) -> str:
    event, at = pause.event, when(pause.resume_at, now)
    match event.cause:
        case "outage":
            return f"the agent or its service is failing ({event.message})"
        case "reserve":
            return f"{event.message}, until {at}"
        case "overage":
            return f"paid overage has begun, and the limit resets at {at}"
        case "limit":
            return f"a usage limit resets at {at}" if event.known else "a usage limit gave no reset time"
