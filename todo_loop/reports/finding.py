"""Which runs there are to report on: those in the journal, and those that left only a folder."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any, TypeVar

from todo_loop import files
from todo_loop.backlog.story import canonical_id
from todo_loop.clock import Clock
from todo_loop.errors import UserError
from todo_loop.journal import events
from todo_loop.journal.store import DamagedJournal, Journal
from todo_loop.project import Project
from todo_loop.reports import store

T = TypeVar("T")

_KINDS: tuple[store.Kind, ...] = ("create", "run")
_MOST_SUGGESTED = 5


class _EmptyJournal(Journal):
    def select(self, sql: str, values: Sequence[object] = ()) -> list[Any]:
        return []


def reading(project: Project, clock: Clock, read: Callable[[Journal], T]) -> tuple[T, str]:
    """If the journal proves damaged, make do with the folders, and return a line that says so."""
    try:
        with closing(Journal(project, clock)) as journal:
            return read(journal), ""
    except DamagedJournal as error:
        if not _folders(project):
            raise
        cause = error.cause.replace(f"{project.root}/", "")
        return read(_EmptyJournal(project, clock)), f"{cause} {error.fix}"


def run_named(journal: Journal, wanted: str | None) -> str:
    """Return the stamp of the latest run, or of the latest that starts with `wanted`."""
    started = {entry.run for entry in journal.find(events.RunStarted) if entry.run}
    stamps = sorted(started | _folders(journal.project))
    if not stamps:
        raise UserError("There has been no run to report on.", fix="Start one with `todo-loop run`.")
    if wanted in stamps:
        return wanted
    digits = (wanted or "").replace("-", "")
    if matching := [stamp for stamp in stamps if stamp.replace("-", "").startswith(digits)]:
        return matching[-1]
    recent = ", ".join(reversed(stamps[-_MOST_SUGGESTED:]))
    raise UserError(f"There is no run {wanted!r}.", fix=f"Name one by its start, or by its date: {recent}.")


def kinds(journal: Journal, stamp: str) -> list[store.Kind]:
    """The reports that a run has. One that only refilled has no report on stories."""
    roles = {entry.event.role for entry in journal.find(events.SessionStarted, run=stamp)}
    happened = {"create": bool(journal.find(events.Refilled, run=stamp)), "run": "story" in roles}
    found = [kind for kind in _KINDS if happened[kind] or store.folder(journal.project, kind, stamp).is_dir()]
    return found or ["run"]


def stories_in_history(project: Project, stamp: str) -> list[str]:
    """The stories that history.log puts between this run's start and the next one's."""
    following = min((other for other in _folders(project) if other > stamp), default="9")
    try:
        lines = files.read_text(project.history_file).splitlines()
    except UserError:
        return []
    sessions = (words for line in lines if len(words := line.split(" ", 2)) > 2)
    return [
        story for words in sessions if stamp <= words[0] < following and (story := canonical_id(words[1]))
    ]


def _folders(project: Project) -> set[str]:
    places = (store.folder(project, kind) for kind in _KINDS)
    return {folder.name for place in places for folder in place.glob("[0-9]*") if folder.is_dir()}
