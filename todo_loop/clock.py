"""Time, behind one seam so that tests can pass a night in milliseconds."""

import time
from datetime import UTC, datetime
from typing import Protocol

# The wall clock is also corrected by small steps, which are no sleep.
_SHORTEST_SLEEP_SEC = 10


class Clock(Protocol):
    def now(self) -> datetime:
        """The wall clock, in UTC so that sums hold across a daylight-saving change. For appointments."""

    def awake(self) -> float:
        """Seconds on a clock that stands still while the machine sleeps. For durations."""

    def sleep(self, seconds: float) -> None:
        """Let idle time pass. Never used to wait for a child process."""


class SystemClock:
    def now(self) -> datetime:
        return datetime.now(UTC)

    def awake(self) -> float:
        return time.monotonic()

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


def slept(clock: Clock, began: datetime, awake_sec: float) -> float:
    """How long the machine has slept since `began`, given how long it has been awake."""
    seconds = (clock.now() - began).total_seconds() - awake_sec
    return seconds if seconds >= _SHORTEST_SLEEP_SEC else 0


def stamp(moment: datetime) -> str:
    """Local time as it appears in file names and in history.log."""
    return moment.astimezone().strftime("%Y%m%d-%H%M%S")
