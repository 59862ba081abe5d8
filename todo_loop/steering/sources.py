"""Ticking a story off in the file that it came from."""

from dataclasses import replace

from todo_loop.backlog.story import Story
from todo_loop.books.books import Books
from todo_loop.exchange import ticking
from todo_loop.workspace.changes import Changes
from todo_loop.workspace.trees import Pair


def tick_source(books: Books, changes: Changes | None, story: Story, *, done: bool) -> None:
    """Given `changes`, the tick joins the story's commit.

    It is no part of the story's change: the next story's tick, a line away, would make that impossible to undo.
    """
    if not ticking.has_work(books.project, story):
        return
    before = changes.snapshots.take().tree if changes else ""
    ticked = ticking.tick(books, story, done=done)
    if changes and ticked.files:
        with changes.snapshots.store.locked():
            ticks = [Pair(before, changes.snapshots.take().tree)]
            changes.save(story.id, replace(changes.record(story.id), ticks=ticks))
    for problem in ticked.problems:
        books.notice(problem, story.id)
