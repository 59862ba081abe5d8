"""The last trusted TODO.md and set-up, kept on disk for as long as any session can write.

It outlives a crash, so what a session did before one is still reviewed.
"""

import fcntl
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.parser import parse


class Baseline:
    def __init__(self, folder: Path, make_folder: Callable[[], object]) -> None:
        self._make_folder = make_folder
        self._todo, self._setup = folder / "trusted-TODO.md", folder / "trusted-setup.json"
        self._writers = folder / "writers.lock"
        # A session may delete the files too, so this process remembers them while it has a session.
        self._backlog: Backlog | None = None
        self._signature: tuple[int, int] | None = None
        self._values: dict[str, str] | None = None
        self._ours = 0

    def backlog(self) -> Backlog | None:
        signature = self._signature_on_disk()
        if signature is None:
            return self._backlog if self._ours else None
        if signature != self._signature:
            text = self._todo.read_bytes().decode(errors="replace")
            self._backlog, self._signature = parse(text), signature
        return self._backlog

    def setup(self) -> dict[str, str] | None:
        with suppress(OSError, ValueError):
            self._values = dict(json.loads(self._setup.read_bytes()))
            return self._values
        return self._values if self._ours else None

    def trust(self, backlog: Backlog) -> None:
        unchanged = self._backlog and backlog.text == self._backlog.text
        if unchanged and self._signature and self._signature == self._signature_on_disk():
            return
        self._make_folder()
        files.replace(self._todo, backlog.text.encode(), durable=False)
        self._backlog, self._signature = backlog, self._signature_on_disk()

    def trust_setup(self, values: dict[str, str]) -> None:
        self._make_folder()
        files.replace(self._setup, json.dumps(values).encode(), durable=False)
        self._values = values

    def put_back(self) -> None:
        """Write again from memory what a session has deleted."""
        if self._backlog and not self._todo.exists():
            self.trust(self._backlog)
        if self._values is not None and not self._setup.exists():
            self.trust_setup(self._values)

    @contextmanager
    def writer(self) -> Iterator[None]:
        """Count one more session that can write. The kernel takes the count down after a crash."""
        self._make_folder()
        with self._writers.open("a+") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            self._ours += 1
            try:
                yield
            finally:
                self._ours -= 1

    def has_writers(self) -> bool:
        if self._ours:
            return True
        try:
            with self._writers.open("r+") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    def drop_if_unwatched(self) -> None:
        if self.has_writers():
            return
        self._todo.unlink(missing_ok=True)
        self._setup.unlink(missing_ok=True)
        self._backlog = self._signature = self._values = None

    def _signature_on_disk(self) -> tuple[int, int] | None:
        try:
            status = self._todo.stat()
        except OSError:
            return None
        return status.st_ino, status.st_mtime_ns
