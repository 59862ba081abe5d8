"""Telling the user from a session, so that a session cannot act for the user."""

import os
from contextlib import suppress

from todo_loop.errors import UserError
from todo_loop.processes.lock import is_held
from todo_loop.project import Project


def require_user(project: Project) -> None:
    if _in_session(project):
        raise UserError(
            "This command acts for the user, so it does not work inside a session.",
            fix="Put what you need in your result: `needs-user` asks a question, `awaiting-approval` a permission.",
        )


def _in_session(project: Project) -> bool:
    if os.environ.get("TODO_LOOP_SESSION") or os.environ.get("TODO_LOOP_ROLE"):
        # A project's own tests may use todo-loop on a scratch project of theirs.
        return os.environ.get("TODO_LOOP_PROJECT", str(project.root)) == str(project.root)
    return is_held(project.root) and _has_session_for_ancestor(project)


def _has_session_for_ancestor(project: Project) -> bool:
    """Catches a command whose environment was cleared."""
    import psutil

    from todo_loop.processes.sweep import UNREADABLE

    for ancestor in psutil.Process().parents():
        with suppress(*UNREADABLE):
            if ancestor.environ().get("TODO_LOOP_PROJECT") == str(project.root):
                return True
    return False
