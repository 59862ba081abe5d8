"""Writing a job's files. Registering it is left to the user."""

import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from todo_loop.backlog.file import TodoFile
from todo_loop.errors import UserError
from todo_loop.project import Project
from todo_loop.runs.window import Window
from todo_loop.schedule import environment, formats, labels, records
from todo_loop.schedule.job import HEARTBEAT_MINUTES, Format, Job, Timing, own_command
from todo_loop.settings import Settings, SettingsFiles, combine, variable

_PROTECTED = ("Desktop", "Documents", "Downloads", "Library/Mobile Documents", "Library/CloudStorage")


@dataclass(frozen=True)
class Order:
    """What the user asked for."""

    timing: Timing
    format: Format | None
    until: str | None
    refill_only: bool
    variables: Sequence[str]
    label: str | None
    chat: bool = False

    @property
    def arguments(self) -> list[str]:
        until = ["--until", self.until] if self.until else []
        return [*self.timing.arguments, *until, *(["--chat"] if self.chat else [])]

    @property
    def suffix(self) -> str:
        if self.timing.minutes:
            return ".chat" if self.chat else ".heartbeat"
        return ".refill" if self.refill_only else ""


@dataclass(frozen=True)
class Written:
    label: str
    format: Format
    does: str
    files: list[str]
    register: list[str]
    remove: list[str]
    output: str
    warnings: list[str]


def write(project: Project, order: Order, now: datetime) -> Written:
    TodoFile(project).read()
    if order.chat and (order.timing.times or order.until or order.refill_only or order.label):
        raise UserError(
            "--chat makes the project's one check-in job, which has no times of day, window or label.",
            fix="Give only --every with it. `todo-loop chat set` changes when check-ins are sent.",
        )
    extras = environment.read_extras(order.variables)
    extras |= {variable("refill_only"): "1"} if order.refill_only else {}
    variables = environment.for_job(project, combine(SettingsFiles.read(project), {}), extras)
    settings = environment.settings_under(variables, project, {"until": order.until})
    if order.timing.minutes and not order.chat and (order.until or settings.refill_only):
        raise UserError(
            "--every makes a heartbeat, which has no window and never refills.",
            fix="Drop --until and --refill-only, or give times of day instead of --every.",
        )
    Window.of(settings, now, count=None, everything=False)
    argv = own_command("-C", str(project.root), "schedule", *order.arguments)
    _require_one_line({"The project's path or --until": " ".join(argv), **variables})
    label, format = labels.choose(project.root, order.suffix, order.label), order.format or _native_format()
    job = Job(label, format, order.timing, [*argv, "--fire", label], variables, now.timestamp())
    rendered = formats.render(job, project)
    for path, data in rendered.files.items():
        records.write_private(project, path, data)
    records.save_job(project, job)
    return Written(
        label,
        format,
        _describe(order, settings),
        files=list(map(str, rendered.files)),
        register=rendered.register,
        remove=[*rendered.remove, shlex.join(["rm", str(records.job_file(project, label))])],
        output=formats.output(job, project),
        warnings=[*environment.warnings(variables, settings), *_warnings(project, format)],
    )


def _native_format() -> Format:
    if sys.platform == "darwin":
        return "launchd"
    # The test of sd_booted(3). A container or WSL may have the programs without running them.
    return "systemd" if Path("/run/systemd/system").is_dir() else "cron"


def _require_one_line(texts: dict[str, str]) -> None:
    for name, text in texts.items():
        if re.search("[\x00-\x1f\x7f\ud800-\udfff]", text):
            raise UserError(
                f"{name} holds a line break or another character that a scheduler's file cannot.",
                fix="Take that character out.",
            )


def _describe(order: Order, settings: Settings) -> str:
    if order.chat:
        work = "reads the inbox and sends a check-in if one is due"
    elif order.timing.minutes:
        work = f"works on one ready story for at most {HEARTBEAT_MINUTES} minutes"
    elif settings.refill_only:
        work = "refills the backlog"
    elif settings.until:
        work = f"works until {settings.until}"
    else:
        work = f"works on {settings.count} stories" if (settings.count or 1) > 1 else "works on one story"
    return f"{work}, {order.timing}"


def _warnings(project: Project, format: Format) -> Iterator[str]:
    if format == "launchd" or sys.platform == "darwin":
        protected = [Path("/Volumes"), *(Path.home().resolve() / name for name in _PROTECTED)]
        for folder in protected:
            if any(path.is_relative_to(folder) for path in (project.root, project.state, Path(sys.prefix))):
                yield (
                    f"macOS protects {folder}: a scheduled job there fails, or waits for a click. "
                    f"Move the project elsewhere, or give Full Disk Access to {Path(sys.executable).resolve()}."
                )
    if "archive-v0" in Path(sys.prefix).parts:
        yield "This todo-loop lives in uv's cache, which gets cleaned. Use `uv tool install`, and schedule again."
