"""How long a run goes on."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from todo_loop.books.wording import counted
from todo_loop.errors import UserError
from todo_loop.settings import Settings
from todo_loop.times import next_time, when

LAST_SESSION = timedelta(hours=1)
LIMIT_PATIENCE = timedelta(hours=6)
OUTAGE_PATIENCE = timedelta(minutes=30)


@dataclass(frozen=True)
class Window:
    """With neither `count` nor `until`, the run lasts until nothing is ready."""

    count: int | None = None
    until: datetime | None = None
    end: datetime | None = None
    refills: bool = False

    @classmethod
    def of(cls, settings: Settings, now: datetime, *, count: int | None, everything: bool) -> "Window":
        """`count` and `everything` are the flags. A count that is only a setting gives way to `until`."""
        if everything and count:
            raise UserError("--all and --count contradict each other.", fix="Give one of them.")
        until = _future(settings.until, now, "--until")
        end = _future(settings.end, now, "--end") or (until and until + LAST_SESSION)
        count = count or (None if until or everything else settings.count or 1)
        return cls(count, until, end, refills=not (everything or settings.no_refill))

    @property
    def closes(self) -> datetime | None:
        """No session starts from this time on."""
        return min((moment for moment in (self.until, self.end) if moment), default=None)

    def waits_out(self, *, outage: bool, since: datetime, resume_at: datetime) -> bool:
        if self.closes and resume_at >= self.closes:
            return False
        if self.until:
            return True
        if outage:
            return resume_at - since <= OUTAGE_PATIENCE
        return self.count is None and resume_at - since <= LIMIT_PATIENCE

    def describe(self, now: datetime) -> str:
        ends = []
        if self.count:
            ends.append(f"after {counted(self.count, 'story', 'stories')}")
        if self.until:
            ends.append(f"at {when(self.until, now)}")
        text = " or ".join([*ends, "when nothing is ready"])
        return f"{text} (sessions are cut off at {when(self.end, now)})" if self.end else text


def _future(text: str, now: datetime, flag: str) -> datetime | None:
    if not text:
        return None
    moment = next_time(text, now)
    if moment <= now:
        raise UserError(f"{flag} {text} has already passed.", fix="Give a later time, such as 06:00 or +8h.")
    return moment
