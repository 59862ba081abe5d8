"""Passing idle time: until a limit resets, the user replies or TODO.md is mended."""

from collections.abc import Callable
from datetime import datetime, timedelta

from todo_loop.backlog.backlog import Backlog
from todo_loop.errors import Exit, UserError
from todo_loop.inbox.codes import ASKS
from todo_loop.journal.events import Waited
from todo_loop.loop.messenger import Messenger
from todo_loop.loop.next_step import Stop, describe
from todo_loop.masking import one_line
from todo_loop.runs.pauses import Pause
from todo_loop.runs.run import Run
from todo_loop.times import duration, when

TICK_SEC = 0.5
_PATIENCE_WITH_THE_FILE = timedelta(minutes=30)
# A story that repeats may have fallen due.
_LOOK_AGAIN = timedelta(minutes=30)


class Waiter:
    def __init__(self, run: Run, messenger: Messenger, check_in_is_due: Callable[[], bool]) -> None:
        self._run, self._messenger, self._check_in_is_due = run, messenger, check_in_is_due
        self._announced: object = None
        self._notified: datetime | None = None

    def beat(self) -> None:
        live, stopping = self._run.live, self._run.stopping
        if stopping.after_current and not live.now.stopping:
            live.now.stopping = True
            live.publish()
        live.beat()
        self._run.keep_views()

    def for_pause(self, pause: Pause) -> None:
        run, now = self._run, self._run.clock.now()
        reason = describe(pause, now)
        if self._announced != pause:
            self._announced = pause
            run.log(f"Waiting {duration((pause.resume_at - now).total_seconds())}: {reason}.")
        # Once for each known reset, and once for a whole series of probes.
        occasion = pause.resume_at if pause.event.known else pause.since
        if pause.event.cause != "outage" and self._notified != occasion:
            self._notified = occasion
            self._messenger.waiting(pause.event)
        self.idle(pause.event.cause, reason, pause.resume_at, resumes=True, woken=self._check_in_is_due)

    def for_reply(self, backlog: Backlog) -> bool:
        """Wait a while if a reply could let work go on, and return whether it could."""
        run, listener = self._run, self._messenger.listener
        if not (listener and listener.inbox.can_hear and run.window.until and run.window.closes):
            return False
        if not (asking := [story.id for story in backlog.stories if story.state in ASKS]):
            return False
        shown = f"your reply about {one_line(', '.join(asking), 60)}"
        if self._announced != shown:
            self._announced = shown
            run.log(f"Waiting for {shown}, until {when(run.window.closes, run.clock.now())}.")
        saved = self._last_saved()
        # A reply may have landed since the backlog was read.
        if run.books.preview().text == backlog.text:
            until = min(run.window.closes, run.clock.now() + _LOOK_AGAIN)
            listener.expect(reply=True)
            self.idle(
                "reply", shown, until, woken=lambda: self._last_saved() != saved or self._check_in_is_due()
            )
            listener.expect(reply=False)
        return True

    def for_mending(self, error: UserError, since: datetime) -> Stop | None:
        run = self._run
        deadline = run.window.closes or since + _PATIENCE_WITH_THE_FILE
        if run.clock.now() >= deadline:
            return Stop("TODO.md was not mended", Exit.BAD_INPUT)
        if self._announced != error.cause:
            self._announced = error.cause
            run.books.notice(f"No story starts until TODO.md is mended. {error.cause} {error.fix}")
        self.idle("TODO.md", "TODO.md to be mended", deadline)
        return None

    def idle(
        self,
        cause: str,
        shown: str,
        until: datetime,
        *,
        resumes: bool = False,
        woken: Callable[[], bool] = lambda: False,
    ) -> None:
        """Return at `until`, or sooner if there is anything new to decide."""
        run, clock, now = self._run, self._run.clock, self._run.live.now
        began, saved = clock.now(), self._last_saved()
        now.waiting_for, now.resume_at = shown, until.timestamp() if resumes else None
        run.live.publish()
        while (left := (until - clock.now()).total_seconds()) > 0 and self._last_saved() == saved:
            if run.cut_off() or run.stopping.after_current or woken():
                break
            clock.sleep(min(left, TICK_SEC))
            self.beat()
        now.waiting_for, now.resume_at = "", None
        run.journal.append(Waited(cause, (clock.now() - began).total_seconds()))

    def _last_saved(self) -> tuple[int, int, int] | None:
        try:
            status = self._run.project.todo.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size
