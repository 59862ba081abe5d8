"""`run --commit`, and the `push` setting."""

import os

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, Story
from todo_loop.journal.events import Committed
from todo_loop.masking import masked, one_line
from todo_loop.processes.capture import Capture
from todo_loop.processes.children import Command
from todo_loop.processes.shell import run_script
from todo_loop.runs.run import Run
from todo_loop.workspace import commits
from todo_loop.workspace.changes import Changes
from todo_loop.workspace.git import Git, GitError, Repository

_MOST_PATHS = 500


def commit(run: Run, story: Story, *, checked: bool) -> None:
    if not run.changes or not run.changes.record(story.id).pairs:
        return
    made: commits.Committed | commits.NotCommitted = commits.NotCommitted("No check proved it.")
    if checked and (needed := _uncommitted_dependency(run.changes, run.books.read(), story)):
        made = commits.NotCommitted(f"It builds on {needed}, which is not committed.")
    elif checked:
        message = f"{one_line(story.title)}\n\n{masked(story.value(Field.SCOPE))}".strip()
        try:
            made = commits.commit(run.changes, story.id, f"{message}\n\nStory: {story.id}\n")
        except GitError as error:
            made = commits.NotCommitted(f"{error.cause} {error.fix}")
    if isinstance(made, commits.NotCommitted):
        run.books.notice(f"{story.id} was not committed. {made.reason}", story.id)
        return
    problem = _push(run, run.changes.snapshots.repository, made.sha) if run.settings.push else None
    pushed = run.settings.push and problem is None
    run.journal.append(Committed(made.sha, pushed), story.id)
    run.books.say(f"{story.id} committed{' and pushed' if pushed else ''} as {made.sha[:10]}")
    if problem:
        run.books.notice(f"{story.id} was not pushed. {problem}", story.id)


def _uncommitted_dependency(changes: Changes, backlog: Backlog, story: Story) -> str | None:
    git = Git(changes.snapshots.project.root).using(GIT_LITERAL_PATHSPECS="1")
    for needed in backlog.dependencies(story) if backlog.get(story.id) else ():
        paths = (
            [str(change.path) for change in changes.files(needed.id)]
            if changes.record(needed.id).uncommitted
            else []
        )
        # The user may have committed it by hand since.
        if paths and git.run("status", "--porcelain", "--", *paths[:_MOST_PATHS]).output:
            return needed.id
    return None


def _push(run: Run, repository: Repository, sha: str) -> str | None:
    argv = commits.push_command(repository, sha)
    if isinstance(argv, commits.NotPushed):
        return argv.reason
    output = Capture(2000)
    ran = run_script(
        run.children,
        Command(argv, repository.top, {**os.environ, "GIT_TERMINAL_PROMPT": "0"}),
        run.clock,
        limit_sec=run.settings.hook_limit_sec,
        on_stdout=output.add,
        on_stderr=output.add,
        should_stop=lambda: bool(run.stopping.reason),
    )
    return None if ran.exit_code == 0 else one_line(output.text(), 400) or "git gave no answer."
