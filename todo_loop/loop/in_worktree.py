"""Working in a worktree, from which a story lands once it has passed on the merged files."""

import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from todo_loop.clock import stamp
from todo_loop.files import unused
from todo_loop.journal.events import Checked, CheckedBefore
from todo_loop.journal.record import Record
from todo_loop.loop.site import RunChecks, Tried
from todo_loop.runs import checking
from todo_loop.runs.live import Task
from todo_loop.runs.run import Run
from todo_loop.workspace.changes import Conflict
from todo_loop.workspace.landing import Landed
from todo_loop.workspace.outputs import deliver, words_in, written_since
from todo_loop.workspace.pool import Bench

_UNRECORDED = (
    "{story} also changed files that are ignored or outside the project's folder, "
    "which `diff`, `undo` and `--commit` leave out: {files}."
)
_LACKS_IGNORED = (
    "{story} was checked in a worktree, which lacks ignored files such as .venv and node_modules. "
    "If the check needs them, set `worktree_setup` or `worktree_copy`."
)


class InWorktree:
    def __init__(
        self, run: Run, bench: Bench, task: Task, landing: threading.Lock, began: dict[str, float]
    ) -> None:
        self.cwd, self.conflicts = bench.cwd, list(bench.conflicts)
        self._run, self._bench, self._story, self._task = run, bench, task.name, task
        self._landing, self._began = landing, began
        # The tree for which the journal says how the project's check stands without the story.
        self._measured = ""

    def tree(self) -> str | None:
        return self._bench.tree

    def base(self) -> str | None:
        return self._bench.base

    @contextmanager
    def without_work(self) -> Iterator[None]:
        with self._bench.without_work():
            yield
            self._bench.prepared()

    def begin(self) -> None:
        self._measured = self._bench.tree
        self._began.setdefault(self._story, time.time())

    def end(self) -> None:
        self._bench.keep()

    def prove(self, run_checks: RunChecks) -> Tried:
        """Check beside the other jobs first. Only if the user's files move meanwhile, check again in turn."""
        ignored = self._ignored_work()
        tried = self._merge_and_check(run_checks)
        if not _passed(tried):
            return tried
        with self._landing:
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
        began = self._began.get(self._story, record.open.at)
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
