"""Picking up after a run that was killed, and clearing away what is old."""

from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from typing import cast

from todo_loop import files
from todo_loop.agents.session import Request, Role
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.words import FINISHED
from todo_loop.books.books import Books
from todo_loop.journal import events, history
from todo_loop.journal.record import Record, awaiting
from todo_loop.journal.store import Entry, Journal
from todo_loop.loop.sites import Sites
from todo_loop.processes.sweep import sweep
from todo_loop.runs.run import Run, ended

_LAST_BREATH_SEC = 4


def clear_the_ground(books: Books) -> None:
    """What must come before TODO.md is read. Call it with the project's lock."""
    journal = books.journal
    if saved := journal.set_aside_if_damaged():
        books.notice(f"The journal was damaged. It was moved to {saved}, and a new one was started.")
    if killed := _killed_run(journal):
        sweep(killed.event.mark)
        # Under the file's lock, as a command of the user's may be writing a draft this moment.
        books.edit(lambda _: files.remove_drafts(books.project.todo))


def reconcile(run: Run, sites: Sites, last_alive: float | None) -> list[str]:
    """Bring the journal and the snapshots up to date, and return the stories that have a session to conclude."""
    if run.changes:
        # A session outlives its supervisor by a few seconds at most, so a later change is the user's.
        until = datetime.fromtimestamp(last_alive + _LAST_BREATH_SEC, UTC) if last_alive else None
        sites.recover()
        run.changes.recover(until)
    history.catch_up(run.journal)
    if killed := _killed_run(run.journal):
        have_ended = {entry.session for entry in run.journal.find(events.SessionEnded, after=killed.id)}
        for entry in run.journal.find(events.SessionStarted, after=killed.id, run=killed.run):
            if entry.session not in have_ended and entry.event.role != "story":
                _end_from_log(run, entry)
    unclosed = []
    for story in awaiting(run.journal, events.SessionStarted, events.Closed):
        if opened := Record.of(run.journal, story).open:
            unclosed.append(story)
            if not opened.ended:
                _end_from_log(run, run.journal.find(events.SessionStarted, session=opened.id)[0])
    return unclosed


def release_unchanged(books: Books, backlog: Backlog) -> None:
    """A held value that is as it was again needs no approval."""
    for key, (trusted, now) in books.pending(backlog).items():
        if trusted == now:
            books.journal.append(events.Released(key, now))


def prune(run: Run, backlog: Backlog) -> None:
    oldest = run.clock.now() - timedelta(days=run.settings.keep_days)
    for path in (*run.project.runs.glob("[0-9]*.log"), *run.project.backups.glob("[0-9]*")):
        with suppress(OSError):
            if path.lstat().st_mtime < oldest.timestamp():
                files.remove(path)
    if run.changes:
        unfinished = {s.id for s in backlog.stories if s.state not in FINISHED}
        run.changes.prune(oldest, unfinished)


def _killed_run(journal: Journal) -> Entry[events.RunStarted] | None:
    last = journal.latest(events.RunStarted)
    return last if last and not journal.find(events.RunEnded, after=last.id) else None


def _end_from_log(run: Run, entry: Entry[events.SessionStarted]) -> None:
    """Its result may have arrived, and what it cost counts in any case."""
    started, root = entry.event, run.project.root
    role, log = cast(Role, started.role), root / started.log
    request = Request(
        entry.session or "", role, entry.story, started.model, "", {}, "", frozenset(), root, log, 0
    )
    outcome = run.launcher.replay(replace(request, resume=started.resume, spent=started.spent))
    last_word = max(entry.at, log.stat().st_mtime) if log.exists() else entry.at
    run.journal.append_late(replace(ended(outcome), seconds=last_word - entry.at), last_word, entry)
