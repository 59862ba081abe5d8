"""One run's equipment, and the one path by which a session of any kind is started and recorded."""

import threading
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path
from typing import Any

from todo_loop import files
from todo_loop.agents.endings import Answered, BudgetSpent, Ending
from todo_loop.agents.launcher import Launcher
from todo_loop.agents.session import Ability, Activity, Outcome, Request, Role
from todo_loop.books.books import Books
from todo_loop.clock import Clock, slept, stamp
from todo_loop.guards.guard import Guards
from todo_loop.journal.events import RunStarted, SessionEnded, SessionStarted
from todo_loop.journal.store import Journal
from todo_loop.masking import masked, one_line
from todo_loop.notes import brief
from todo_loop.processes.children import Children
from todo_loop.project import Project
from todo_loop.runs.allowance import Allowance
from todo_loop.runs.live import Live, Task
from todo_loop.runs.stopping import Stopping, listening
from todo_loop.runs.window import Window
from todo_loop.settings import Settings
from todo_loop.workspace.changes import Changes
from todo_loop.workspace.checks import Checker, CheckRun
from todo_loop.workspace.hooks import Hooks
from todo_loop.workspace.snapshots import Snapshots

WINDOW_ENDED = "the end time came"


@dataclass
class Run:
    books: Books
    settings: Settings
    window: Window
    # It names the run in the journal and its folders of reports.
    stamp: str
    children: Children
    guards: Guards
    allowance: Allowance
    live: Live
    stopping: Stopping

    def __post_init__(self) -> None:
        books = self.books
        self.project: Project = books.project
        self.clock: Clock = books.clock
        self.journal: Journal = books.journal
        self.launcher = Launcher(self.children, self.guards, self.clock, self.settings)
        self.hooks = Hooks(self.children, self.project, self.clock, self.settings, books.is_held, self._poll)
        self.changes = changes_of(books)

    def log(self, text: str) -> None:
        self.books.say(f"{self.clock.now().astimezone():%H:%M:%S} {text}")

    def keep_views(self) -> None:
        """Called between events rather than at each, so that it adds nothing to the gap between sessions."""
        brief.keep_current(self.books)

    def cut_off(self) -> str | None:
        """Why whatever is running must end now, if it must."""
        ended = self.window.end and self.clock.now() >= self.window.end
        return self.stopping.reason or (WINDOW_ENDED if ended else None)

    def _poll(self) -> str | None:
        if threading.current_thread() is threading.main_thread():
            # The supervisor is busy with this child, so nothing else keeps `status` current.
            self.live.beat()
        return self.cut_off()

    def closed(self) -> str | None:
        """Why no further session may start, whatever its model. For limits, see `allowance.model_for`."""
        if reason := self.cut_off():
            return reason
        if self.allowance.unusable:
            return self.allowance.unusable.cause
        if self.stopping.after_current:
            return "asked to stop after the current session"
        if self.window.closes and self.clock.now() >= self.window.closes:
            return "the time was up"
        if (money := self.allowance.money_left()) is not None and money <= 0:
            return f"the budget of ${self.settings.run_budget:.2f} was spent"
        return None

    def seconds_for(self, limit_sec: float) -> float:
        """How long a session that starts now has, for its prompt."""
        end = self.window.end
        return min(limit_sec, (end - self.clock.now()).total_seconds()) if end else limit_sec

    @contextmanager
    def task(self, name: str, title: str, model: str) -> Iterator[Task]:
        """Show a piece of work in `status` and `watch`."""
        task = Task(name, title, model)
        self.live.begin(task)
        try:
            yield task
        finally:
            self.live.finish(task)

    def request(
        self,
        role: Role,
        name: str,
        *,
        model: str,
        instructions: str,
        schema: dict[str, Any],
        prompt: str,
        abilities: frozenset[Ability],
        limit_sec: float,
        story: str | None = None,
    ) -> Request:
        """Its log is `runs/<STAMP>_<name>.log`, and it works in the project's folder."""
        log = files.unused(self.project.folder(self.project.runs) / f"{stamp(self.clock.now())}_{name}.log")
        root, session = self.project.root, str(uuid.uuid4())
        return Request(
            session, role, story, model, instructions, schema, prompt, abilities, root, log, limit_sec
        )

    def session(
        self,
        request: Request,
        task: Task,
        *,
        started: SessionStarted | None = None,
        on_activity: Callable[[Activity], None] = lambda _: None,
        launcher: Launcher | None = None,
    ) -> Outcome:
        """Run a session under the guards and the budget. What it did to TODO.md is reviewed afterwards."""

        def show(activity: Activity) -> None:
            self.live.update(task, activity.doing.replace(f"{request.cwd}/", ""), activity.cost)
            if activity.tool_calls:
                self.allowance.heard_from(request.model)
            on_activity(activity)

        started = started or SessionStarted(request.role, request.model, self.project.short(request.log))
        with self.books.exposed(), self.allowance.share(request.budget) as budget:
            self.journal.append(started, request.story, request.id)
            self.live.step(task, "working", limit_sec=self.seconds_for(request.limit_sec), log=request.log)
            outcome = (launcher or self.launcher).run(
                replace(request, budget=budget), should_stop=self._poll, on_activity=show
            )
            if isinstance(outcome.ending, BudgetSpent):
                outcome.activity.cost = max(outcome.activity.cost or 0, budget or 0)
            self.journal.append(ended(outcome), request.story, request.id)
            self.allowance.note(request.model, outcome, is_optional=request.role in ("grade", "chat"))
        self.live.now.cost = self.allowance.spent
        return outcome

    def check(
        self, command: str, task: Task, *, story: str | None = None, cwd: Path | None = None
    ) -> CheckRun:
        """Run a command under the full guards."""
        checker = Checker(self.children, self.guards, self.clock, self.settings)
        self.live.step(task, "checking", one_line(command), self.settings.check_limit_sec)
        with self.books.exposed():
            while True:
                began = self.clock.now()
                ran = checker.run(
                    command, cwd=cwd or self.project.root, story=story, should_stop=lambda: bool(self._poll())
                )
                # Sleep breaks connections and fires timers, which is no fault of the work's.
                if ran.passed or ran.stopped or not slept(self.clock, began, ran.seconds):
                    return ran


