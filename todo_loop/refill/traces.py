"""What changed while a session only had to look.

A shell can write without edit tools. But a change may as well be the user's, so it is reported and kept.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass

from todo_loop.backlog.backlog import Backlog
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.journal.events import Added, Changed
from todo_loop.journal.store import Entry
from todo_loop.masking import one_line
from todo_loop.runs.run import Run
from todo_loop.workspace.snapshots import Snapshots
from todo_loop.workspace.trees import Pair


@dataclass
class Traces:
    damaged: bool = False
    """TODO.md had to be mended."""
    new_stories: int = 0
    """How many were written straight into TODO.md."""


@contextmanager
def noticing_traces(run: Run, title: str) -> Iterator[Traces]:
    """What it yields is filled in on the way out."""
    books, traces = run.books, Traces()
    before = books.read()
    position, repairs = books.journal.position(), books.reviewer.repairs
    with _noticing_files(books, title):
        yield traces
    edited = _edited_directly(books, before, position)
    traces.damaged = books.reviewer.repairs != repairs
    traces.new_stories = sum(not before.get(id) for id in edited)
    if edited:
        names = one_line(", ".join(edited))
        books.notice(f"{title}: stories were written or edited while it looked, and count as yours: {names}")


def _edited_directly(books: Books, before: Backlog, position: int) -> list[str]:
    """The stories that are new or different, and that no command of the user's accounts for."""
    now = books.read()
    entries: list[Entry[Added | Changed]] = books.journal.find(Added, Changed, after=position)
    known = {entry.story for entry in entries if isinstance(entry.event, Added) or entry.event.by == "user"}
    old = {story.id: story.text.strip() for story in before.stories}
    return [s.id for s in now.stories if s.id not in known and old.get(s.id) != s.text.strip()]


@contextmanager
def _noticing_files(books: Books, title: str) -> Iterator[None]:
    snapshots = books.repository and Snapshots(books.project, books.repository)
    before = None
    with suppress(UserError):
        before = snapshots and snapshots.take()
    yield
    with suppress(UserError):
        if snapshots and before:
            edits = snapshots.store.trees.edits(Pair(before.tree, snapshots.take().tree))
            if names := one_line(", ".join(edit.path for edit in edits)):
                books.notice(f"{title}: files changed while it looked, and were left as they are: {names}")
