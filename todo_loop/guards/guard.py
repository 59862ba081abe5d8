"""The guards of one run, and what a session or a check is given under them."""

import os
import secrets
import shutil
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from todo_loop import files
from todo_loop.guards import scripts
from todo_loop.guards.commands import Grant
from todo_loop.guards.repository import REPOSITORY_VARIABLES, Repository
from todo_loop.guards.sandbox import Sandbox, find_srt
from todo_loop.project import Project
from todo_loop.settings import SECRET, Settings, user_file, variable

# With any of these, an agent bills an account instead of the subscription.
PAID_ACCESS = frozenset(
    {
        "ANTHROPIC_API_KEY",
        "ANTHROPIC_AUTH_TOKEN",
        "CLAUDE_CODE_USE_BEDROCK",
        "CLAUDE_CODE_USE_FOUNDRY",
        "CLAUDE_CODE_USE_VERTEX",
        "CODEX_API_KEY",
    }
)
_OURS = frozenset(variable(name) for name in (*Settings.model_fields, *SECRET, "story"))
_WRITE_TO_GIT = frozenset({Grant.COMMIT, Grant.PUSH, Grant.TAG})
_RUNNABLE = 0o700


@dataclass(frozen=True)
class Guard:
    denied_commands: list[str]
    """Command prefixes, such as "git push"."""
    protected: list[Path]
    """What a session should not edit."""
    sandbox_read_only: list[Path]
    _environment: Mapping[str, str]
    _sandbox: Sandbox | None

    def environment(self, role: str, session: str, story: str | None) -> dict[str, str]:
        identity = {"TODO_LOOP_ROLE": role, "TODO_LOOP_SESSION": session}
        return {**self._environment, **identity, **({"TODO_LOOP_STORY": story} if story else {})}

    def confine(self, argv: Sequence[str], cwd: Path) -> list[str]:
        """Wrap a check in the sandbox, if that is on."""
        return self._sandbox.confine(argv, cwd, self.sandbox_read_only) if self._sandbox else list(argv)


class Guards:
    """Any thread may call `guard`. Nothing is written to the project before the first call."""

    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self._settings = settings
        self._repository = Repository.around(project.root)
        self._home = project.state / "guards"
        self._folder = self._home / f"{os.getpid()}-{secrets.token_hex(4)}"
        self._sandbox: Sandbox | None = None
        self._cleanup = ExitStack()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        srt = find_srt(self._settings.srt) if self._settings.sandbox else None
        if os.pathsep in str(self._folder):
            # PATH has no way to quote its separator.
            self._folder = self._temporary_folder()
        if srt:
            self._sandbox = Sandbox(srt, self._folder, self._temporary_folder())
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        for folder in self._home.glob("*-*"):
            owner = folder.name.partition("-")[0]
            if folder == self._folder or (owner.isdecimal() and not psutil.pid_exists(int(owner))):
                shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            self._home.rmdir()

    def guard(self, grants: frozenset[str] = frozenset()) -> Guard:
        """Put the guard's files in order, whatever the last session did to them."""
        folder = self._folder / "-".join(["guard", *(grant for grant in Grant if grant in grants)])
        with self._lock:
            self._project.folder(folder)
            _keep(folder / "bin", scripts.shims(self._repository, grants))
            _keep(folder / "hooks", scripts.git_hooks(self._repository, grants))
            _keep(folder / "git", {"config": scripts.git_config(folder / "hooks", grants)})
        project = self._project
        protected = [project.todo, project.settings_file, user_file(), project.state]
        git_dir = self._repository.git_dir
        shut = [git_dir] if git_dir.exists() and not grants & _WRITE_TO_GIT else []
        return Guard(
            scripts.refused_commands(grants),
            protected,
            protected + shut,
            self._environment(folder),
            self._sandbox,
        )

    def _environment(self, folder: Path) -> dict[str, str]:
        withheld = _OURS | REPOSITORY_VARIABLES | (set() if self._settings.billing == "api" else PAID_ACCESS)
        kept = {name: value for name, value in os.environ.items() if name not in withheld}
        return {
            **kept,
            **self._repository.including(folder / "git" / "config", kept),
            "PATH": os.pathsep.join([str(folder / "bin"), *os.get_exec_path()]),
            "TODO_LOOP_PROJECT": str(self._project.root),
        }

    def _temporary_folder(self) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="todo-loop-", ignore_cleanup_errors=True)
        return Path(self._cleanup.enter_context(folder)).resolve()


def _keep(folder: Path, texts: Mapping[str, str]) -> None:
    """Make a folder hold exactly these files. A sound one is left alone, as another job may be running it."""
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        elif path.is_symlink() or path.name not in texts:
            path.unlink()
    for name, text in texts.items():
        path, data = folder / name, os.fsencode(text)
        if not (os.access(path, os.R_OK | os.X_OK) and path.read_bytes() == data):
            files.replace(path, data, durable=False)
            path.chmod(_RUNNABLE)
