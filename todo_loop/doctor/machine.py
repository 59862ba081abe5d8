"""Whether this machine has what a run needs."""

import os
import shlex
import shutil
from collections.abc import Iterator

from todo_loop.agents.session import agent_of
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.words import FINISHED
from todo_loop.books import setup
from todo_loop.books.books import Books
from todo_loop.doctor import programs
from todo_loop.doctor.findings import Finding
from todo_loop.errors import UserError
from todo_loop.guards.sandbox import find_srt
from todo_loop.notify import services
from todo_loop.project import Project
from todo_loop.reports import pdf
from todo_loop.settings import Settings, user_file

_AGENTS = {"claude": programs.claude, "codex": programs.codex}


def with_settings(settings: Settings, backlog: Backlog) -> Iterator[Finding]:
    models = {story.model for story in backlog.stories if story.state not in FINISHED}
    for agent in sorted(set(map(agent_of, models or ["default"]))):
        try:
            yield from _AGENTS[agent](settings)
        except UserError as error:
            yield Finding.of("agent", error)
    if settings.sandbox:
        try:
            yield Finding("sandbox", "ok", f"The sandbox for checks is installed: {find_srt(settings.srt)}")
        except UserError as error:
            yield Finding.of("sandbox", error)
    if not settings.no_report:
        yield _pdf(backlog.language)
    yield from _notifications(settings)


def git(books: Books) -> Iterator[Finding]:
    lost = "so there is no `diff`, `undo` or `--jobs`"
    if not shutil.which("git"):
        yield Finding("git", "warning", f"git was not found, {lost}.", "Install git.")
    elif not books.repository:
        yield Finding("git", "warning", f"The project is not in a git repository, {lost}.", "Run `git init`.")
    elif business := books.repository.unfinished_business():
        yield Finding("git", "problem", business, "Finish or abort it. `git status` says how.")
    elif books.repository.has_old_git():
        message = "This git is too old for `--jobs`, for some uses of `undo` and for some of the guards."
        yield Finding("git", "warning", message, "Upgrade git to 2.38 or later.")
    else:
        yield Finding("git", "ok", books.repository.git.run("version").text)


def hooks(project: Project) -> Iterator[Finding]:
    """Never mended: taking the run bit away is also how a hook is turned off."""
    for path in sorted(setup.files(project)):
        if path.suffix == ".sh" and not os.access(path, os.X_OK):
            name = project.short(path)
            yield Finding(
                "hooks",
                "problem",
                f"{name} has no run bit, so it is skipped.",
                f"chmod +x {shlex.quote(name)}",
            )


def _pdf(language: str) -> Finding:
    if problem := pdf.problem(language):
        return Finding("pdf", "warning", problem, "Until then, reports are HTML only.")
    return Finding("pdf", "ok", "Reports can be made as PDF.")


def _notifications(settings: Settings) -> Iterator[Finding]:
    problems = services.problems(settings.notify)
    for problem in problems:
        yield Finding(
            "notify", "problem", problem, f"Correct `notify` in {user_file()}, or TODO_LOOP_NOTIFY."
        )
    if settings.notify and not problems:
        yield Finding("notify", "ok", "The notification URLs are well formed. Nothing was sent.")
