"""The inbox's key and what it has read. They are kept outside the project, where sessions work."""

import fcntl
import hashlib
import json
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from todo_loop import files
from todo_loop.project import Project
from todo_loop.settings import user_state

_MOST_REMEMBERED = 1000


@dataclass
class Memory:
    key: str = field(default_factory=lambda: secrets.token_hex(32))
    # For each source that has been polled, the IDs of the messages that are dealt with, oldest first.
    seen: dict[str, list[str]] = field(default_factory=dict)

    def mark(self, source: str, ids: Sequence[str], *, listed: int) -> None:
        """A source may list the same messages every time, so at least as many as it `listed` are kept."""
        self.seen[source] = [*self.seen.get(source, ()), *ids][-_MOST_REMEMBERED - listed :]


class Keeper:
    def __init__(self, project: Project) -> None:
        name = hashlib.sha256(bytes(project.root)).hexdigest()[:16]
        self._file: Path = user_state() / "inbox" / f"{name}.json"

    @contextmanager
    def locked(self) -> Iterator[Memory]:
        """One thread of one process at a time. If the file is lost, so are the codes and the unread messages."""
        self._file.parent.mkdir(0o700, parents=True, exist_ok=True)
        with self._file.with_suffix(".lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield self._read()

    def _read(self) -> Memory:
        with suppress(FileNotFoundError, ValueError, TypeError):
            return Memory(**json.loads(self._file.read_bytes()))
        return Memory()

    def save(self, memory: Memory) -> None:
        files.replace(self._file, json.dumps(asdict(memory)).encode())
