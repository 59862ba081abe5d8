"""A scheduled job: when it is due, and the command that it runs."""

import re
import sys
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, time, timedelta
from typing import Literal

from todo_loop.errors import UserError
from todo_loop.times import CLOCK_TIME, SPAN, clock_time, occurrences, span

Format = Literal["launchd", "systemd", "cron"]

HEARTBEAT_MINUTES = 15
CHAT_SPAN = "5m"
# A scheduler may fire a little before our clock shows its time.
EARLY = timedelta(minutes=1)


@dataclass(frozen=True)
class Timing:
    """Either times of day, as HH:MM, or the minutes between heartbeats."""

    times: list[str]
    minutes: int = 0

    @classmethod
    def read(cls, times: str | None, every: str | None) -> "Timing":
        if times is not None and every is not None:
            raise UserError("Times and --every contradict each other.", fix="Give one of them.")
        if every is not None:
            return cls([], _minutes(every))
        if not (parts := [part for part in re.split("[,、]", _plain(times or "")) if part.strip()]):
            raise UserError(
                "No time was given.",
                fix="Write it like `todo-loop schedule 23:00 --until 06:00` or `todo-loop schedule --every 30m`.",
            )
        return cls(sorted({f"{_time_of_day(part.strip()):%H:%M}" for part in parts}))

    @property
    def clock_times(self) -> list[time]:
        return [time.fromisoformat(each) for each in self.times]

    @property
    def arguments(self) -> list[str]:
        return ["--every", f"{self.minutes}m"] if self.minutes else [",".join(self.times)]

    def last_due(self, now: datetime) -> datetime:
        """The latest of its times of day that is not after `now`."""
        days = (now.astimezone().date() - timedelta(days=back) for back in range(3))
        # A time that the clocks show twice is due once.
        moments = (occurrences(day, at)[0] for day in days for at in self.clock_times)
        return max(moment for moment in moments if moment <= now)

    def __str__(self) -> str:
        return f"every {self.minutes} min" if self.minutes else f"every day at {', '.join(self.times)}"


@dataclass(frozen=True)
class Job:
    label: str
    format: Format
    timing: Timing
    argv: list[str]
    environment: dict[str, str]
    # Seconds since the epoch. Nothing was due before it.
    written: float


def own_command(*words: str) -> list[str]:
    """This installation of todo-loop. With -P, no file of the project's can stand in for a module."""
    return [sys.executable, "-P", "-m", "todo_loop", *words]


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).strip().lower()


def _time_of_day(text: str) -> time:
    with suppress(ValueError):
        if bare := re.fullmatch(r"(\d{1,2})(?:\s*:\s*(\d{1,2}))?", text):
            return time(int(bare[1]), int(bare[2] or 0))
        if (match := re.fullmatch(CLOCK_TIME, text)) and not match["second"]:
            return clock_time(match)
    raise UserError(
        f"{text!r} is not a time of day.",
        fix="Write times from 0:00 to 23:59, with commas between them: 23:00, or 1,4:30, or 11pm.",
    )


def _minutes(every: str) -> int:
    with suppress(OverflowError):
        if re.fullmatch(SPAN, _plain(every)):
            minutes, rest = divmod(span(_plain(every)), timedelta(minutes=1))
            if not rest and 1 <= minutes <= 24 * 60:
                return minutes
    raise UserError(
        f"--every cannot be {every!r}.", fix="Give whole minutes or hours, from 1m to 24h, such as 30m."
    )
