"""What the account allows: which model may start now, and how much may still be spent."""

import math
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from operator import attrgetter
from typing import Literal

from todo_loop.agents.endings import Outage, Unrecognised, Unusable, UsageLimit
from todo_loop.agents.session import Outcome, agent_of
from todo_loop.clock import Clock
from todo_loop.journal.events import Paused, QuotaSeen, SessionEnded
from todo_loop.journal.store import Journal
from todo_loop.masking import one_line
from todo_loop.runs.pauses import Pause, standing, weekly_quota
from todo_loop.runs.window import Window
from todo_loop.settings import Settings

DAY = 24 * 3600
EPOCH_MARGIN = 1
# A spoken reset time has lost its seconds.
SPOKEN_MARGIN = 65
UNRECOGNISED_RETRIES = 2
STEADY_SEC = 300
SMALLEST_SHARE = 0.01


@dataclass(frozen=True)
class Backoff:
    first: float
    longest: float

    def delay(self, tries: int) -> float:
        return min(self.first * 2.0 ** min(tries, 20), self.longest)


PROBES = Backoff(15, 1800)
RETRIES = Backoff(2, 300)


class Allowance:
    def __init__(self, journal: Journal, settings: Settings, window: Window, clock: Clock) -> None:
        self._journal, self._settings, self._window, self._clock = journal, settings, window, clock
        self._pauses = standing(journal, clock.now())
        self._lock = threading.Lock()
        self._probes = self._retries = self._unrecognised = 0
        self.spent = 0.0
        self._promised: list[float] = []
        # Set once no session can work until the user acts.
        self.unusable: Unusable | None = None
        self._keep_reserve()

    def pause_on(self, model: str) -> Pause | None:
        now = self._clock.now()
        pauses = [pause for pause in self._pauses if pause.resume_at > now and pause.covers(model)]
        return max(pauses, key=lambda pause: pause.resume_at, default=None)

    def model_for(self, wanted: str) -> str | Pause:
        """The model to use now, or else the pause that ends first."""
        pauses = []
        for model in filter(None, (wanted, self._settings.fallback_model)):
            if not (pause := self.pause_on(model)):
                return model
            pauses.append(pause)
        return min(pauses, key=lambda pause: pause.resume_at)

    def money_left(self) -> float | None:
        budget = self._settings.run_budget
        if budget is None:
            return None
        spent = self.spent
        if self._settings.billing == "api":
            sessions = self._journal.find(SessionEnded, since=self._clock.now().timestamp() - DAY)
            spent = max(spent, sum(session.event.cost or 0 for session in sessions))
        return round(budget - spent, 6)

    @contextmanager
    def share(self, cap: float | None) -> Iterator[float | None]:
        """What one session may spend. The sessions that run at once are never promised more than is left."""
        with self._lock:
            left = self.money_left()
            seats = max(1, self._settings.jobs - len(self._promised))
            share = None if left is None else max((left - sum(self._promised)) / seats, SMALLEST_SHARE)
            amount = min(filter(None, (share, cap)), default=None)
            self._promised.append(amount or 0)
        try:
            yield amount
        finally:
            with self._lock:
                self._promised.remove(amount or 0)

    def probing(self, model: str) -> bool:
        """Whether a pause on this model has run out, and no session has yet shown that it is really over."""
        return any(pause.covers(model) for pause in self._pauses)

    def heard_from(self, model: str) -> None:
        """The model has answered a request, so what paused it is over."""
        with self._lock:
            self._recovered(model, outage_too=False)

    def note(self, model: str, outcome: Outcome, *, is_optional: bool = False) -> None:
        """Learn from a session's ending, whatever kind of session it was."""
        with self._lock:
            self.spent += outcome.activity.cost or 0
            for name, quota in outcome.activity.quota.items():
                resets_at = quota.resets_at.timestamp() if quota.resets_at else None
                self._journal.append(QuotaSeen(name, quota.used, resets_at))
            if outcome.activity.tool_calls:
                # A service that answers once and then fails again is still out.
                steady = outcome.seconds >= STEADY_SEC or not isinstance(outcome.ending, Outage)
                self._recovered(model, outage_too=steady)
            # The stories can go on without a grader or a check-in.
            if not (is_optional and isinstance(outcome.ending, Unusable | Unrecognised)):
                self._note_ending(model, outcome)
            self._keep_reserve()

    def _note_ending(self, model: str, outcome: Outcome) -> None:
        match ending := outcome.ending:
            case UsageLimit():
                self._limited(model, ending)
            case Outage():
                self._retry_later(model, ending.message)
            case Unrecognised() if self._unrecognised < UNRECOGNISED_RETRIES or self._window.until:
                self._unrecognised += 1
                self._retry_later(model, ending.message)
            case Unrecognised():
                self.unusable = Unusable(
                    f"The agent failed three times before it said anything: {one_line(ending.message)}",
                    "Run `claude -p hello` in this folder, and mend what it reports.",
                )
            case Unusable():
                self.unusable = ending
            case _:
                self._recovered(model, outage_too=True)
                if outcome.activity.overage and not self._settings.overage:
                    self._limited(model, outcome.activity.overage)

    def _recovered(self, model: str, *, outage_too: bool) -> None:
        now = self._clock.now()
        over = [pause for pause in self._pauses if pause.resume_at <= now and pause.covers(model)]
        over = [pause for pause in over if outage_too or pause.event.cause != "outage"]
        self._pauses = [pause for pause in self._pauses if pause not in over]
        self._unrecognised, self._retries = 0, 0 if outage_too else self._retries
        if not self._pauses:
            self._probes = 0

    def _limited(self, model: str, limit: UsageLimit) -> None:
        now, agent = self._clock.now(), agent_of(model)
        models = sorted({limit.model, model.lower()}) if limit.model else []
        cause: Literal["overage", "limit"] = "overage" if limit.overage else "limit"
        margin = EPOCH_MARGIN if limit.exact else SPOKEN_MARGIN
        resume_at = limit.resets_at.timestamp() + margin if limit.resets_at else -math.inf
        if resume_at > now.timestamp():
            self._pause(Paused(cause, limit.message, resume_at, True, models, agent), now)
        elif limit.overage:
            # A probe would be paid for, so wait as long as the shortest window can last.
            self._pause(Paused(cause, limit.message, now.timestamp() + 5 * 3600, True, models, agent), now)
        elif not self.pause_on(model):
            probe_at = now.timestamp() + PROBES.delay(self._probes)
            self._probes += 1
            self._pause(Paused(cause, limit.message, probe_at, False, models, agent), now)

    def _retry_later(self, model: str, message: str) -> None:
        now = self._clock.now()
        retry_at = now.timestamp() + RETRIES.delay(self._retries)
        self._pause(Paused("outage", message, retry_at, False, agent=agent_of(model)), now)
        self._retries += 1

    def _keep_reserve(self) -> None:
        now, reserve = self._clock.now(), self._settings.reserve
        quota = weekly_quota(self._journal, now) if reserve else None
        if quota and quota.resets_at and round(quota.used * 100 + reserve, 6) >= 100:
            message = f"{quota.used:.0%} of the weekly quota is used, and {reserve:g}% is reserved"
            self._pause(Paused("reserve", message, quota.resets_at + EPOCH_MARGIN, True), now)

    def _pause(self, event: Paused, now: datetime) -> None:
        self._journal.append(event)
        trouble = attrgetter("cause", "agent", "models")
        same = [pause for pause in self._pauses if trouble(pause.event) == trouble(event)]
        since = min((pause.since for pause in same), default=now)
        self._pauses = [p for p in self._pauses if p not in same or p.resume_at > now] + [Pause(event, since)]
