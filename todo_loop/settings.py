"""Settings: a flag, then TODO_LOOP_<NAME>, then the project's file, then the user's, then the default."""

import os
import re
import sys
import tomllib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import date, time
from pathlib import Path
from typing import Annotated, Any, Literal
from unicodedata import normalize

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, field_validator

from todo_loop.errors import UserError, nearest
from todo_loop.files import read_text
from todo_loop.project import Project

Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Count = Annotated[int, Field(gt=0)]
API_BUDGET = 20.0
# As good as no limit, and still within what a system call can wait for and a date can hold.
_MOST_SECONDS, _MOST_DAYS = 14 * 86_400, 36_500
Seconds = Annotated[Positive, AfterValidator(lambda seconds: min(seconds, _MOST_SECONDS))]
Days = Annotated[Positive, AfterValidator(lambda days: min(days, _MOST_DAYS))]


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

    limit_sec: Seconds = 3600
    """The time limit of one story session."""
    startup_sec: Seconds = 120
    """How long an agent may take to print its first event."""
    silence_sec: Seconds = 900
    """How long a session may print nothing."""
    check_limit_sec: Seconds = 1800
    """The time limit of one check."""
    hook_limit_sec: Seconds = 600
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
    keep_days: Days = 30
    """Logs, backups and the snapshots of finished stories are removed after this many days."""

    lens: str = ""
    """What a refill looks through: a bundled name, a path, a URL or a sentence."""
    no_refill: bool = False
    """Never refill during a run."""
    refill_only: bool = False
    """Refill, even with work waiting, and run no story."""
    refill_model: str = "default"
    """The model for `refill` and `plan`."""
    refill_limit_sec: Seconds = 2700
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
    """Whether a mismatch only leaves a note, or sends the story back once."""
    grader: Literal["codex", "claude"] = "codex"
    """The agent that grades. Where codex is not installed, Claude does."""
    grade_model: str = ""
    """The Claude model that grades. By default sonnet for the work of opus, and otherwise opus."""
    grade_claude: str = ""
    """The Claude Code program for grading, if it differs from `claude`."""
    grade_codex: str = ""
    """The codex program for grading, if it differs from `codex`."""
    grade_limit_sec: Seconds = 1500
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
    grade_wait_sec: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 7200
    """How long a batch waits for a run to end."""
    grade_no_wait: bool = False
    """Start a batch even while a run is going."""

    @field_validator("limit_patterns")
    @classmethod
    def _compiles(cls, patterns: list[str]) -> list[str]:
        for pattern in patterns:
            try:
                re.compile(pattern)
            except (re.error, OverflowError) as error:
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
OFF = frozenset({"0", "false", "f", "no", "n", "off", "none", "disabled"})
# What 0 means for a setting that is not off by default.
_WHEN_OFF = {name: _MOST_SECONDS for name in Settings.model_fields if name.endswith("_sec")} | {
    "grade_wait_sec": 0,
    "keep_days": _MOST_DAYS,
    "resplit_at": sys.maxsize,
    "jobs": 1,
}
_LIMIT_MB = 1
# TOML 1.1 allows a time without seconds, and `tomllib` does not yet.
_BARE_TIME = re.compile(r"(?mi)^([ \t]*(?:until|end)[ \t]*=[ \t]*)(\d\d?:\d\d)(?=[ \t]*(?:#|$))")
# What TOML makes of "\bword" and "C:\tools".
_MEANT_AS_BACKSLASH = re.compile(r"[\0\b\f\r]|\b[A-Z]:[\t\n]\w")
_BACKSLASH = "Put text that has a backslash in single quotes: check = 'tools\\test.bat'"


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
    """The file's values under the names of `Settings`, in whichever case and table they were written."""
    text = _BARE_TIME.sub(r'\1"\2"', read_text(path, _LIMIT_MB).replace("\xa0", " "))
    try:
        table = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        cause = error if isinstance(error, tomllib.TOMLDecodeError) else "a value is too large or too deep"
        raise UserError(
            f"{path} is not valid TOML: {cause}.",
            fix='Write one setting a line, with text in straight quotes: check = "make test"'
            + (f"\n{_BACKSLASH}" if "\\" in text else ""),
        ) from None
    values: dict[str, Any] = {}
    for name, value in _entries(table):
        if name in values:
            raise UserError(f"{path} sets `{name}` twice.", fix="Remove one of the two.")
        if any(_MEANT_AS_BACKSLASH.search(str(each)) for each in (value if type(value) is list else [value])):
            raise UserError(f"{path}: a backslash in `{name}` was read as an escape.", fix=_BACKSLASH)
        values[name] = value.isoformat() if isinstance(value, date | time) else value
    return values


