"""Looking at a run from outside, and stopping it: `status`, `watch` and `stop`."""

import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import typer

from todo_loop.cli.context import Invocation, JsonFlag, invocation, say, show_json, stream, users_invocation
from todo_loop.grading import verdicts
from todo_loop.masking import one_line
from todo_loop.processes.lock import is_held
from todo_loop.runs import live
from todo_loop.schedule.missed import missed
from todo_loop.steering.status import status as read_status
from todo_loop.times import duration, when

app = typer.Typer()
_MOST_LISTED = 20


@app.command()
def status(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Show whether a run is going, what it is doing, and what waits for you."""
    here = invocation(context)
    facts = _facts(here)
    if as_json:
        show_json(facts)
    else:
        say("\n".join(_lines(facts, here.clock.now())))


@app.command()
def watch(context: typer.Context) -> None:
    """Follow the run until it ends. Ctrl-C leaves it going."""
    here = invocation(context)
    project = here.project
    with suppress(KeyboardInterrupt, BrokenPipeError):
        if sys.stdout.isatty():
            from todo_loop.cli.view import following

            with following(lambda: live.read(project), here.clock):
                while is_held(project.root):
                    time.sleep(0.5)
        shown = None
        while is_held(project.root):
            if (now := live.read(project)) and (steps := _steps(now)) != shown:
                stream(shown := steps)
            time.sleep(0.5)
        say("\n".join(_lines(_facts(here), here.clock.now())))


@app.command()
def stop(
    context: typer.Context,
    after_current: Annotated[
        bool, typer.Option("--after-current", help="Let the current session and its checks end.")
    ] = False,
) -> None:
    """Stop the run. The story that it is on stays `doing`, and the next run resumes it."""
    from todo_loop.steering.halting import halt

    say(halt(users_invocation(context).project, after_current=after_current, wait=True))


def _facts(here: Invocation) -> dict[str, Any]:
    facts = read_status(here.project, here.clock, verdicts.disputed)
    facts["problems"] += missed(here.project, here.clock.now())
    return facts


def _steps(now: live.Now) -> str:
    steps = [f"{task.name} {task.step}{task.doing and ': '}{task.doing}" for task in now.tasks]
    return "; ".join(steps) or f"Waiting: {now.waiting_for or 'between stories'}"


def _lines(facts: dict[str, Any], now: datetime) -> Iterator[str]:
    yield from _run(facts, now)
    remarks = {"done": f" ({facts['unverified']} unverified)"} if facts["unverified"] else {}
    counts = [f"{count} {state}{remarks.get(state, '')}" for state, count in facts["counts"].items() if count]
    yield (
        f"Stories: {', '.join(counts)}." if counts else 'Stories: none. Add one with `todo-loop add "TITLE"`.'
    )
    if facts["disputed"]:
        yield verdicts.dispute(facts["disputed"])
    used = facts["weekly_quota_used"]
    yield f"Weekly quota: {'unknown, as the agent has given no figure' if used is None else f'{used:.0%} used'}."
    if facts["sessions"]:
        yield "\nLast sessions:"
        yield from (_session(session, now) for session in facts["sessions"])
    if facts["for_you"] or facts["held"]:
        yield "\nWaiting for you:"
    for item in facts["for_you"][:_MOST_LISTED]:
        yield f"  {item['story']} {item['state']}: {item['title']}"
        yield from [f"    {one_line(item['about'], 300)}"] if item["about"] else []
        yield f"    → {item['command']}"
    if len(facts["for_you"]) > _MOST_LISTED:
        yield f"  … and {len(facts['for_you']) - _MOST_LISTED} more. See `todo-loop list`."
    if facts["held"]:
        yield f"  Changed during a session, and not in use: {', '.join(facts['held'])}"
        yield "    → todo-loop approve --settings"
    if facts["problems"]:
        yield "\nProblems:"
        yield from (f"  {problem}" for problem in facts["problems"])


def _run(facts: dict[str, Any], now: datetime) -> Iterator[str]:
    if facts["pid"]:
        ends = "after the current session" if facts["stopping"] else facts["ends"]
        yield f"Running as pid {facts['pid']}. It ends {ends}."
        silent = (now - datetime.fromisoformat(facts["heartbeat"])).total_seconds()
        if silent > 4 * live.HEARTBEAT_SEC:
            yield f"  It has shown no sign of life for {duration(silent)}."
    else:
        yield "A run is starting or ending." if facts["running"] else "Not running."
    for task in facts["tasks"]:
        spent = duration((now - datetime.fromisoformat(task["started"])).total_seconds())
        limit = f" of {duration(task['limit_sec'])}" if task["limit_sec"] else ""
        yield f"  {task['name']} {task['title']}: {task['step']}, {spent}{limit}"
        yield from [f"    {task['doing']}"] if task["doing"] else []
    if facts["waiting_for"]:
        yield f"  Waiting: {facts['waiting_for']}."
    if last := facts["last_run"]:
        yield f"  The run of {_when(last['started'], now)} stopped: {last['reason']}."
    if facts["resume_at"]:
        yield f"  Work can go on at {_when(facts['resume_at'], now)}."


def _session(session: dict[str, Any], now: datetime) -> str:
    facts = [duration(session["seconds"])]
    facts += [f"${session['cost']:.2f}"] if session["cost"] else []
    facts += [f"denied: {len(session['denials'])}"] if session["denials"] else []
    outcome = ": ".join(filter(None, (session["state"], one_line(session["reason"], 80)))) or "ended"
    name = " ".join(filter(None, (session["story"], session["role"].removeprefix("story"))))
    return f"  {_when(session['at'], now)} {name} {outcome} ({', '.join(facts)})"


def _when(moment: str, now: datetime) -> str:
    return when(datetime.fromisoformat(moment), now)
