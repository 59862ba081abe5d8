"""What a run is doing this moment, kept in a small file for `status`, `watch` and `stop`."""

import json
import os
import threading
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Literal

from todo_loop import files
from todo_loop.clock import Clock
from todo_loop.processes.lock import is_held
from todo_loop.project import Project

HEARTBEAT_SEC = 30


@dataclass
class Task:
    """A story, or another piece of work that has a session."""

    name: str
    title: str
    model: str
    step: str = "starting"
    started: float = 0
    limit_sec: float | None = None
    doing: str = ""
    cost: float | None = None
    log: str = ""


@dataclass
class Now:
    pid: int
    # With the pid, it names one process for good.
    process_started: float
    run: str
    ends: str
    tasks: list[Task] = field(default_factory=list)
    waiting_for: str = ""
    resume_at: float | None = None
    cost: float = 0
    first: str = ""
    stopping: bool = False
    heartbeat: float = 0

    @property
    def phase(self) -> Literal["working", "waiting"]:
        return "waiting" if self.waiting_for and not self.tasks else "working"


def read(project: Project) -> Now | None:
    """Return what the project's run is doing, if one is alive and has said."""
    if not is_held(project.root):
        return None
    import psutil

    with suppress(OSError, ValueError, TypeError, KeyError, psutil.Error):
        values = json.loads(project.live_file.read_bytes())
        now = Now(**values | {"tasks": [Task(**task) for task in values["tasks"]]})
        # The boot time, from which Linux derives this, shifts when the clock is corrected.
        if abs(psutil.Process(now.pid).create_time() - now.process_started) < 5:
            return now
    return None


def last_heartbeat(project: Project) -> float | None:
    """When a run that was killed was last known to be alive, by the clock that dates files."""
    with suppress(OSError):
        return project.live_file.stat().st_mtime
    return None


class Live:
    def __init__(self, project: Project, clock: Clock, run: str, ends: str, *, shown: bool) -> None:
        import psutil

        self._project, self._clock, self._shown = project, clock, shown
        self._lock = threading.Lock()
        self._written = 0.0
        self._stale = False
        self.now = Now(os.getpid(), psutil.Process().create_time(), run, ends)

    def publish(self) -> None:
        if not self._shown:
            return
        # A view that cannot be written, as on a full disk, is no reason to cut a session off.
        with self._lock, suppress(OSError):
            self._written, self._stale = self._clock.awake(), False
            self.now.heartbeat = self._clock.now().timestamp()
            self._project.folder(self._project.runs)
            files.replace(self._project.live_file, json.dumps(asdict(self.now)).encode(), durable=False)
            if not _pid_file(self._project).exists():
                _pid_file(self._project).write_text(f"{self.now.pid}\n")

    def beat(self) -> None:
        """Called a few times a second, so that a busy session does not cost a write for each event."""
        if self._stale or self._clock.awake() - self._written >= HEARTBEAT_SEC:
            self.publish()
        elif self._shown:
            try:
                os.utime(self._project.live_file)
            except OSError:
                self.publish()

    def begin(self, task: Task) -> None:
        with self._lock:
            self.now.tasks = [*self.now.tasks, task]
            self.now.first = self.now.first or f"{task.name} {task.title}"
        task.started, self._stale = self._clock.now().timestamp(), True

    def update(self, task: Task, doing: str, cost: float | None) -> None:
        if (doing, cost) != (task.doing, task.cost):
            task.doing, task.cost = doing, cost
            self._stale = True

    def step(
        self, task: Task, step: str, doing: str = "", limit_sec: float | None = None, log: Path | None = None
    ) -> None:
        task.step, task.doing, task.limit_sec, task.cost = step, doing, limit_sec, None
        task.log = str(log) if log else task.log
        task.started = self._clock.now().timestamp()
        self.publish()

    def finish(self, task: Task) -> None:
        with self._lock:
            self.now.tasks = [other for other in self.now.tasks if other is not task]
        self._stale = True

    def withdraw(self) -> None:
        if self._shown:
            self._project.live_file.unlink(missing_ok=True)
            _pid_file(self._project).unlink(missing_ok=True)


def _pid_file(project: Project) -> Path:
    return project.state / "running.pid"
