"""What is known of a project's jobs, in `schedules/`: how each was written, and when it last fired."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

from todo_loop import files
from todo_loop.project import Project
from todo_loop.schedule.job import Job, Timing

Outcome = Literal["started", "late", "busy", "idle"]


@dataclass(frozen=True)
class Firing:
    at: float
    outcome: Outcome


def job_file(project: Project, label: str) -> Path:
    return project.state / "schedules" / f"{label}.json"


def save_job(project: Project, job: Job) -> None:
    write_private(project, job_file(project, job.label), json.dumps(asdict(job), indent=1).encode())


def jobs(project: Project) -> list[Job]:
    found = []
    for path in sorted((project.state / "schedules").glob("*.json")):
        with suppress(OSError, ValueError, TypeError, KeyError):
            values = json.loads(path.read_bytes())
            found.append(Job(**values | {"timing": Timing(**values["timing"])}))
    return found


def save_firing(project: Project, label: str, firing: Firing) -> None:
    write_private(project, _firing_file(project, label), json.dumps(asdict(firing)).encode())


def last_firing(project: Project, label: str) -> Firing | None:
    with suppress(OSError, ValueError, TypeError):
        return Firing(**json.loads(_firing_file(project, label).read_bytes()))
    return None


def write_private(project: Project, path: Path, data: bytes) -> None:
    """A job's variables may hold a credential."""
    project.folder(path.parent)
    path.touch(0o600)
    path.chmod(0o600)
    files.replace(path, data)


def _firing_file(project: Project, label: str) -> Path:
    return job_file(project, label).with_suffix(".fired")
