"""Asking a project's run to stop."""

import os
import time
from contextlib import suppress

from todo_loop.processes.lock import is_held
from todo_loop.project import Project
from todo_loop.runs import live, stopping

_PATIENCE_SEC = 30


def halt(project: Project, *, after_current: bool, wait: bool) -> str:
    """Return what to tell the user."""
    deadline = time.monotonic() + _PATIENCE_SEC
    # A run that has only just started has not yet said who it is.
    while not (now := live.read(project)) and is_held(project.root) and time.monotonic() < deadline:
        time.sleep(0.02)
    if not now:
        return "No run is going."
    with suppress(ProcessLookupError):
        os.kill(now.pid, stopping.AFTER_CURRENT if after_current else stopping.AT_ONCE)
    if after_current:
        return "The run will stop after the current session."
    while wait and live.read(project) and time.monotonic() < deadline:
        time.sleep(0.02)
    return f"The run (pid {now.pid}) is stopping." if live.read(project) else "The run has stopped."
