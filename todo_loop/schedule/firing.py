"""What a job does when its scheduler starts it."""

import os
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta

from todo_loop.agents.sign_in import signed_in
from todo_loop.backlog.picking import ready
from todo_loop.books.books import Books
from todo_loop.errors import Exit, UserError
from todo_loop.journal.events import Delivered, RunEnded
from todo_loop.processes.lock import is_held
from todo_loop.runs.pauses import standing
from todo_loop.schedule import labels, records
from todo_loop.schedule.job import EARLY, HEARTBEAT_MINUTES, Timing, own_command
from todo_loop.steering.repeating import bring_due
from todo_loop.times import next_time, when

REHEARSAL = "TODO_LOOP_REHEARSAL"

_HEARTBEAT = ["--count", "1", "--no-refill", "--end", f"+{HEARTBEAT_MINUTES}m"]
_REMINDER = timedelta(hours=12)
_RETRY = timedelta(hours=3)


def is_rehearsal() -> bool:
    return bool(os.environ.get(REHEARSAL))


def fire_chat(books: Books, label: str) -> list[str]:
    if is_rehearsal():
        return _command(books, "chat", "status")
    firing = records.Firing(books.clock.now().timestamp(), "idle")
    with suppress(OSError):
        records.save_firing(books.project, labels.checked(label), firing)
    return _command(books, "chat", "tick")


def fire(books: Books, label: str, timing: Timing, until: str | None) -> list[str] | None:
    """Record the firing. Return the command line of the run to start, if one is to start."""
    run = _command(books, "run")
    if is_rehearsal():
        return [*run, "--dry-run", *(_HEARTBEAT if timing.minutes else ["--until", until] if until else [])]
    labels.checked(label)
    now = books.clock.now()
    # If deciding fails, `status` finds a start that no run followed.
    outcome: records.Outcome = "started"
    try:
        with closing(books.journal):
            outcome, flags = _heartbeat(books, now) if timing.minutes else _timed(books, timing, until, now)
    finally:
        with suppress(OSError):
            records.save_firing(books.project, label, records.Firing(now.timestamp(), outcome))
    return [*run, *flags] if outcome == "started" else None


def _command(books: Books, *words: str) -> list[str]:
    return own_command("-C", str(books.project.root), *words)


def _heartbeat(books: Books, now: datetime) -> tuple[records.Outcome, list[str]]:
    if is_held(books.project.root):
        return "idle", []
    # A backlog that cannot be read is for the run to restore, or to report.
    with suppress(UserError):
        bring_due(books)
        backlog, pauses = books.preview(), standing(books.journal, now)
        backlog.check()
        fallback = [model] if pauses and (model := books.settings().fallback_model) else []
        models = (model for story in ready(backlog) for model in (story.model, *fallback))
        if all(any(pause.covers(model) for pause in pauses) for model in models):
            return "idle", []
        if _is_still_unusable(books, now):
            return "idle", []
    return "started", _HEARTBEAT


def _is_still_unusable(books: Books, now: datetime) -> bool:
    """Whether a run would only repeat the last one's report that the agent cannot be used."""
    endings = books.journal.find(RunEnded, last=2)
    failed = [each.event.exit_code == Exit.AGENT_UNUSABLE for each in endings]
    # A missing program is reported before a run has begun.
    since = books.journal.find(Delivered, after=endings[-1].id if endings else 0)
    told = [each.at for each in since if each.event.occasion == "unusable"]
    told += [endings[-1].at] if failed[-1:] == [True] else []
    if not told or (age := now - datetime.fromtimestamp(max(told), UTC)) >= _REMINDER:
        return False
    with suppress(UserError):
        if signed_in(books.settings(), os.environ):
            # A revoked credential or a lack of credit shows only in a session.
            return failed == [True, True] and age < _RETRY
    return True


def _timed(
    books: Books, timing: Timing, until: str | None, now: datetime
) -> tuple[records.Outcome, list[str]]:
    """The window counts from when the job was due. Counted from now, 06:00 at 09:00 would be tomorrow's."""
    settings, due = books.settings({"until": until}), timing.last_due(now + EARLY)
    given = {"--until": settings.until, "--end": settings.end}
    window = {flag: next_time(text, due) for flag, text in given.items() if text}
    if window and (closes := min(window.values())) <= now:
        books.say(f"Nothing was started: the window of {when(due, now)} closed at {when(closes, now)}.")
        return "late", []
    if is_held(books.project.root):
        books.say("Nothing was started: another run is working in this project.")
        return "busy", []
    return "started", [word for flag, moment in window.items() for word in (flag, moment.isoformat())]
