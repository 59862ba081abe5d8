"""Trying a job out in the bare environment that its scheduler will give it."""

import subprocess
from dataclasses import dataclass

from todo_loop.agents.sign_in import signed_in
from todo_loop.errors import Exit, UserError
from todo_loop.masking import masked
from todo_loop.project import Project
from todo_loop.schedule import records
from todo_loop.schedule.environment import settings_under
from todo_loop.schedule.firing import REHEARSAL
from todo_loop.schedule.job import Job

_LIMIT_SEC = 60
_SIGNED_OUT = (
    "Claude Code is not signed in where the job runs. Sign in with `claude auth login`, or make a token with "
    "`claude setup-token` and schedule again with --env CLAUDE_CODE_OAUTH_TOKEN=…"
)


@dataclass(frozen=True)
class Rehearsal:
    label: str
    dry_run: str
    sign_in: str | None = None
    problem: str = ""
    exit_code: int = Exit.FINE


def rehearse(project: Project, label: str | None) -> list[Rehearsal]:
    """Try the job that has this label, or all of the project's."""
    if not (jobs := [job for job in records.jobs(project) if label in (None, job.label)]):
        raise UserError(
            f"This project has no scheduled job{f' {label}' if label else ''} to rehearse.",
            fix="Write one first, such as with `todo-loop schedule 23:00 --until 06:00`.",
        )
    return [_rehearse(project, job) for job in jobs]


def _rehearse(project: Project, job: Job) -> Rehearsal:
    bare = job.environment
    try:
        ran = subprocess.run(
            job.argv,
            env={**bare, REHEARSAL: "1"},
            cwd=project.root,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=_LIMIT_SEC,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        problem = f"The job's command could not be run: {error}. Write and register the schedule again."
        return Rehearsal(job.label, "", problem=problem, exit_code=Exit.FAILED)
    said = masked(ran.stdout.decode(errors="replace")).rstrip()
    if ran.returncode:
        problem = f"The job's command failed, with exit code {ran.returncode}."
        return Rehearsal(job.label, said, problem=problem, exit_code=max(ran.returncode, Exit.FAILED))
    try:
        method = signed_in(settings_under(bare, project, {}), bare)
    except UserError as error:
        return Rehearsal(job.label, said, problem=f"{error.cause} {error.fix}", exit_code=error.code)
    if not method:
        return Rehearsal(job.label, said, problem=_SIGNED_OUT, exit_code=Exit.AGENT_UNUSABLE)
    return Rehearsal(job.label, said, method)
