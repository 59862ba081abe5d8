"""When the next session may start: usage limits, paid overage, outages and the reserve."""

from dataclasses import dataclass
from datetime import UTC, datetime

from todo_loop.agents.session import agent_of
from todo_loop.journal.events import Paused, PausesForgotten, QuotaSeen
from todo_loop.journal.store import Journal

WEEKLY = "seven_day"


@dataclass(frozen=True)
class Pause:
    event: Paused
    # When this trouble began, through all its probes and retries.
    since: datetime

    @property
    def resume_at(self) -> datetime:
        return datetime.fromtimestamp(self.event.resume_at, UTC)

    def covers(self, model: str) -> bool:
        event = self.event
        named = not event.models or any(name in model.lower() for name in event.models)
        return named and agent_of(model) == event.agent


def standing(journal: Journal, now: datetime) -> list[Pause]:
    """The known reset times that earlier runs left and that still lie ahead."""
    forgotten = journal.latest(PausesForgotten)
    entries = journal.find(Paused, after=forgotten.id if forgotten else 0, last=50)
    return [
        Pause(entry.event, now)
        for entry in entries
        if entry.event.known and entry.event.cause != "reserve" and entry.event.resume_at > now.timestamp()
    ]


def weekly_quota(journal: Journal, now: datetime) -> QuotaSeen | None:
    """The latest figure for this week, if an agent has given one."""
    seen = [entry for entry in journal.find(QuotaSeen, last=20) if entry.event.window == WEEKLY]
    if not seen:
        return None
    quota = seen[-1].event
    resets_at = quota.resets_at or seen[-1].at + 24 * 3600
    return QuotaSeen(WEEKLY, quota.used, resets_at) if resets_at > now.timestamp() else None
