"""Sending notifications on the side, so that a slow service never holds a run up."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.parser import parse
from todo_loop.errors import UserError
from todo_loop.inbox.polling import has_inbox
from todo_loop.journal.events import Paused
from todo_loop.notify.notifier import Notifier
from todo_loop.runs.run import Run
from todo_loop.workspace.hooks import Hooks

if TYPE_CHECKING:
    from todo_loop.loop.listener import Listener


class Messenger:
    def __init__(self, run: Run) -> None:
        self._run = run
        # A run that has been stopped, or has reached its end time, still says so.
        hooks = Hooks(run.children, run.project, run.clock, run.settings, run.books.is_held, lambda: None)
        self.notifier = Notifier(run.project, run.journal, run.settings, hooks, run.clock, run.books.top)
        self._thread = ThreadPoolExecutor(1)
        self.listener: Listener | None = None
        if has_inbox(run.books, run.settings):
            from todo_loop.loop import listener

            self.listener = listener.Listener(run, self.notifier)

    def needs_user(self) -> None:
        if self.listener:
            self._thread.submit(self.listener.send_requests)
        else:
            self._send(self.notifier.needs_user)

    def urgent(self, story: str, text: str) -> None:
        self._send(lambda backlog: self.notifier.urgent(backlog, story, text))

    def waiting(self, pause: Paused) -> None:
        self._send(lambda backlog: self.notifier.waiting(backlog, self._run.stamp, pause))

    def unusable(self, cause: str, fix: str) -> None:
        self._send(lambda backlog: self.notifier.unusable(backlog, cause, fix))

    def finish(self) -> None:
        self._thread.shutdown()

    def backlog(self) -> Backlog:
        with suppress(UserError, OSError):
            return self._run.books.read()
        return parse("")

    def _send(self, send: Callable[[Backlog], None]) -> None:
        self._thread.submit(send, self.backlog())
