"""Ticking a story off in the file that it came from."""

from todo_loop.backlog.story import Story
from todo_loop.books.books import Books
from todo_loop.exchange import ticking
from todo_loop.workspace.changes import Changes


def tick_source(books: Books, changes: Changes | None, story: Story, *, done: bool) -> None:
    """Given `changes`, the tick becomes part of the story's change, and so of its commit."""
    if not ticking.has_work(books.project, story):
        return
    if changes:
        changes.begin(story.id, changes.snapshots.take())
    try:
        ticked = ticking.tick(books, story, done=done)
    finally:
        if changes:
            changes.end(story.id)
    for problem in ticked.problems:
        books.notice(problem, story.id)
