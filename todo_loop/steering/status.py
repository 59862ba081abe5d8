"""Where a project stands, for `status`. It only reads."""

from collections.abc import Callable, Iterator
from contextlib import closing
from typing import Any

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import State
from todo_loop.backlog.waiting import waiting_for_user
from todo_loop.books import setup
from todo_loop.clock import Clock
from todo_loop.errors import UserError
from todo_loop.journal import events
from todo_loop.journal.record import proven
from todo_loop.journal.store import Journal
from todo_loop.masking import masked
from todo_loop.notify.status import failures
from todo_loop.processes.lock import is_held
from todo_loop.project import Project
from todo_loop.runs import live
from todo_loop.runs.pauses import standing, weekly_quota
from todo_loop.times import iso

# Checking the dependencies of more would double the time that `status` takes. `lint` and `run` always do.
_MOST_STORIES_CHECKED = 1000


def status(
    project: Project, clock: Clock, disputed: Callable[[Journal, Backlog], list[str]] = lambda *_: []
) -> dict[str, Any]:
    now, running = live.read(project), is_held(project.root)
    backlog, problems = _backlog(project, running=running)
    with closing(Journal(project, clock)) as journal:
        pauses = [] if now else [pause.event.resume_at for pause in standing(journal, clock.now())]
        quota, counts = weekly_quota(journal, clock.now()), backlog.counts()
        checked = proven(journal) if counts[State.DONE] else set()
        resume_at = now.resume_at if now else max(pauses, default=None)
        done = State.DONE
        return {
            "running": running,
            "pid": now and now.pid,
            "phase": now.phase if now else "working" if running else "idle",
            "resume_at": iso(resume_at) if resume_at else None,
            "counts": {state.value: count for state, count in counts.items()},
            "unverified": sum(s.state is done and s.id not in checked for s in backlog.stories),
            "disputed": disputed(journal, backlog),
            "ends": now and now.ends,
            "heartbeat": iso(now.heartbeat) if now and now.heartbeat else None,
            "stopping": bool(now and now.stopping),
            "waiting_for": now.waiting_for if now else "",
            "cost": now and now.cost,
            "tasks": [vars(task) | {"started": iso(task.started)} for task in (now.tasks if now else ())],
            "weekly_quota_used": quota and quota.used,
            "last_run": None if running else _last_run(journal),
            "sessions": list(_sessions(journal)),
            "for_you": [vars(item) | {"about": masked(item.about)} for item in waiting_for_user(backlog)],
            "held": [setup.describe(key) for key in setup.held(journal)],
            "problems": [*problems, *failures(journal)],
        }


def _backlog(project: Project, *, running: bool) -> tuple[Backlog, list[str]]:
    try:
        backlog = TodoFile(project).read()
    except UserError as error:
        # A session may have damaged the file, and that is just when the run's state matters.
        if not running:
            raise
        return parse(""), [error.cause]
    try:
        if backlog.unreadable or len(backlog.stories) <= _MOST_STORIES_CHECKED:
            backlog.check()
    except UserError as error:
        return backlog, [f"{error.cause} {error.fix}"]
    return backlog, []


def _last_run(journal: Journal) -> dict[str, object] | None:
    if not (started := journal.latest(events.RunStarted)):
        return None
    ended = next((entry.event for entry in journal.find(events.RunEnded, after=started.id)), None)
    reason = ended.reason if ended else "it was killed, and the next run carries on from there"
    return {"started": iso(started.at), "reason": reason, "exit_code": ended and ended.exit_code}


def _sessions(journal: Journal) -> Iterator[dict[str, object]]:
    for entry in journal.find(events.SessionEnded, last=5):
        ended = entry.event
        started = journal.find(events.SessionStarted, session=entry.session)
        settled = [each.event for each in journal.find(events.Settled, session=entry.session)]
        yield {
            "at": iso(entry.at),
            "role": started[0].event.role if started else "story",
            "story": entry.story,
            "ending": ended.ending,
            "state": settled[0].state if settled else None,
            "reason": masked(settled[0].reason if settled else ended.detail),
            "seconds": round(ended.seconds, 1),
            "cost": ended.cost,
            "denials": ended.denials,
        }
