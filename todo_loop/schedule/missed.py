"""The scheduled runs that did not happen, for `status`."""

import math
from contextlib import closing
from datetime import UTC, datetime, timedelta

from todo_loop.clock import SystemClock
from todo_loop.journal.events import RunEnded, RunStarted
from todo_loop.journal.store import Journal
from todo_loop.processes.lock import is_held
from todo_loop.project import Project
from todo_loop.schedule import records
from todo_loop.schedule.formats import output
from todo_loop.schedule.job import EARLY, HEARTBEAT_MINUTES, Job
from todo_loop.times import when

_GRACE = timedelta(minutes=5)
_REASONS = {
    "late": "its job fired after the window had closed. The machine was probably asleep",
    "busy": "another run was working in this project",
}


def missed(project: Project, now: datetime) -> list[str]:
    return [line for job in records.jobs(project) if (line := _missed(project, job, now))]


def _missed(project: Project, job: Job, now: datetime) -> str | None:
    firing = records.last_firing(project, job.label)
    written, fired = (datetime.fromtimestamp(at, UTC) for at in (job.written, firing.at if firing else 0))
    if job.timing.minutes:
        due = max(written, fired) + timedelta(minutes=job.timing.minutes)
        overdue = now > due + timedelta(minutes=job.timing.minutes + HEARTBEAT_MINUTES) + _GRACE
    else:
        due = job.timing.last_due(now - _GRACE)
        overdue = due > max(written, fired + EARLY)
    ended = _end_of_run(project, fired) if firing and firing.outcome == "started" else None
    # launchd and systemd do not fire a job while its last run is still going.
    if overdue and (job.timing.minutes or (ended or 0) < due.timestamp()):
        reason = "the machine was off or asleep, or the job is no longer registered"
        if not firing:
            reason = "its job has never fired. Register it, with the steps that `todo-loop schedule` prints"
        forget = f"If you have removed the job, delete {project.short(records.job_file(project, job.label))}."
        return f"{_line(job, due, now, reason)} {forget}"
    if not firing or fired < written:
        return None
    due = fired if job.timing.minutes else job.timing.last_due(fired + EARLY)
    if firing.outcome == "started" and now > fired + _GRACE and not ended:
        return _line(job, due, now, f"its job fired, but no run began. See {output(job, project)}")
    return _line(job, due, now, _REASONS[firing.outcome]) if firing.outcome in _REASONS else None


def _line(job: Job, due: datetime, now: datetime, reason: str) -> str:
    return f"The scheduled run of {when(due, now)} ({job.label}) did not happen: {reason}."


def _end_of_run(project: Project, fired: datetime) -> float | None:
    """When the run that followed a firing ended, or None if none began."""
    with closing(Journal(project, SystemClock())) as journal:
        if not (starts := journal.find(RunStarted, since=fired.timestamp())):
            return None
        if ends := journal.find(RunEnded, run=starts[0].run, after=starts[0].id):
            return ends[0].at
    return math.inf if len(starts) == 1 and is_held(project.root) else starts[0].at
