"""A job as each scheduler wants it: the files, and the commands that register and remove it."""

import plistlib
import shlex
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from todo_loop.errors import Exit, UserError
from todo_loop.project import Project
from todo_loop.schedule.job import Job

# Debian's cron refuses a longer command.
_LONGEST_CRON_COMMAND = 990


@dataclass(frozen=True)
class Rendered:
    """A scheduler is given copies. Sessions can write in the state folder, so it must read nothing there."""

    files: dict[Path, bytes]
    register: list[str]
    remove: list[str]


def render(job: Job, project: Project) -> Rendered:
    return {"launchd": _launchd, "systemd": _systemd, "cron": _cron}[job.format](job, project)


def output(job: Job, project: Project) -> str:
    """Where to read what the job printed."""
    if job.format == "systemd":
        return f"`journalctl --user -u {job.label}.service`"
    return project.short(_path(job, project, "out"))


def _path(job: Job, project: Project, suffix: str) -> Path:
    return project.state / job.format / f"{job.label}.{suffix}"


def _launchd(job: Job, project: Project) -> Rendered:
    path, log = _path(job, project, "plist"), str(_path(job, project, "out"))
    calendar = [{"Hour": at.hour, "Minute": at.minute} for at in job.timing.clock_times]
    plist = {
        "Label": job.label,
        "ProgramArguments": job.argv,
        "WorkingDirectory": str(project.root),
        "EnvironmentVariables": job.environment,
        **({"StartCalendarInterval": calendar} if calendar else {"StartInterval": job.timing.minutes * 60}),
        "StandardOutPath": log,
        "StandardErrorPath": log,
    }
    installed, bootout = f"~/Library/LaunchAgents/{path.name}", f"launchctl bootout gui/$(id -u)/{job.label}"
    register = [
        "mkdir -p ~/Library/LaunchAgents",
        f"install -m 600 {quote(str(path))} {installed}",
        f"{bootout} 2>/dev/null",
        f"launchctl bootstrap gui/$(id -u) {installed}",
    ]
    return Rendered({path: plistlib.dumps(plist, sort_keys=False)}, register, [bootout, f"rm {installed}"])


def _systemd(job: Job, project: Project) -> Rendered:
    description = f"Description=todo-loop, {job.timing} ({job.label})"
    # The colon turns off the expansion of variables.
    command = " ".join(map(_unit_word, [f":{job.argv[0]}", *job.argv[1:]]))
    service = [
        *("[Unit]", description, "", "[Service]", "Type=exec"),
        # The last slash keeps a final space or backslash in the folder's name.
        f"WorkingDirectory={str(project.root).replace('%', '%%')}/",
        *(f"Environment={_unit_word(f'{name}={value}')}" for name, value in job.environment.items()),
        f"ExecStart={command}",
        # The run gets the signal, and ends its own sessions in order.
        "KillMode=mixed",
        f"SuccessExitStatus={Exit.FAILED} {Exit.TRY_LATER}",
    ]
    due = [f"OnCalendar=*-*-* {at}:00" for at in job.timing.times]
    beats = [f"{key}={job.timing.minutes}min" for key in ("OnActiveSec", "OnUnitActiveSec")]
    timer = ["[Unit]", description, "", "[Timer]", *(due or beats), "AccuracySec=1s"]
    timer += ["", "[Install]", "WantedBy=timers.target"]
    units = {_path(job, project, "service"): service, _path(job, project, "timer"): timer}
    folder, reload = "~/.config/systemd/user", "systemctl --user daemon-reload"
    register = [
        f"mkdir -p {folder}",
        f"install -m 600 {shlex.join(map(str, units))} {folder}/",
        reload,
        f"systemctl --user enable --now {job.label}.timer",
        "loginctl enable-linger",
    ]
    installed = " ".join(f"{folder}/{path.name}" for path in units)
    remove = [f"systemctl --user disable --now {job.label}.timer", f"rm {installed}", reload]
    return Rendered({path: _text(lines) for path, lines in units.items()}, register, remove)


def _unit_word(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("%", "%%") + '"'


def _cron(job: Job, project: Project) -> Rendered:
    variables = " ".join(f"{name}={quote(value)}" for name, value in job.environment.items())
    log, path = quote(str(_path(job, project, "out"))), _path(job, project, "cron")
    # To cron, a bare percent sign ends the command.
    command = f"{variables} {shlex.join(job.argv)} >>{log} 2>&1 #{job.label}#".replace("%", "\\%")
    if len(command.encode()) > _LONGEST_CRON_COMMAND:
        raise UserError(
            f"The job's command is longer than the {_LONGEST_CRON_COMMAND} bytes that cron takes.",
            fix="Give a shorter PATH with --env PATH=…, or use another --format.",
        )
    moments = [f"{at.minute} {at.hour}" for at in job.timing.clock_times] or [_cron_beat(job.timing.minutes)]
    others = f"crontab -l 2>/dev/null | grep -vF '#{job.label}#'"
    return Rendered(
        {path: _text([f"{moment} * * * {command}" for moment in moments])},
        [f"{{ {others}; cat {quote(str(path))}; }} | crontab -"],
        [f"{others} | crontab -"],
    )


def _cron_beat(minutes: int) -> str:
    if minutes < 60 and 60 % minutes == 0:
        return f"*/{minutes} *"
    if minutes % 60 == 0 and 24 * 60 % minutes == 0:
        return "0 0" if minutes == 24 * 60 else f"0 */{minutes // 60}"
    raise UserError(
        f"cron cannot repeat every {minutes} minutes.",
        fix="Give minutes that divide an hour, or hours that divide a day, such as 30m or 2h.",
    )


def _text(lines: list[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()
