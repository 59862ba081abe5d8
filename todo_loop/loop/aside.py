"""Setting aside the work of a blocked story that turned the project's check red."""

from enum import Enum, auto
from pathlib import Path

from todo_loop.journal.events import Reverted
from todo_loop.journal.record import Record
from todo_loop.runs.live import Task
from todo_loop.runs.run import Run
from todo_loop.workspace.changes import Applied, Changes
from todo_loop.workspace.outposts import outposts
from todo_loop.workspace.outputs import words_in


class Outcome(Enum):
    FINE = auto()
    STILL_RED = auto()
    CUT_SHORT = auto()


def set_aside_if_red(run: Run, story: str, record: Record, task: Task) -> Outcome:
    changes, command = run.changes, run.settings.check
    green_before = (
        record.check_before and record.check_before.passed and record.check_before.command == command
    )
    if not green_before or (changes and not changes.record(story).pairs):
        return Outcome.FINE
    ran = run.check(command, task, story=story)
    if ran.passed or ran.stopped:
        return Outcome.CUT_SHORT if ran.stopped else Outcome.FINE
    undone = changes.undo(story, only=_named(changes, story, record)) if changes else None
    if not isinstance(undone, Applied):
        return Outcome.STILL_RED
    files = [str(path) for path in undone.files]
    run.journal.append(Reverted("set aside", files, run.project.short(undone.saved)), story)
    run.books.notice(
        f"{story} turned the project's check red, so its changes to {', '.join(files[:10])} were set aside. "
        f"`todo-loop redo {story}` brings them back.",
        story,
    )
    again = run.check(command, task, story=story)
    return Outcome.FINE if again.passed or again.stopped else Outcome.STILL_RED


def _named(changes: Changes, story: str, record: Record) -> set[Path]:
    """Any other file that changed during its sessions may have been changed by the user."""
    sessions = [session.event for session in record.sessions]
    words = words_in(command for session in sessions for command in session.commands)
    edited = {Path(path) for session in sessions for path in session.files}
    in_worktrees = {path for path in edited if path.is_relative_to(outposts())}
    names = {Path(word).name for word in (*words, *map(str, in_worktrees))}
    return edited | {change.path for change in changes.files(story) if change.path.name in names}
