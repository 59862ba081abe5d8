"""A run from its start to its end."""

import os
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, suppress
from pathlib import Path
from typing import Literal

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.picking import ready
from todo_loop.books.books import Books
from todo_loop.clock import stamp
from todo_loop.errors import Exit, UserError
from todo_loop.journal import events
from todo_loop.loop import announcing, recovery
from todo_loop.loop.messenger import Messenger
from todo_loop.loop.next_step import Stop
from todo_loop.loop.sites import Sites
from todo_loop.loop.supervisor import Supervisor
from todo_loop.masking import masked, one_line
from todo_loop.notes import brief
from todo_loop.processes import lock
from todo_loop.processes.awake import keep_awake
from todo_loop.runs import live
from todo_loop.runs.run import Run, open_run
from todo_loop.runs.stopping import CTRL_C
from todo_loop.runs.window import Window
from todo_loop.settings import Settings
from todo_loop.steering.repeating import bring_due
from todo_loop.workspace.pool import why_not_isolated

Show = Callable[[live.Now], AbstractContextManager[object]]


def prepare(books: Books, flags: Mapping[str, object], *, everything: bool) -> tuple[Settings, Window]:
    settings, count = books.settings(flags), flags.get("count")
    given = count if isinstance(count, int) else None
    return settings, Window.of(settings, books.clock.now(), count=given, everything=everything)


def run_night(
    books: Books, flags: Mapping[str, object], show: Show, *, everything: bool, retry_now: bool
) -> int:
    with lock.hold(books.project.root), closing(books.journal):
        recovery.clear_the_ground(books)
        last_alive = live.last_heartbeat(books.project)
        backlog = books.sound()
        settings, window = prepare(books, flags, everything=everything)
        if retry_now:
            books.journal.append(events.PausesForgotten())
        with (
            open_run(books, _with_possible_jobs(books, settings), window, shown=True) as run,
            ExitStack() as stack,
        ):
            messenger = Messenger(run)
            stack.callback(messenger.finish)
            _require_agent(run, backlog, messenger)
            awake = stack.enter_context(keep_awake())
            sites = Sites(run)
            stack.callback(sites.clear)
            unclosed = recovery.reconcile(run, sites, last_alive)
            _start(run, books.read() if bring_due(books) else backlog, awake=awake)
            try:
                with show(run.live.now):
                    stop = Supervisor(run, sites, messenger, unclosed).supervise()
            except (UserError, OSError) as error:
                with suppress(UserError, OSError):
                    code = error.code if isinstance(error, UserError) else Exit.TRY_LATER
                    _finish(run, messenger, Stop(one_line(str(error)), code))
                raise
            _finish(run, messenger, stop)
            if unusable := run.allowance.unusable:
                raise UserError(unusable.cause, fix=unusable.fix, code=Exit.AGENT_UNUSABLE)
            return stop.code


def _with_possible_jobs(books: Books, settings: Settings) -> Settings:
    if settings.jobs > 1 and (reason := why_not_isolated(books.project, books.repository)):
        books.say(f"Working on one story at a time. {reason}")
        return settings.model_copy(update={"jobs": 1})
    return settings


def _require_agent(run: Run, backlog: Backlog, messenger: Messenger) -> None:
    first = None if run.settings.refill_only else next(ready(backlog), None)
    try:
        if first or run.settings.refill_only:
            run.launcher.require(first.model if first else run.settings.refill_model)
    except UserError as error:
        if error.code == Exit.AGENT_UNUSABLE:
            messenger.unusable(error.cause, error.fix)
        raise


def _start(run: Run, backlog: Backlog, *, awake: bool) -> None:
    books, settings = run.books, run.settings
    started = events.RunStarted(
        os.getpid(), run.children.mark, run.live.now.ends, settings.billing, settings.jobs
    )
    run.journal.append(started)
    recovery.release_unchanged(books, backlog)
    for line in announcing.opening(run, backlog, awake=awake):
        books.say(line)
    first = None if settings.refill_only else next(ready(backlog), None)
    run.live.now.first = f"{first.id} {first.title}" if first else ""
    run.live.publish()
    log = run.project.runs / f"{stamp(run.clock.now())}_pre-run.log"
    if hook := run.hooks.run(run.project.state / "pre-run.sh", log=log):
        said = one_line(" / ".join(masked(hook.output).strip().splitlines()[-3:]), 300)
        books.notice(hook.problem or f"pre-run.sh: {said or 'ok'}")


def _finish(run: Run, messenger: Messenger, stop: Stop) -> None:
    run.journal.append(events.RunEnded(stop.reason, stop.code))
    run.live.now.waiting_for = ""
    backlog = messenger.backlog()
    brief.refresh(run.books, backlog)
    for line in announcing.closing(run, backlog, stop):
        run.books.say(line)
    if unusable := run.allowance.unusable:
        messenger.unusable(unusable.cause, unusable.fix)
    messenger.needs_user()
    messenger.finish()
    pdfs = {} if run.settings.no_report else _reports(run)
    if run.stopping.reason != CTRL_C:
        messenger.notifier.run_ended(backlog, run.stamp, pdfs)
    if backlog.stories and not backlog.problems:
        recovery.prune(run, backlog)


def _reports(run: Run) -> dict[Literal["run", "create"], Path | None]:
    from todo_loop.reports.build import build
    from todo_loop.reports.finding import kinds

    pdfs = {}
    for kind in kinds(run.journal, run.stamp):
        try:
            built = build(run.project, run.clock, run.stamp, kind)
        except (UserError, OSError) as error:
            run.books.say(f"No report: {one_line(str(error))}. `todo-loop report` tries again.")
            continue
        run.books.say(f"Report: {run.project.short(built.pdf or built.html)}")
        if built.problem:
            run.books.say(built.problem)
        pdfs[kind] = built.pdf
    return pdfs
