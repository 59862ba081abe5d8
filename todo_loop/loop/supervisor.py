"""The loop: start what is ready, reap what has ended, wait or refill when nothing can start."""

from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import State
from todo_loop.books.wording import counted
from todo_loop.errors import Exit, UserError
from todo_loop.journal import events
from todo_loop.journal.record import awaiting
from todo_loop.loop.chains import chain_lengths
from todo_loop.loop.check_ins import CheckIns
from todo_loop.loop.closing import Turn
from todo_loop.loop.grades import Grades
from todo_loop.loop.job import Worker
from todo_loop.loop.messenger import Messenger
from todo_loop.loop.next_step import NothingReady, Start, Stop, Tally, Wait, give_up_on, next_step
from todo_loop.loop.sites import Sites
from todo_loop.loop.waiting import TICK_SEC, Waiter
from todo_loop.loop.withholding import withheld
from todo_loop.refill.refill import Refiller
from todo_loop.reports import store
from todo_loop.runs.pauses import Pause
from todo_loop.runs.run import Run
from todo_loop.runs.stopping import CTRL_C
from todo_loop.steering.repeating import bring_due

# A limit refuses at once, so a probe that has lasted this long has got through.
_PROBE_SEC = 3


@dataclass(frozen=True)
class _Job:
    story: str
    # Whether it may finish a story, and so takes one from `--count`.
    counts: bool = False
    holds_dependents: bool = True
    probe_until: float = 0


