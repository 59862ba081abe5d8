"""A session's raw output on disk."""

import os
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from todo_loop.agents.events import Lines

LARGEST_LOG = 50 * 2**20
_LINES_OF_ENDING = 3
_CHUNK = 2**16


def read_lines(path: Path) -> Iterator[bytes]:
    """A log that is missing, or that a crash cut short, gives what there is."""
    lines = Lines()
    with suppress(OSError), path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            yield from lines.feed(chunk)
    yield from lines.flush()


class Log:
    """Private and bounded. It never raises: a full disk must not lose the session's outcome."""

    def __init__(self, path: Path) -> None:
        self._room = LARGEST_LOG
        self._left_out: deque[bytes] = deque(maxlen=_LINES_OF_ENDING)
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
        fitted = self._room >= 0
        self._room -= len(line) + 1
        if self._room >= 0:
            self._append(line)
            return
        self._left_out.append(line)
        if fitted:
            self._append(b"[The log is at its limit of %d MB. The session went on.]" % (LARGEST_LOG >> 20))

    def write_ending(self) -> None:
        """The latest lines hold the result, which even a full log must have."""
        while self._left_out:
            self._append(self._left_out.popleft())

    def _append(self, line: bytes) -> None:
        if self._descriptor is not None:
            with suppress(OSError):
                os.write(self._descriptor, line + b"\n")
