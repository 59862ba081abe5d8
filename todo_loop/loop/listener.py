"""Polling the inbox on the side, so that a slow source never holds a story up."""

import threading
import time
from contextlib import suppress
from functools import cached_property, partial

from todo_loop.chat.replies import take_reply
from todo_loop.errors import UserError
from todo_loop.inbox.inbox import Inbox
from todo_loop.inbox.sources import from_ntfy
from todo_loop.masking import one_line
from todo_loop.notify.notifier import Notifier
from todo_loop.notify.topic import Topic, TopicError
from todo_loop.runs.run import Run
from todo_loop.workspace.hooks import Hooks

_USUAL_SEC = 60.0
# A hook cannot ring, so it is asked this often while the run waits for a reply.
_EAGER_SEC = 5.0
# A server may announce a message a moment before it can list it.
_ECHO_SEC = 2.0
_RETRY_SEC = 300.0


class Listener:
    """Its intervals are real time, like those of the server at the other end."""

    def __init__(self, run: Run, notifier: Notifier) -> None:
        self._books = books = run.books
        self._cut_off = run.cut_off
        hooks = Hooks(run.children, run.project, run.clock, run.settings, books.is_held, self._why_over)
        self._make_inbox = partial(Inbox, books, run.settings, hooks, notifier, take_reply)
        self._turn = threading.Lock()
        self._bell, self._polled, self._ended = threading.Event(), threading.Event(), threading.Event()
        self._polling = threading.Thread(target=self._keep_polling, daemon=True)
        self._eager = False
        self._fault = self._asked = ""
        self._next_try = 0.0

    def start(self) -> None:
        self._polling.start()

    @cached_property
    def inbox(self) -> Inbox:
        """Made on first use, as reading its URL loads Apprise."""
        return self._make_inbox()

    def send_requests(self) -> None:
        if self._polling.ident:
            # Before that, a request would go without its code.
            self._polled.wait()
        self.inbox.send_requests()

    def end(self) -> None:
        self._ended.set()
        self._bell.set()
        self._polling.join()

    def expect(self, *, reply: bool) -> None:
        self._eager = reply and self.inbox.has_hook
        if self._eager:
            self._bell.set()

    def poll(self) -> None:
        try:
            with self._turn:
                heard = self.inbox.poll(lambda: bool(self._why_over()))
                self._ask_again(heard=heard)
        except Exception as error:
            # Whatever one message has caused, the next must still be heard.
            if self._fault != (fault := one_line(f"The inbox failed: {type(error).__name__}: {error}")):
                self._fault = fault
                with suppress(UserError, OSError):
                    self._books.notice(fault)

    def _ask_again(self, *, heard: bool) -> None:
        """An edit may have outdated a code, and a request that was lost is worth another try."""
        # A TODO.md that cannot be read is for the supervisor to report.
        with suppress(UserError):
            text, now = self._books.preview().text, time.monotonic()
            if not self._why_over() and (heard or text != self._asked or now >= self._next_try):
                self._asked, self._next_try = text, now + _RETRY_SEC
                self.inbox.send_requests()

    def _why_over(self) -> str | None:
        return "the run has ended" if self._ended.is_set() else self._cut_off()

    def _keep_polling(self) -> None:
        self.poll()
        self._polled.set()
        if topic := self.inbox.topic:
            threading.Thread(target=self._ring_for_messages, args=[topic], daemon=True).start()
        rung = False
        while True:
            if rung := self._bell.wait(_ECHO_SEC if rung else _EAGER_SEC if self._eager else _USUAL_SEC):
                self._bell.clear()
            if self._ended.is_set():
                return
            self.poll()

    def _ring_for_messages(self, topic: Topic) -> None:
        """One open connection costs nothing, where quick polls would use up the server's rate limit."""
        while not self._ended.is_set():
            began = time.monotonic()
            with suppress(TopicError):
                for event in topic.listen():
                    if self._ended.is_set():
                        return
                    if event.get("event") != "keepalive" and not from_ntfy(event).ours:
                        self._bell.set()
            self._ended.wait(max(1, began + _USUAL_SEC - time.monotonic()))
