"""Where a story's work is done: in the user's own folder, or in a worktree from which it lands."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Protocol

from todo_loop.backlog.story import State
from todo_loop.clock import stamp
from todo_loop.errors import Exit, UserError
from todo_loop.files import unused
from todo_loop.journal.events import Checked, CheckedBefore
from todo_loop.journal.record import Record
from todo_loop.runs import checking
from todo_loop.runs.live import Task
from todo_loop.runs.run import Run
from todo_loop.workspace.changes import Changes, Conflict
from todo_loop.workspace.landing import Landed, restore_in_place
from todo_loop.workspace.outputs import deliver, words_in, written_since
from todo_loop.workspace.pool import Bench, Pool
from todo_loop.workspace.snapshots import Snapshot

RunChecks = Callable[[], list[Checked] | None]
# The checks' results and the files that conflict, or None if the run was stopped first.
Tried = tuple[list[Checked], list[str]] | None
_UNRECORDED = (
    "{story} also changed files that are ignored or outside the project's folder, "
    "which `diff`, `undo` and `--commit` leave out: {files}."
)
_LACKS_IGNORED = (
    "{story} was checked in a worktree, which lacks ignored files such as .venv and node_modules. "
    "If the check needs them, set `worktree_setup` or `worktree_copy`."
)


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
    def __init__(self, sites: "Sites", run: Run, bench: Bench, story: str, task: Task) -> None:
        self.cwd, self.conflicts = bench.cwd, list(bench.conflicts)
        self._sites, self._run, self._bench, self._story, self._task = sites, run, bench, story, task
        # The tree for which the journal says how the project's check stands without the story.
        self._measured = ""

    def tree(self) -> str | None:
        return self._bench.tree

    def disturbed(self) -> None:
        self._bench.prepared()

    def begin(self) -> None:
        self._measured = self._bench.tree
        self._sites.began.setdefault(self._story, time.time())

    def end(self) -> None:
        self._bench.keep()

    def prove(self, run_checks: RunChecks) -> Tried:
        """Check beside the other jobs first. Only if the user's files move meanwhile, check again in turn."""
        ignored = self._ignored_work()
        tried = self._merge_and_check(run_checks)
        if not _passed(tried):
            return tried
        with self._sites.landing:
            if not isinstance(landed := self._bench.land(), Landed):
                if not _passed(tried := self._merge_and_check(run_checks)):
                    return tried
                # Only the user can have moved them again, and they may never hold still.
                landed = self._bench.land(merge=True)
            if isinstance(landed, Conflict):
                return [], [str(path) for path in landed.files]
            assert isinstance(landed, Landed)
            self._deliver(ignored, [path for path in landed.files if path.parts[0] == os.pardir])
        return tried

    def _ignored_work(self) -> list[Path]:
        """The ignored files that the story or its tool calls name. The rest are caches and builds."""
        record = Record.of(self._run.journal, self._story)
        assert record.open
        sessions = [session.event for session in record.sessions]
        words = words_in([record.open.started.text, *(text for each in sessions for text in each.commands)])
        names = {word.rstrip(".:") for word in words}.union(*(each.files for each in sessions))
        began = self._sites.began.get(self._story, record.open.at)
        return self._bench.ignored_among(written_since(began, self.cwd, names))

    def _deliver(self, ignored: list[Path], outside: list[Path]) -> None:
        run, project = self._run, self._run.project
        refused = [path for path in ignored if not deliver(self.cwd / path, project.root / path)]
        self._bench.share(copied := [path for path in ignored if path not in refused])
        if unrecorded := ", ".join(map(str, (outside + copied)[:10])):
            run.books.notice(_UNRECORDED.format(story=self._story, files=unrecorded), self._story)
        if refused:
            folder = project.folder(unused(project.backups / f"{stamp(run.clock.now())}-ignored"))
            saved = ", ".join(str(path) for path in refused if deliver(self.cwd / path, folder / path))
            run.books.notice(
                f"{self._story} wrote ignored files that you have too: {saved}. Yours were left alone, "
                f"and its versions are in {project.short(folder)}.",
                self._story,
            )

    def _merge_and_check(self, run_checks: RunChecks) -> Tried:
        if conflicts := self._bench.rebase().conflicts:
            return [], list(conflicts)
        checks = run_checks()
        if checks and (last := checks[-1]).source == "project" and not last.passed:
            checks = None if (judged := self._judged(last)) is None else [*checks[:-1], judged]
        if checks and (failed := checking.failure(checks)) and failed.exit_code in checking.UNRUNNABLE:
            self._run.books.notice(_LACKS_IGNORED.format(story=self._story), self._story)
        return None if checks is None else (checks, [])

    def _judged(self, failed: Checked) -> Checked | None:
        """A red project check is the story's fault if it is green on the very files that the work lands on."""
        run, story, base = self._run, self._story, self._bench.base
        if base != self._measured:
            with self._bench.without_work():
                ran = run.check(failed.command, self._task, story=story, cwd=self.cwd)
            if ran.stopped:
                return None
            self._measured = base
            # Files that hold its own earlier work are no excuse.
            if ran.passed or not (run.changes and run.changes.record(story).pairs):
                run.journal.append(CheckedBefore(failed.command, ran.passed), story)
        record = Record.of(run.journal, story)
        judged = replace(failed, counts=all(check.counts for check in checking.project_checks(run, record)))
        if judged != failed:
            run.journal.append(judged, story, record.open.id if record.open else None)
        return judged


def _passed(tried: Tried) -> bool:
    return tried is not None and not tried[1] and not checking.failure(tried[0])


class Sites:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._pool = Pool(run.changes, run.settings.worktree_copy) if run.changes else None
        self.isolated = run.settings.jobs > 1
        # Whatever writes to the user's files takes this first.
        self.landing = threading.Lock()
        # When each story first had a session in a worktree, by the clock that stamps files.
        self.began: dict[str, float] = {}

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
            yield InWorktree(self, run, bench, story, task)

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
            raise UserError(
                f"`worktree_setup` failed with exit {ran.exit_code}:\n{ran.output[-1000:].strip()}",
                fix="Mend that command in todo-loop.toml, or run without --jobs.",
                code=Exit.FAILED,
            )
