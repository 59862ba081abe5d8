"""What the journal and the snapshots say of a story, as it stood when a run ended."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from todo_loop.backlog.words import state_named
from todo_loop.errors import UserError
from todo_loop.journal import events
from todo_loop.journal.record import Record
from todo_loop.journal.store import Entry
from todo_loop.masking import clipped, masked, one_line, printable
from todo_loop.reports.deleted_tests import deleted_tests, may_have_any
from todo_loop.reports.report import Measured, Usage, Work
from todo_loop.workspace.changes import Changes, FileChange

E = TypeVar("E", bound=events.Event)
Entries = Sequence[Entry[events.Event]]

_FINDINGS_CHARS = 2000
_OUTPUT_LINES, _FAILURE_LINES = 1, 6


def every(kind: type[E], entries: Entries) -> list[E]:
    return [entry.event for entry in entries if isinstance(entry.event, kind)]


def latest(kind: type[E], entries: Entries) -> E | None:
    return next(reversed(every(kind, entries)), None)


def usage(entries: Entries, role: str | None = None) -> Usage:
    started = {
        entry.session
        for entry in entries
        if isinstance(entry.event, events.SessionStarted) and role in (None, entry.event.role)
    }
    ended = every(events.SessionEnded, [entry for entry in entries if entry.session in started])
    costs = [session.cost for session in ended if session.cost is not None]
    # A session that was refused before its first token cost nothing, whether or not it said so.
    silent = any(session.cost is None and (session.output_tokens or session.tool_calls) for session in ended)
    return Usage(
        sessions=len(started),
        seconds=sum(session.seconds for session in ended),
        cost=sum(costs) if costs else None,
        partial=silent or len(ended) < len(started),
        estimated=any(session.cost_estimated for session in ended),
        input_tokens=sum(session.input_tokens for session in ended),
        output_tokens=sum(session.output_tokens for session in ended),
    )


def measure(story: str, history: Entries, run: Entry[events.Event], changes: Changes | None) -> Work:
    """`history` is the story's, and `run` the run's last entry."""
    record = Record.folded(entry for entry in history if entry.id <= run.id)
    own = [entry for entry in history if entry.run == run.run]
    # A grade or an undo on the morning after is still about this work, until more is done.
    lasting = [*own, *takewhile(_is_no_new_work, (entry for entry in history if entry.id > run.id))]
    started, settled, grade = (
        latest(events.SessionStarted, [entry for entry in own if not _is_no_new_work(entry)]),
        latest(events.Settled, own),
        # A try that got no verdict never hides a real one.
        max(reversed(every(events.Graded, lasting)), key=lambda each: each.answered, default=None),
    )
    sessions = [session.event for session in record.sessions if session.run == run.run]
    models = [session.model for session in sessions if session.model] or [started.model if started else ""]
    reason = one_line(settled.reason, 400) if settled else ""
    said = reason if settled and sessions and _is_the_agents(settled, sessions[-1]) else ""
    files, deleted = _change(changes, story)
    measured = Measured(
        usage=usage(own, "story"),
        model=one_line(models[-1], 40),
        reason="" if said else reason,
        proof=record.proof,
        changed_nothing=record.changed_nothing,
        checks=list(map(_shown_check, record.checks)),
        files=files,
        deleted_tests=deleted,
        denials=[one_line(denial) for session in sessions for denial in session.denials],
        grade=grade and replace(grade, findings=shown(grade.findings, _FINDINGS_CHARS)),
        reverted=latest(events.Reverted, lasting),
        commit=latest(events.Committed, lasting),
    )
    return Work(record.title, state_named(record.state), measured, said)


def shown(text: str, size: int) -> str:
    return clipped(masked(printable(text)).strip(), size)


def _is_the_agents(settled: events.Settled, session: events.SessionEnded) -> bool:
    asked_for = (session.answer or {}).get("state")
    return asked_for == settled.state not in ("done", "doing") and not settled.blocked_by_supervisor


def _change(changes: Changes | None, story: str) -> tuple[list[FileChange] | None, list[str]]:
    """Return the changed files, and the tests that are gone."""
    try:
        if not changes or not changes.records.get(story):
            return None, []
        files = changes.files(story)
        patch = changes.diff(story).decode(errors="replace") if may_have_any(files) else ""
    except UserError:
        return None, []
    deleted = [one_line(test, 100) for test in deleted_tests(files, patch)]
    return [replace(file, path=Path(one_line(str(file.path)))) for file in files], deleted


def _is_no_new_work(entry: Entry[events.Event]) -> bool:
    event = entry.event
    return not isinstance(event, events.Added) and not (
        isinstance(event, events.SessionStarted) and event.role == "story"
    )


def _shown_check(check: events.Checked) -> events.Checked:
    lines = [line for line in masked(check.output).splitlines() if line.strip()]
    last = lines[-(_OUTPUT_LINES if check.passed else _FAILURE_LINES) :]
    return replace(check, command=one_line(check.command, 300), output="\n".join(map(one_line, last)))
