"""Where a story's work is done: in the user's own folder, or in a worktree from which it lands."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from todo_loop.errors import Exit, UserError
from todo_loop.journal.events import Checked
from todo_loop.runs import checking
from todo_loop.runs.live import Task
from todo_loop.runs.run import Run
from todo_loop.workspace.changes import Changes, Conflict
from todo_loop.workspace.landing import Moved, restore_in_place
from todo_loop.workspace.pool import Bench, Pool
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

    def disturbed(self) -> None:
        """A check has run, and may have written files."""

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

    def disturbed(self) -> None:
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


class InWorktree:
    def __init__(self, bench: Bench, landing: threading.Lock) -> None:
        self.cwd, self.conflicts = bench.cwd, list(bench.conflicts)
        self._bench, self._landing = bench, landing

    def tree(self) -> str | None:
        return self._bench.tree

    def disturbed(self) -> None:
        self._bench.prepared()

    def begin(self) -> None:
        """The lease has recorded the base."""

    def end(self) -> None:
        self._bench.keep()

    def prove(self, run_checks: RunChecks) -> Tried:
        """Check beside the other jobs first. Only if one of them lands meanwhile, check again in turn."""
        tried = self._merge_and_check(run_checks)
        if not _passed(tried):
            return tried
        with self._landing:
            landed = self._bench.land()
            if isinstance(landed, Moved):
                if not _passed(tried := self._merge_and_check(run_checks)):
                    return tried
                landed = self._bench.land(merge=True)
        return ([], [str(path) for path in landed.files]) if isinstance(landed, Conflict) else tried

    def _merge_and_check(self, run_checks: RunChecks) -> Tried:
        if conflicts := self._bench.rebase().conflicts:
            return [], list(conflicts)
        checks = run_checks()
        return None if checks is None else (checks, [])


def _passed(tried: Tried) -> bool:
    return tried is not None and not tried[1] and not checking.failure(tried[0])


class Sites:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._pool = Pool(run.changes, run.settings.worktree_copy) if run.changes else None
        self.isolated = run.settings.jobs > 1
        # Whatever writes to the user's files takes this first.
        self.landing = threading.Lock()

    def recover(self) -> None:
        if self._pool:
            self._pool.recover()

    def clear(self) -> None:
        if self._pool:
            self._pool.clear()

    @contextmanager
    def open(self, story: str, task: Task, *, approved: bool) -> Iterator[Site]:
        """An approved effect needs the user's own repository, which a worktree does not share."""
        run = self._run
        if self._pool and ((self.isolated and not approved) or not self._fits_in_place(story)):
            with self._pool.lease(story) as bench:
                if bench.fresh and run.settings.worktree_setup:
                    self._set_up(bench, task)
                yield InWorktree(bench, self.landing)
        else:
            with self.landing:
                yield InPlace(run.project.root, run.changes, story)

    def _fits_in_place(self, story: str) -> bool:
        """Work from an earlier worktree that conflicts can only be mended in one."""
        changes = self._run.changes
        if not changes or not changes.has_unlanded(story):
            return True
        return not isinstance(restore_in_place(changes, story), Conflict)

    def _set_up(self, bench: Bench, task: Task) -> None:
        ran = self._run.check(self._run.settings.worktree_setup, task, cwd=bench.cwd)
        if not ran.passed and not ran.stopped:
            raise UserError(
                f"`worktree_setup` failed with exit {ran.exit_code}:\n{ran.output[-1000:].strip()}",
                fix="Mend that command in todo-loop.toml, or run without --jobs.",
                code=Exit.FAILED,
            )
        if ran.passed:
            bench.prepared()
