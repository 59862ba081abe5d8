"""Carrying a story's `done`, or its undoing, back to the file it came from and to the harness files."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from todo_loop.backlog.story import Story
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.exchange import progress, sources
from todo_loop.project import Project


@dataclass
class Ticked:
    files: list[Path] = field(default_factory=list)
    """The files that were changed."""
    problems: list[str] = field(default_factory=list)


def has_work(project: Project, story: Story) -> bool:
    return bool(sources.source_of(story)[0]) or (project.root / progress.FEATURES).is_file()


def tick(books: Books, story: Story, *, done: bool) -> Ticked:
    """Safe to repeat. Whatever cannot be ticked is a problem to report, and never an error."""
    project, ticked = books.project, Ticked()
    if not has_work(project, story):
        return ticked
    # The readers load slowly, and most runs never need them.
    from todo_loop.exchange.marking import mark

    source = sources.source_of(story)[0]
    features = (project.root / progress.FEATURES).is_file()
    for name in dict.fromkeys(filter(None, [source, progress.FEATURES if features else ""])):
        with _reporting(ticked, f"{story.id} was not {'ticked' if done else 'unticked'} in {name}"):
            path = _writable(books, name)
            if mark(books, path, story, done=done, required=name == source):
                ticked.files.append(path)
    if features and (project.root / progress.LOG).is_file():
        with _reporting(ticked, f"{story.id} was not logged in {progress.LOG}"):
            path = _writable(books, progress.LOG)
            if progress.record(path, story, books.read(), books.clock.now(), done=done):
                ticked.files.append(path)
    return ticked


def _writable(books: Books, name: str) -> Path:
    """Anyone who can write TODO.md can write a `source`, so that alone opens no file outside the project."""
    project = books.project
    path = sources.path_of(project, name)
    if path == project.todo.resolve():
        return project.todo
    if path.is_relative_to(project.root) or sources.exchanged(books.journal, "import", path):
        return path
    raise UserError("it is outside the project.", fix=f"Allow it with `todo-loop import {path}`.")


@contextmanager
def _reporting(ticked: Ticked, what: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        ticked.problems.append(f"{what}: {error.cause} {error.fix}")
    except (OSError, ValueError, RuntimeError) as error:
        # Besides the disk's errors, a path may hold a NUL or lead round a loop of links.
        ticked.problems.append(f"{what}: {error}.")
