"""Polling from outside a run. Where there is no inbox, nothing heavy is loaded."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from todo_loop.books.books import Books
    from todo_loop.settings import Settings

HOOK = "inbox.sh"


def has_hook(books: "Books") -> bool:
    path = books.project.state / HOOK
    return os.access(path, os.X_OK) and not books.is_held(path)


def has_inbox(books: "Books", settings: "Settings") -> bool:
    return not settings.no_notify and bool(settings.inbox or has_hook(books))


def poll_once(books: "Books", settings: "Settings", on_reply: Callable[["Books", str], str]) -> None:
    """`on_reply` takes a message that is no command, and returns its acknowledgement."""
    if not has_inbox(books, settings):
        return
    from todo_loop.inbox.inbox import Inbox
    from todo_loop.notify.notifier import Notifier
    from todo_loop.processes.children import Children
    from todo_loop.steering.identity import require_user
    from todo_loop.workspace.hooks import Hooks

    # A session could name an inbox of its own, and be sent the codes.
    require_user(books.project)
    with Children() as children:
        hooks = Hooks(children, books.project, books.clock, settings, books.is_held, lambda: None)
        notifier = Notifier(books.project, books.journal, settings, hooks, books.clock, books.top)
        inbox = Inbox(books, settings, hooks, notifier, on_reply)
        inbox.poll()
        inbox.send_requests()
