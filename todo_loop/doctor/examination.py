"""Running every check, and mending what is safe to mend."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.parser import parse
from todo_loop.books.books import Books
from todo_loop.doctor import data, leftovers, machine
from todo_loop.doctor.findings import Finding
from todo_loop.errors import UserError
from todo_loop.journal import events
from todo_loop.journal.store import Journal
from todo_loop.notes import brief
from todo_loop.settings import SettingsFiles, combine


def examine(books: Books, *, fix: bool) -> Iterator[Finding]:
    """One fault hides no check that can do without the part at fault."""
    journal, backlog = books.journal, parse("")
    damage = leftovers.damage(journal)
    if damage:
        # Nothing can be journalled until this is mended.
        damage = _mended(damage) if fix else damage
        if damage.level == "fixed":
            journal.append(events.Mended(damage.message))
        yield damage
    sound = not damage or damage.level == "fixed"
    try:
        backlog = TodoFile(books.project).read()
        backlog.check()
        yield Finding("backlog", "ok", f"TODO.md can be read. Stories: {len(backlog.stories)}.")
    except UserError as error:
        yield Finding.of("backlog", error)
    yield from data.lost_goals(backlog)
    try:
        settings = books.settings() if sound else combine(SettingsFiles.read(books.project), {})
    except UserError as error:
        yield Finding.of("settings", error)
    else:
        yield from machine.with_settings(settings, backlog)
    yield from machine.git(books)
    yield from machine.hooks(books.project)
    if sound:
        found = _in_the_data(books, backlog)
        yield from _treated(journal, found) if fix else found
        if fix and backlog.stories:
            brief.refresh(books, backlog)


def _in_the_data(books: Books, backlog: Backlog) -> Iterator[Finding]:
    yield from leftovers.of_a_run(books)
    yield from leftovers.of_git(books)
    yield from data.future_events(books.journal)
    yield from data.stories(books.journal, backlog)
    # Last, as mending a story can put its note out of date.
    if backlog.stories:
        yield from data.notes(books.journal, backlog)


def _treated(journal: Journal, findings: Iterable[Finding]) -> Iterator[Finding]:
    for finding in findings:
        if finding.mend:
            journal.append(events.Mended(finding.message), finding.story)
        yield _mended(finding)


def _mended(finding: Finding) -> Finding:
    if not finding.mend:
        return finding
    try:
        finding.mend()
    except UserError as error:
        return replace(finding, fix=f"{error.cause} {error.fix}", mend=None)
    return replace(finding, level="fixed", fix="", mend=None)
