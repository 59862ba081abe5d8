"""How the project's check stands before a story, which decides whether it counts afterwards."""

import threading

from todo_loop.backlog.story import Story
from todo_loop.journal import events
from todo_loop.journal.record import Record
from todo_loop.loop.site import Site
from todo_loop.masking import one_line
from todo_loop.runs.live import Task
from todo_loop.runs.run import Run
from todo_loop.workspace.checks import CheckRun

_TREES_REMEMBERED = 20


class ProjectCheck:
    def __init__(self, run: Run) -> None:
        self._run = run
        # Whether the project's check passed, on the latest trees that it was run on.
        self._check_on: dict[str, bool] = {}
        self._was_red = False
        self._measuring = threading.Lock()

    def measure(self, story: Story, record: Record, site: Site, task: Task) -> bool:
        """Record how the project's check stands without this story's work. Return False if cut short."""
        run, command = self._run, self._run.settings.check
        known = record.check_before and record.check_before.command == command
        if not command.strip() or (known and (not run.changes or run.changes.files(story.id))):
            return True
        with self._measuring:
            tree = site.base()
            if tree is None or (passed := self._check_on.get(tree)) is None:
                with site.without_work():
                    ran = run.check(command, task, story=story.id, cwd=site.cwd)
                if ran.stopped:
                    return False
                self.remember(tree, passed := ran.passed)
                if not passed and not self._was_red:
                    run.books.notice(
                        _red_before(story, ran, in_worktree=site.cwd != run.project.root), story.id
                    )
                self._was_red = not passed
        run.journal.append(events.CheckedBefore(command, passed), story.id)
        return True

    def remember(self, tree: str | None, passed: bool) -> None:
        if tree:
            self._check_on = dict(list(self._check_on.items())[-_TREES_REMEMBERED:]) | {tree: passed}


def _red_before(story: Story, ran: CheckRun, *, in_worktree: bool) -> str:
    how = "runs out of time" if ran.timed_out else "cannot be run" if ran.unrunnable else "fails"
    hint = " A worktree lacks ignored files, so it may need `worktree_setup`." if in_worktree else ""
    said = one_line(ran.output.strip().rpartition("\n")[2])
    cause = f"The project's `check` {how} before {story.id}, so it proves nothing until it is mended."
    return f"{cause}{hint} {said}".strip()
