"""The guards of one run, and what a session or a check is given under them."""

import os
import secrets
import shutil
import tempfile
import threading
import zlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import psutil

from todo_loop import files
from todo_loop.guards import scripts
from todo_loop.guards.commands import Grant
from todo_loop.guards.imports import python_path
from todo_loop.guards.repository import (
    NETWORK_REMOTES,
    REPOSITORY_VARIABLES,
    Repository,
    including,
    repositories_of,
)
from todo_loop.guards.sandbox import Sandbox, find_srt
from todo_loop.project import Project
from todo_loop.settings import Settings, user_file, variable

CLAUDE_KEYS = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN")
CLAUDE_PROVIDERS = tuple(
    f"CLAUDE_CODE_USE_{name}"
    for name in (
        "ANTHROPIC_AWS",
        "ANTHROPIC_GOOGLE_CLOUD",
        "BEDROCK",
        "FOUNDRY",
        "GATEWAY",
        "MANTLE",
        "VERTEX",
    )
)
# With any of these, an agent bills an account instead of the subscription.
PAID_ACCESS = frozenset({*CLAUDE_KEYS, *CLAUDE_PROVIDERS, "CODEX_API_KEY", "OPENAI_API_KEY"})
_OURS = frozenset(variable(name) for name in (*Settings.model_fields, "story"))
_OUR_CREDENTIALS = (variable("notify"), variable("inbox"))
# Not a grant that a session can ask for: it comes with an approved text that names the project's set-up.
SET_UP = "set-up"
_WRITE_TO_GIT = frozenset({Grant.COMMIT, Grant.PUSH, Grant.TAG})
_RUNNABLE = 0o700


@dataclass(frozen=True)
class Guard:
    denied_commands: list[str]
    """Command prefixes, such as "git push"."""
    protected: list[Path]
    """What a session should not edit."""
    sandbox_read_only: list[Path]
    _cwd: Path
    _environment: Mapping[str, str]
    _sandbox: Sandbox | None

    def environment(self, role: str, session: str, story: str | None) -> dict[str, str]:
        identity = {"TODO_LOOP_ROLE": role, "TODO_LOOP_SESSION": session}
        return {**self._environment, **identity, **({"TODO_LOOP_STORY": story} if story else {})}

    def confine(self, argv: Sequence[str]) -> list[str]:
        """Wrap a check in the sandbox, if that is on."""
        return self._sandbox.confine(argv, self._cwd, self.sandbox_read_only) if self._sandbox else list(argv)


class Guards:
    """Any thread may call `guard`. Without the sandbox, nothing is written before the first call."""

    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self._settings = settings
        self._repositories = repositories_of(project.root)
        git_dir = self._repositories[0].git_dir
        # Where there is a repository to guard, a session that deletes the state folder must not be free of them.
        self._home = git_dir / "todo-loop-guards" if git_dir.is_dir() else project.state / "guards"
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
            try:
                self._sandbox.try_out(self.guard().environment("story", "trial", None))
            except BaseException:
                self.__exit__()
                raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()
        for folder in self._home.glob("*-*"):
            owner = folder.name.partition("-")[0]
            if folder == self._folder or (owner.isdecimal() and not psutil.pid_exists(int(owner))):
                shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            self._home.rmdir()

    def guard(self, grants: frozenset[str] = frozenset(), cwd: Path | None = None) -> Guard:
        """Put the guard's files in order, whatever the last session did to them.

        `cwd` is where the work is done: the project's folder, or its counterpart in a worktree.
        """
        project = self._project
        cwd = cwd.resolve() if cwd else project.root
        repositories = self._repositories_for(cwd)
        name = f"{zlib.crc32(repr(repositories).encode()):x}"
        folder = self._folder / "-".join([name, *(grant for grant in Grant if grant in grants)])
        with self._lock:
            project.folder(project.state)
            folder.mkdir(parents=True, exist_ok=True)
            configs = _write(folder, repositories, grants)
        environment = self._inherited()
        environment |= including(configs, environment) | python_path(project.root, cwd, environment)
        environment |= {
            "PATH": os.pathsep.join([str(folder / "bin"), *os.get_exec_path()]),
            "PWD": str(cwd),
            "TODO_LOOP_PROJECT": str(project.root),
        }
        protected = self._protected(cwd, grants)
        shut = (
            [] if grants & _WRITE_TO_GIT else [each.git_dir for each in repositories if each.git_dir.exists()]
        )
        read_only = protected + _apart(shut, cwd)
        return Guard(scripts.refused_commands(grants), protected, read_only, cwd, environment, self._sandbox)

    def _repositories_for(self, cwd: Path) -> list[Repository]:
        if cwd == self._project.root:
            return self._repositories
        there = Repository.around(cwd)
        covered = any(there.git_dir.is_relative_to(each.git_dir) for each in self._repositories)
        return self._repositories if covered else [*self._repositories, there]

    def _inherited(self) -> dict[str, str]:
        withheld = _OURS | REPOSITORY_VARIABLES | (set() if self._settings.billing == "api" else PAID_ACCESS)
        return {
            name: value
            for name, value in os.environ.items()
            if name not in withheld and not name.startswith(_OUR_CREDENTIALS)
        }

    def _protected(self, cwd: Path, grants: frozenset[str]) -> list[Path]:
        project = self._project
        if SET_UP in grants:
            return [project.todo, user_file(), project.journal_file]
        own = [project.todo, project.settings_file]
        return _apart([*own, *(cwd / path.name for path in own), user_file(), project.state], cwd)

    def _temporary_folder(self) -> Path:
        folder = tempfile.TemporaryDirectory(prefix="todo-loop-", ignore_cleanup_errors=True)
        return Path(self._cleanup.enter_context(folder)).resolve()


def _apart(paths: Sequence[Path], cwd: Path) -> list[Path]:
    """Leave out any folder that holds `cwd`: to protect it would forbid the work itself."""
    return [path for path in dict.fromkeys(paths) if not cwd.is_relative_to(path)]


def _write(
    folder: Path, repositories: Sequence[Repository], grants: frozenset[str]
) -> list[tuple[str, Path]]:
    """Return each git config file with the condition under which it applies."""
    _keep(folder / "bin", scripts.shims(repositories, grants))
    texts = {"network": scripts.push_config(grants)}
    configs = [(condition, folder / "git" / "network") for condition in NETWORK_REMOTES]
    for number, repository in enumerate(repositories):
        hooks, name = folder / f"hooks-{number}", f"config-{number}"
        _keep(hooks, scripts.git_hooks(repository, grants))
        texts[name] = scripts.git_config(hooks, grants)
        configs += [(condition, folder / "git" / name) for condition in repository.conditions]
    _keep(folder / "git", texts)
    return configs


def _keep(folder: Path, texts: Mapping[str, str]) -> None:
    """Make a folder hold exactly these files. A sound one is left alone, as another job may be running it."""
    folder.mkdir(exist_ok=True)
    for path in folder.iterdir():
        if path.is_dir() or path.is_symlink() or path.name not in texts:
            files.remove(path)
    for name, text in texts.items():
        path, data = folder / name, os.fsencode(text)
        if not (os.access(path, os.R_OK | os.X_OK) and path.read_bytes() == data):
            files.replace(path, data, durable=False)
            path.chmod(_RUNNABLE)