class Supervisor:
    def __init__(self, run: Run, sites: Sites, messenger: Messenger, unclosed: list[str]) -> None:
        self._run, self._sites, self._unclosed = run, sites, unclosed
        self._worker = Worker(run, sites, messenger)
        self._listener, self._check_ins = messenger.listener, CheckIns(run)
        self._waiter = Waiter(run, messenger, self._check_ins.is_due)
        self._refiller = Refiller(run, partial(store.save, run.project, "create", run.stamp))
        self._threads = ThreadPoolExecutor(run.settings.jobs)
        self._jobs: dict[Future[Turn | None], _Job] = {}
        self._tally = Tally()
        self._grades = Grades(run)
        self._chains: tuple[object, dict[str, float]] = None, {}
        self._exhausted: tuple[Backlog, set[str]] | None = None
        self._may_refill = run.window.refills
        self._refill_failed = False
        self._unreadable_since: datetime | None = None

    def supervise(self) -> Stop:
        try:
            if self._listener:
                self._listener.start()
            stop = self._refill_only() if self._run.settings.refill_only else self._loop()
        except BaseException:
            self._run.stopping.reason = self._run.stopping.reason or "an error"
            raise
        finally:
            self._threads.shutdown()
            if self._listener:
                self._listener.end()
        self._grades.give_up()
        failed = self._tally.any_blocked or self._refill_failed
        return Stop(stop.reason, stop.code or (Exit.FAILED if failed else Exit.FINE))

    def _loop(self) -> Stop:
        while True:
            step = self._fill_seats()
            if self._jobs:
                self._reap()
            elif stop := self._when_idle(step):
                return stop

    def _fill_seats(self) -> Stop | Wait | NothingReady | UserError | None:
        """Start jobs while there is room, and return what stood in the way of another."""
        while len(self._jobs) < self._run.settings.jobs:
            if stop := self._must_stop():
                return stop
            try:
                backlog = self._run.books.sound()
            except UserError as error:
                return error
            self._unreadable_since = None
            if self._start_leftover(backlog):
                continue
            grade = self._grades.next()
            if isinstance(grade, str):
                self._start(_Job(grade, holds_dependents=False), partial(self._grades.grade, grade))
                continue
            if stop := self._closed():
                return stop
            if self._check_ins.take():
                self._start(_Job("chat", holds_dependents=False), self._check_ins.tick)
                continue
            step = self._next(backlog)
            if grade and isinstance(step, NothingReady):
                return Wait(grade)
            if not isinstance(step, Start):
                return step
            probing = self._run.allowance.probing(step.model)
            if probing and any(job.probe_until > self._run.clock.awake() for job in self._jobs.values()):
                return None
            job = _Job(
                step.story.id, True, probe_until=self._run.clock.awake() + _PROBE_SEC if probing else 0
            )
            self._start(job, partial(self._worker.work, step.story, step.model))
        return None

    def _start_leftover(self, backlog: Backlog) -> bool:
        """Start what is owed from earlier sessions. It needs no agent, so a closed window allows it."""
        journal, busy = self._run.journal, {job.story for job in self._jobs.values()}
        while self._unclosed:
            name = self._unclosed.pop(0)
            if story := backlog.get(name):
                self._start(_Job(name, counts=True), partial(self._worker.conclude, story))
                return True
            journal.append(events.Closed(), name)
        for name in awaiting(journal, events.Claimed, events.ClaimChecked):
            if not (story := backlog.get(name)):
                journal.append(events.ClaimChecked(False), name)
            elif name not in busy:
                self._start(_Job(name), partial(self._worker.check_claim, story))
                return True
        return False

    def _next(self, backlog: Backlog) -> Start | Wait | NothingReady:
        if self._sites.isolated and self._chains[0] is not backlog.graph:
            self._chains = backlog.graph, chain_lengths(backlog)
        busy = {job.story for job in self._jobs.values() if job.holds_dependents} | self._grades.holding()
        busy |= withheld(self._run).keys()
        # With a seat free this is asked at every tick, and a large backlog takes a while to go through.
        if (backlog, busy) == self._exhausted:
            return NothingReady()
        chains = self._chains[1] if self._sites.isolated else None
        step = next_step(backlog, busy, self._run.allowance.model_for, chains)
        self._exhausted = (backlog, busy) if isinstance(step, NothingReady) else None
        return step

    def _start(self, job: _Job, work: Callable[[], Turn | None]) -> None:
        self._jobs[self._threads.submit(work)] = job

    def _reap(self) -> None:
        done, _ = wait(self._jobs, TICK_SEC, FIRST_COMPLETED)
        for future in done:
            del self._jobs[future]
            if turn := future.result():
                self._tally.add(turn)
                self._grades.note(turn)
                self._may_refill |= turn.settled.state != State.DOING and self._run.window.refills
        if not done:
            with suppress(OSError):
                self._run.books.glance()
            self._waiter.beat()

    def _must_stop(self) -> Stop | None:
        run = self._run
        if reason := run.cut_off():
            return Stop(reason, Exit.INTERRUPTED if reason == CTRL_C else Exit.FINE)
        if run.allowance.unusable:
            return Stop("the agent cannot be used", Exit.AGENT_UNUSABLE)
        return self._tally.alarm()

    def _closed(self) -> Stop | None:
        count = self._run.window.count
        if count and self._tally.finished + sum(job.counts for job in self._jobs.values()) >= count:
            return Stop(f"{counted(count, 'story was', 'stories were')} asked for")
        return Stop(reason) if (reason := self._run.closed()) else None

    def _when_idle(self, step: Stop | Wait | NothingReady | UserError | None) -> Stop | None:
        match step:
            case Wait(pause=pause):
                return self._wait_out(pause)
            case NothingReady():
                return self._find_work()
            case UserError():
                self._unreadable_since = self._unreadable_since or self._run.clock.now()
                return self._closed() or self._waiter.for_mending(step, self._unreadable_since)
        return step

    def _find_work(self) -> Stop | None:
        if self._listener:
            self._listener.poll()
        bring_due(self._run.books)
        backlog = self._run.books.read()
        if backlog.problems or self._run.closed() or not isinstance(self._next(backlog), NothingReady):
            return None
        if self._may_refill and self._refiller.has_lens():
            return self._refill()
        return None if self._waiter.for_reply(backlog) else Stop("nothing is ready")

    def _wait_out(self, pause: Pause) -> Stop | None:
        if not (stop := give_up_on(pause, self._run.window, self._run.clock.now())):
            self._waiter.for_pause(pause)
        return stop

    def _refill(self) -> Stop | None:
        model = self._run.allowance.model_for(self._run.settings.refill_model)
        if isinstance(model, Pause):
            return self._wait_out(model)
        refill = self._refiller.refill()
        self._may_refill, self._refill_failed = refill.paused, self._refill_failed or refill.failed
        return None

    def _refill_only(self) -> Stop:
        self._may_refill = True
        while self._may_refill:
            if stop := self._must_stop() or self._closed() or self._refill():
                return stop
        return self._must_stop() or Stop("only a refill was asked for")
