"""Where a story's work is done, and the simplest such place: the user's own folder."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from todo_loop.journal.events import Checked
from todo_loop.workspace.changes import Changes
from todo_loop.workspace.snapshots import Snapshot

RunChecks = Callable[[], list[Checked] | None]
# The checks' results and the files that conflict, or None if the run was stopped first.
Tried = tuple[list[Checked], list[str]] | None


class Site(Protocol):
    cwd: Path
    # Files that hold conflict markers when the session starts.
    conflicts: list[str]

    def tree(self) -> str | None:
        """Name what the files hold now, if that can be known."""

    def base(self) -> str | None:
        """Name what they hold without the story's unlanded work."""

    def without_work(self) -> AbstractContextManager[None]:
        """Hold the base for a command. What that writes is no part of the story's work."""

    def begin(self) -> None: ...

    def end(self) -> None: ...

    def prove(self, run_checks: RunChecks) -> Tried:
        """Check the work, and see that it is in the user's files if it passes."""


class InPlace:
    def __init__(self, root: Path, changes: Changes | None, story: str) -> None:
        self.cwd, self.conflicts = root, list[str]()
        self._changes, self._story = changes, story
        self._snapshot: Snapshot | None = None

    def tree(self) -> str | None:
        return self._now(self._changes).tree if self._changes else None

    def base(self) -> str | None:
        return self.tree()

    @contextmanager
    def without_work(self) -> Iterator[None]:
        yield
        self._snapshot = None

    def begin(self) -> None:
        if self._changes:
            self._changes.begin(self._story, self._now(self._changes))

    def end(self) -> None:
        if self._changes:
            self._snapshot = self._changes.end(self._story)

    def prove(self, run_checks: RunChecks) -> Tried:
        checks = run_checks()
        return None if checks is None else (checks, [])

    def _now(self, changes: Changes) -> Snapshot:
        self._snapshot = self._snapshot or changes.snapshots.take()
        return self._snapshot
