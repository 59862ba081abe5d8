"""A session's raw output on disk."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Self

LARGEST_LOG = 50 * 2**20


class Log:
    """Private and bounded. It never raises: a full disk must not lose the session's outcome."""

    def __init__(self, path: Path) -> None:
        self._room = LARGEST_LOG
        self._descriptor: int | None = None
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
            os.fchmod(self._descriptor, 0o600)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.close(self._descriptor)

    def write(self, line: bytes) -> None:
        """Take whole lines, so that stderr never lands in the middle of an event."""
        if self._descriptor is None or self._room < 0:
            return
        self._room -= len(line) + 1
        if self._room < 0:
            line = (
                f"[The log ends here, at its limit of {LARGEST_LOG >> 20} MB. The session went on.]".encode()
            )
        with suppress(OSError):
            os.write(self._descriptor, line + b"\n")
