"""Giving each story its site: the user's own folder, or a worktree."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from todo_loop.backlog.story import State
from todo_loop.errors import Exit, UserError
from todo_loop.journal.record import Record
from todo_loop.loop.in_worktree import InWorktree
from todo_loop.loop.site import InPlace, Site
from todo_loop.runs.live import Task
from todo_loop.runs.run import Run
from todo_loop.workspace.changes import Conflict
from todo_loop.workspace.landing import restore_in_place
from todo_loop.workspace.pool import Bench, Pool


class Sites:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._pool = Pool(run.changes, run.settings.worktree_copy) if run.changes else None
        self.isolated = run.settings.jobs > 1
        # Whatever writes to the user's files takes this first.
        self.landing = threading.Lock()
        # When each story first had a session in a worktree, by the clock that stamps files.
        self._began: dict[str, float] = {}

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
        # The parts of a split build on what was done before it.
        parent = Record.of(run.journal, story).parent
        if parent and Record.of(run.journal, parent).attempt.has_split:
            self._restore(parent)
        if (approved or not self.isolated) and self._restore(story):
            with self.landing:
                yield InPlace(run.project.root, run.changes, story)
            return
        assert self._pool
        resuming = [each.id for each in run.books.read().stories if each.state is State.DOING]
        with self._pool.lease(story, resuming) as bench:
            if bench.fresh and run.settings.worktree_setup:
                self._set_up(bench, task)
            yield InWorktree(run, bench, task, self.landing, self._began)

    def _restore(self, story: str) -> bool:
        """Put unlanded work in the user's files, unless it conflicts. That can only be mended in a worktree."""
        changes = self._run.changes
        if not changes or not changes.has_unlanded(story):
            return True
        with self.landing:
            return not isinstance(restore_in_place(changes, story), Conflict)

    def _set_up(self, bench: Bench, task: Task) -> None:
        """Half-done work, such as a manifest with conflict markers, must not stop the run."""
        with bench.without_work():
            ran = self._run.check(self._run.settings.worktree_setup, task, cwd=bench.cwd)
            if ran.passed:
                bench.prepared()
        if not ran.passed and not ran.stopped:
            offline = (
                " With `sandbox` on it has no network; try `worktree_copy`." * self._run.settings.sandbox
            )
            raise UserError(
                f"`worktree_setup` failed with exit {ran.exit_code}:\n{ran.output[-1000:].strip()}",
                fix=f"Mend that command in todo-loop.toml, or run without --jobs.{offline}",
                code=Exit.FAILED,
            )