def _entries(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        name = key.lower().replace("-", "_")
        if name in ("tool", "todo_loop") and isinstance(value, dict):
            yield from _entries(value)
        else:
            yield name, value


def combine(files: SettingsFiles, flags: Mapping[str, object]) -> Settings:
    """Lay the sources over one another. A flag that was not given is None."""
    for name in sorted(USER_ONLY & files.project.keys()):
        raise UserError(
            f"todo-loop.toml cannot set `{name}`, because that file gets committed and cloned.",
            fix=f"Move it to {user_file()}, or set {variable(name)}.",
        )
    given = {name: value for name, value in flags.items() if value is not None}
    user = _validated(_as_meant(files.user), f"{user_file()}: `{{name}}`")
    project = _validated(_as_meant(files.project), "todo-loop.toml: `{name}`")
    if user.get("sandbox"):
        project.pop("sandbox", None)
    environment = _validated(_as_meant(_environment()), "{variable}")
    if (user | environment).get("billing") == "api" and project.get("budget"):
        project["budget"] = min(project["budget"], user.get("budget") or API_BUDGET)
    values = user | project | environment | _validated(given, "--{name}")
    settings = Settings(**values)
    for name in ("budget", "story_budget") if settings.billing == "api" or settings.overage else ():
        if name in values and not values[name]:
            raise UserError(
                f"`{name}` is 0, which could mean either no spending or no limit, and sessions cost money.",
                fix="Give it an amount in USD, or remove it.",
            )
    return settings


def _environment() -> dict[str, object]:
    values: dict[str, object] = {}
    for name, field in Settings.model_fields.items():
        if text := os.environ.get(variable(name), "").strip():
            if field.annotation is bool and name not in USER_ONLY:
                values[name] = _word(text) not in OFF
            elif isinstance(field.default, list) and text != "0":
                values[name] = [part.strip() for part in re.split(r"\n|,(?![^{]*})", text) if part.strip()]
            else:
                values[name] = text
    return values


def _word(text: str) -> str:
    return normalize("NFKC", text).strip().lower()


def _as_meant(values: Mapping[str, object]) -> dict[str, object]:
    """A file's or the environment's values, without what is only a matter of typing."""
    return {
        name: _meant(name, value) if name in Settings.model_fields else value
        for name, value in values.items()
    }


def _meant(name: str, value: object) -> object:
    field = Settings.model_fields[name]
    if value in (0, "0", "０") and (name in _WHEN_OFF or not field.default):
        return _WHEN_OFF.get(name, field.default)
    if isinstance(value, str) and isinstance(field.default, list):
        return [value] if value.strip() else []
    if isinstance(value, str) and field.annotation is not str:
        return _word(value)
    # As a number, `true` would pass for 1.
    return "true" if value is True and field.annotation not in (bool, str) else value


def _validated(values: Mapping[str, object], source: str) -> dict[str, Any]:
    """Check one source by itself, so that a mistake is reported where it was made."""
    try:
        return Settings.model_validate(values).model_dump(exclude_unset=True)
    except ValidationError as error:
        causes, fixes = [], []
        for problem in error.errors():
            name = str(problem["loc"][0])
            where = source.replace("{name}", name).replace("{variable}", variable(name))
            if problem["type"] == "extra_forbidden" and isinstance(problem["input"], dict):
                causes.append(f"{where} is a table, and the settings have none.")
                fixes.append(f"Remove the line [{name}], and keep the settings under it.")
            elif problem["type"] == "extra_forbidden":
                close = nearest(name.removeprefix("todo_loop_")[:100], Settings.model_fields)
                causes.append(f"{where} is not a setting.")
                fixes.append(f"Change `{name}` to `{close}`." if close else f"Remove `{name}`.")
            else:
                shown = "that value" if name in SECRET else repr(problem["input"])[:100]
                causes.append(f"{where} cannot be {shown}: {problem['msg'].removeprefix('Value error, ')}.")
                fixes.append(f"Correct `{name}`. {Settings.model_fields[name].description}")
        raise UserError("\n".join(causes), fix="\n".join(fixes)) from None
