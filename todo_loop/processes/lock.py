"""One run to a project. The lock is on the folder itself, so only the kernel can take it away."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from todo_loop.errors import Exit, UserError

_PATIENCE_SEC = 10.0


@contextmanager
def hold(project_root: Path) -> Iterator[None]:
    with _opened(project_root) as folder:
        deadline = time.monotonic() + _PATIENCE_SEC
        # A probe's lock is shared and a run's is exclusive, so a probe can be told apart and waited out.
        while not _take(folder, fcntl.LOCK_EX):
            if is_held(project_root) or time.monotonic() > deadline:
                raise UserError(
                    f"Another run is working in {project_root}.",
                    fix="See it with `todo-loop status`, or end it with `todo-loop stop`.",
                    code=Exit.TRY_LATER,
                )
            time.sleep(0.001)
        yield


def is_held(project_root: Path) -> bool:
    with _opened(project_root) as folder:
        return not _take(folder, fcntl.LOCK_SH)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _take(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