@contextmanager
def open_run(books: Books, settings: Settings, window: Window, *, shown: bool) -> Iterator[Run]:
    """Only the holder of the project's lock is `shown` in `status`, and has events that belong to it."""
    with ExitStack() as stack:
        stopping = stack.enter_context(listening())
        guards = stack.enter_context(Guards(books.project, settings))
        children = stack.enter_context(Children())
        name = _unused_stamp(books.journal)
        books.journal.run = name if shown else None
        allowance = Allowance(books.journal, settings, window, books.clock)
        live = Live(books.project, books.clock, name, window.describe(books.clock.now()), shown=shown)
        stack.callback(live.withdraw)
        yield Run(books, settings, window, name, children, guards, allowance, live, stopping)


@contextmanager
def open_errand(books: Books, settings: Settings) -> Iterator[Run]:
    """For a command that needs a session or a check, and may be typed while a run is going."""
    with open_run(books, settings, Window(count=1), shown=False) as run:
        yield run


def changes_of(books: Books) -> Changes | None:
    return Changes(Snapshots(books.project, books.repository), books.clock) if books.repository else None


def ended(outcome: Outcome) -> SessionEnded:
    ending, activity = outcome.ending, outcome.activity
    return SessionEnded(
        type(ending).__name__,
        detail=describe(ending),
        answer=ending.value if isinstance(ending, Answered) else None,
        conversation=activity.conversation,
        model=activity.model,
        exit_code=outcome.exit_code,
        seconds=outcome.seconds,
        cost=activity.cost,
        cost_estimated=activity.cost_estimated,
        input_tokens=activity.input_tokens,
        output_tokens=activity.output_tokens,
        tool_calls=activity.tool_calls,
        commands=[masked(command) for command in activity.recent_commands],
        files=sorted(activity.files),
        denials=[masked(denial) for denial in activity.denials],
    )


def describe(ending: Ending) -> str:
    """What an ending says of itself, in one line."""
    said = vars(ending)
    return one_line(said.get("reason") or said.get("message") or said.get("cause") or "", 500)


def _unused_stamp(journal: Journal) -> str:
    taken = {entry.run for entry in journal.find(RunStarted, last=100)}
    moment = journal.clock.now()
    while stamp(moment) in taken:
        moment += timedelta(seconds=1)
    return stamp(moment)
