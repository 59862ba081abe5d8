"""Picking up after a run that was killed, and clearing away what is old."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from todo_loop import files
from todo_loop.agents.session import Request
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import State
from todo_loop.books.books import Books
from todo_loop.journal import events, history
from todo_loop.journal.record import Record, awaiting
from todo_loop.loop.sites import Sites
from todo_loop.processes.sweep import sweep
from todo_loop.runs import live
from todo_loop.runs.run import Run, ended


def clear_the_ground(books: Books) -> None:
    """What must come before TODO.md is read. Call it with the project's lock."""
    journal = books.journal
    if saved := journal.set_aside_if_damaged():
        books.notice(f"The journal was damaged. It was moved to {saved}, and a new one was started.")
    last = journal.latest(events.RunStarted)
    if last and not journal.find(events.RunEnded, after=last.id):
        sweep(last.event.mark)
        # Under the file's lock, as a command of the user's may be writing a draft this moment.
        books.edit(lambda _: files.remove_drafts(books.project.todo))


def reconcile(run: Run, sites: Sites, last_alive: float | None) -> list[str]:
    """Bring the journal and the snapshots up to date, and return the stories that have a session to conclude."""
    if run.changes:
        # A session outlives its supervisor by a few seconds at most, so a later change is the user's.
        until = datetime.fromtimestamp(last_alive + live.HEARTBEAT_SEC + 10, UTC) if last_alive else None
        sites.recover()
        run.changes.recover(until)
    history.catch_up(run.journal)
    unclosed = []
    for story in awaiting(run.journal, events.SessionStarted, events.Closed):
        if opened := Record.of(run.journal, story).open:
            unclosed.append(story)
            if not opened.ended:
                outcome = run.launcher.replay(_request_of(run, story, opened.id, opened.started))
                run.journal.append(ended(outcome), story, opened.id)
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
        unfinished = {s.id for s in backlog.stories if s.state not in (State.DONE, State.CANCELLED)}
        run.changes.prune(oldest, unfinished)


def _request_of(run: Run, story: str, session: str, started: events.SessionStarted) -> Request:
    root, log = run.project.root, run.project.root / started.log
    return Request(
        session,
        "story",
        story,
        started.model,
        "",
        {},
        "",
        frozenset(),
        root,
        log,
        0,
        started.resume,
        spent=started.spent,
    )
