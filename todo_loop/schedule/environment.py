"""A job's variables. A scheduler reads no shell profile, so they are all that the job has."""

import getpass
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from todo_loop.agents.programs import CLAUDE, CODEX
from todo_loop.errors import UserError
from todo_loop.project import Project
from todo_loop.settings import Settings, SettingsFiles, combine, variable

# These say where things are, and hold no credential.
_CARRIED = (
    "LANG",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_STATE_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "PYTHONPATH",
)
_USUAL_FOLDERS = ("~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin")
_MATTERS = re.compile(r"TODO_LOOP_.*|ANTHROPIC_.*|CLAUDE_CODE_OAUTH_TOKEN|(?i:https?_proxy)|TZ")


def read_extras(pairs: Sequence[str]) -> dict[str, str]:
    extras = {}
    for number, pair in enumerate(pairs, 1):
        # The pair is not quoted back, as it may be a credential.
        if not (match := re.fullmatch(r"([A-Za-z_][A-Za-z0-9_]*)=(.*)", pair, re.DOTALL)):
            raise UserError(
                f"--env number {number} is not NAME=VALUE.", fix="Write it like --env TODO_LOOP_JOBS=2."
            )
        extras[match[1]] = match[2]
    return extras


def for_job(project: Project, settings: Settings, extras: Mapping[str, str]) -> dict[str, str]:
    folders = [*os.get_exec_path(), *map(os.path.expanduser, _USUAL_FOLDERS)]
    path = dict.fromkeys(folder for folder in folders if Path(folder).is_absolute())
    # On macOS, Claude Code finds its sign-in in the keychain by USER.
    environment = {"PATH": os.pathsep.join(path), "HOME": str(Path.home()), "USER": getpass.getuser()}
    environment |= {name: value for name in _CARRIED if (value := os.environ.get(name))}
    if os.environ.get(variable("state")):
        environment[variable("state")] = str(project.state)
    for program, name in ((CLAUDE, settings.claude), (CODEX, settings.codex)):
        try:
            environment[program.variable] = program.find(name)
        except UserError:
            # Another program on the job's PATH must not stand in for the one that the user named.
            environment[program.variable] = name
    return environment | dict(extras)


def settings_under(environment: Mapping[str, str], project: Project, flags: Mapping[str, object]) -> Settings:
    """The settings as the job will find them. A mistake in them is raised now, and not at night."""
    with only(environment):
        return combine(SettingsFiles.read(project), flags)


def warnings(environment: Mapping[str, str], settings: Settings) -> Iterator[str]:
    if not shutil.which(settings.claude, path=environment["PATH"]):
        yield f"The job will not find Claude Code. {CLAUDE.install} Then run this command again."
    if lost := sorted(name for name in os.environ if _MATTERS.fullmatch(name) and name not in environment):
        yield (
            f"The job will not have these variables of your shell: {', '.join(lost)}. "
            "Put a setting in a settings file, or pass a variable with --env."
        )


@contextmanager
def only(environment: Mapping[str, str]) -> Iterator[None]:
    """Give this process these variables and no others, for a while."""
    outer = dict(os.environ)
    os.environ.clear()
    os.environ.update(environment)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(outer)
