"""What a schedule or a running loop calls. Until a check-in is due, nothing heavy is loaded."""

from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING

from todo_loop.chat import store, timing
from todo_loop.errors import UserError
from todo_loop.project import Project

if TYPE_CHECKING:
    from todo_loop.runs.run import Run


def is_due(project: Project, now: datetime) -> bool:
    with suppress(UserError, OSError):
        return timing.due(store.read(project, now), now)
    return False


def tick(run: "Run") -> None:
    """Check in if that is due. How it went is kept for `chat status`."""
    if is_due(run.project, run.clock.now()):
        from todo_loop.chat.checking_in import check_in

        with suppress(UserError, OSError):
            if message := check_in(run, asked=False).message:
                run.books.say(f"Check-in: {message}")
