"""Settings: a flag, then TODO_LOOP_<NAME>, then the project's file, then the user's, then the default."""

import os
import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from todo_loop.errors import UserError, nearest
from todo_loop.files import read_text
from todo_loop.project import Project

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(gt=0)]
API_BUDGET = 20.0


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    check: str = ""
    """A command that must pass after every story, such as the project's tests."""
    until: str = ""
    """Start no session after this time."""
    end: str = ""
    """Cut sessions off at this time. By default an hour after `until`."""
    count: Count | None = None
    """Stop after this many stories."""
    dry: bool = False
    """Show what a run would do, and write nothing."""
    jobs: Count = 1
    """How many stories to work on at once, each in a worktree of its own."""
    worktree_setup: str = ""
    """A command that makes a new worktree usable, such as `npm ci`."""
    worktree_copy: list[str] = []
    """Ignored files to copy into each worktree, such as `.env`."""

    limit_sec: Positive = 3600
    """The time limit of one story session."""
    startup_sec: Positive = 120
    """How long an agent may take to print its first event."""
    silence_sec: Positive = 900
    """How long a session may print nothing."""
    check_limit_sec: Positive = 1800
    """The time limit of one check."""
    hook_limit_sec: Positive = 600
    """The time limit of one hook."""
    resplit_at: Count = 2
    """After this many interruptions, a fresh session is told to split the story."""
    max_resume: Count = 4
    """After this many interruptions, the story is blocked."""

    claude: str = "claude"
    """The Claude Code program."""
    codex: str = "codex"
    """The codex program."""
    fallback_model: str = ""
    """The model to use while a story's own model is at its limit."""
    tools: list[str] = []
    """More tools for sessions, by their Claude Code names."""
    mcp_config: str = ""
    """A file of MCP servers for sessions. Without it they get none."""
    limit_patterns: list[str] = []
    """More regular expressions that mark a failed session's message as a usage limit."""

    billing: Literal["subscription", "api"] = "subscription"
    """Who pays. Only `api` lets sessions see an API key."""
    overage: bool = False
    """Go on when the subscription has passed into paid overage."""
    budget: Positive | None = None
    """The most that a run may spend, in USD. With `api` billing: 20 by default, and also for any 24 hours,
    and a project can only lower it."""
    story_budget: Positive | None = None
    """The most that one story may spend over all its sessions, in USD."""
    reserve: Annotated[float, Field(ge=0, lt=100)] = 0
    """The percentage of the weekly quota to leave unused."""

    sandbox: bool = False
    """Run sessions and checks in a sandbox. A project can turn this on, and cannot turn yours off."""
    srt: str = "srt"
    """The sandbox-runtime program, which confines checks."""
    commit: bool = False
    """Make one commit for each checked story."""
    push: bool = False
    """Push those commits."""
    keep_days: Positive = 30
    """Logs, backups and the snapshots of finished stories are removed after this many days."""

    lens: str = ""
    """What a refill looks through: a bundled name, a path, a URL or a sentence."""
    no_refill: bool = False
    """Never refill during a run."""
    refill_only: bool = False
    """Refill, even with work waiting, and run no story."""
    refill_model: str = "default"
    """The model for `refill` and `plan`."""
    refill_limit_sec: Positive = 2700
    """The time limit of one refill or plan session."""
    refill_max: Count = 30
    """The most stories that refills may add in one run."""
    ledger: bool = False
    """Keep the ledger, even without `collect.sh` or a ledger folder."""

    no_report: bool = False
    """End a run without a report."""
    no_notify: bool = False
    """Send nothing, by any hook or URL."""
    notify: list[str] = []
    """Where to send notifications, as Apprise URLs."""
    inbox: str = ""
    """A private ntfy topic from which to take replies and commands, as an Apprise URL."""

    grade: bool = False
    """Have a second model grade each story that a run finishes."""
    on_mismatch: Literal["note", "reopen"] = "note"
    """Whether a failed grade only leaves a note, or sends the story back once."""
    grader: Literal["codex", "claude"] = "codex"
    """The agent that grades. Where codex is not installed, Claude does."""
    grade_model: str = ""
    """The Claude model that grades. By default sonnet for the work of opus, and otherwise opus."""
    grade_claude: str = ""
    """The Claude Code program for grading, if it differs from `claude`."""
    grade_codex: str = ""
    """The codex program for grading, if it differs from `codex`."""
    grade_limit_sec: Positive = 1500
    """The time limit of one grading session."""
    grade_tag: str = ""
    """A word to put in the names of audit files."""
    grade_todo: str = ""
    """A copy of TODO.md to grade from."""
    grade_dry: bool = False
    """Show what would be graded, and by whom, and run nothing."""
    grade_since: str = ""
    """A batch covers only what was finished after this time."""
    grade_max: Annotated[int, Field(ge=0)] = 0
    """The most stories that one batch grades. 0 is no limit."""
    grade_wait_sec: Positive = 7200
    """How long a batch waits for a run to end."""
    grade_no_wait: bool = False
    """Start a batch even while a run is going."""

    @field_validator("limit_patterns")
    @classmethod
    def _compiles(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            try:
                re.compile(pattern)
            except re.error as error:
                raise ValueError(f"{pattern!r} is not a regular expression ({error})") from None
        return patterns

    @property
    def run_budget(self) -> float | None:
        return self.budget or (API_BUDGET if self.billing == "api" else None)


# The project's file gets committed and cloned, so it may not spend, publish or name a program.
_PROGRAMS = ("claude", "codex", "grade_claude", "grade_codex", "srt", "mcp_config")
USER_ONLY = frozenset({"billing", "overage", "push", "notify", "inbox", *_PROGRAMS})
# These hold credentials, so they are never copied or shown.
SECRET = frozenset({"notify", "inbox"})
OFF = frozenset({"0", "false", "no", "off"})


@dataclass(frozen=True)
class SettingsFiles:
    """The values in the two files, not yet validated."""

    user: Mapping[str, Any]
    project: Mapping[str, Any]

    @classmethod
    def read(cls, project: Project) -> "SettingsFiles":
        return cls(read_file(user_file()), read_file(project.settings_file))


def user_file() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "todo-loop" / "config.toml"


def user_state() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state") / "todo-loop"


def private_places() -> list[Path]:
    """Where the user's notification URLs and the key behind the inbox's codes are."""
    return [user_file(), user_state() / "inbox"]


def variable(name: str) -> str:
    return f"TODO_LOOP_{name.upper()}"


def read_file(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise UserError(
            f"{path} is not valid TOML: {error}.",
            fix='Write one setting a line, with text in straight quotes: check = "make test"',
        ) from None


def combine(files: SettingsFiles, flags: Mapping[str, object]) -> Settings:
    """Lay the sources over one another. A flag that was not given is None."""
    for name in sorted(USER_ONLY & files.project.keys()):
        raise UserError(
            f"todo-loop.toml cannot set `{name}`, because that file gets committed and cloned.",
            fix=f"Move it to {user_file()}, or set {variable(name)}.",
        )
    given = {name: value for name, value in flags.items() if value is not None}
    user = _validated(files.user, f"{user_file()}: `{{name}}`")
    project = _validated(files.project, "todo-loop.toml: `{name}`")
    if user.get("sandbox"):
        project.pop("sandbox", None)
    environment = _validated(_environment(), "{variable}")
    if (user | environment).get("billing") == "api" and project.get("budget"):
        project["budget"] = min(project["budget"], user.get("budget") or API_BUDGET)
    return Settings(**user | project | environment | _validated(given, "--{name}"))


def _environment() -> dict[str, object]:
    values: dict[str, object] = {}
    for name, field in Settings.model_fields.items():
        if text := os.environ.get(variable(name), "").strip():
            if field.annotation is bool:
                values[name] = text.lower() not in OFF
            elif get_origin(field.annotation) is list:
                values[name] = [part.strip() for part in re.split(r"\n|,(?![^{]*})", text) if part.strip()]
            else:
                values[name] = text
    return values


def _validated(values: Mapping[str, object], source: str) -> dict[str, Any]:
    """Check one source by itself, so that a mistake is reported where it was made."""
    try:
        return Settings.model_validate(values).model_dump(exclude_unset=True)
    except ValidationError as error:
        causes, fixes = [], []
        for problem in error.errors():
            name = str(problem["loc"][0])
            where = source.replace("{name}", name).replace("{variable}", variable(name))
            if problem["type"] == "extra_forbidden":
                close = nearest(name.lower(), Settings.model_fields)
                causes.append(f"{where} is not a setting.")
                fixes.append(f"Change `{name}` to `{close}`." if close else f"Remove `{name}`.")
            else:
                shown = "that value" if name in SECRET else repr(problem["input"])
                causes.append(f"{where} cannot be {shown}: {problem['msg'].removeprefix('Value error, ')}.")
                fixes.append(f"Correct `{name}`. {Settings.model_fields[name].description}")
        raise UserError("\n".join(causes), fix="\n".join(fixes)) from None
