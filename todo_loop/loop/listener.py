"""Polling the inbox on the side, so that a slow source never holds a story up."""

import threading
import time
from contextlib import suppress
from functools import cached_property, partial

from todo_loop.backlog.backlog import Backlog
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


class Listener:
    """Its intervals are real time, like those of the server at the other end."""

    def __init__(self, run: Run, notifier: Notifier) -> None:
        self._books = books = run.books
        hooks = Hooks(run.children, run.project, run.clock, run.settings, books.is_held, lambda: None)
        self._make_inbox = partial(Inbox, books, run.settings, hooks, notifier, take_reply)
        self._turn = threading.Lock()
        self._bell, self._ended = threading.Event(), threading.Event()
        self._polling = threading.Thread(target=self._keep_polling, daemon=True)
        self._eager = False
        self._fault = ""

    def start(self) -> None:
        self._polling.start()

    @cached_property
    def inbox(self) -> Inbox:
        """Made on first use, as reading its URL loads Apprise."""
        return self._make_inbox()

    def send_requests(self, backlog: Backlog) -> None:
        with self._turn:
            self.inbox.send_requests(backlog)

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
                self.inbox.poll()
                self.inbox.send_requests(self._books.read())
        except Exception as error:
            # Whatever one message has caused, the next must still be heard.
            if self._fault != (fault := one_line(f"The inbox failed: {type(error).__name__}: {error}")):
                self._fault = fault
                with suppress(UserError, OSError):
                    self._books.notice(fault)

    def _keep_polling(self) -> None:
        rung = False
        with self._turn:
            topic = self.inbox.topic
        if topic:
            threading.Thread(target=self._ring_for_messages, args=[topic], daemon=True).start()
        while not self._ended.is_set():
            self.poll()
            if rung := self._bell.wait(_ECHO_SEC if rung else _EAGER_SEC if self._eager else _USUAL_SEC):
                self._bell.clear()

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
