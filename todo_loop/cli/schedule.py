"""The `schedule` command."""

import os
from dataclasses import asdict
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from todo_loop.cli.context import Invocation, JsonFlag, invocation, say, show_json, warn
from todo_loop.errors import UserError
from todo_loop.schedule.job import CHAT_SPAN, Format, Timing

if TYPE_CHECKING:
    from todo_loop.schedule.rehearsal import Rehearsal
    from todo_loop.schedule.writing import Written

app = typer.Typer()


@app.command()
def schedule(
    context: typer.Context,
    times: Annotated[
        str | None, typer.Argument(metavar="TIMES", help="Times of day: 23:00, or 1:00,13:30.")
    ] = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Start no session after this.")] = None,
    refill_only: Annotated[bool, typer.Option("--refill-only", help="Refill, and run no story.")] = False,
    every: Annotated[
        str | None,
        typer.Option(metavar="SPAN", help="A heartbeat, such as 30m: one story, 15 minutes at most."),
    ] = None,
    chat: Annotated[
        bool, typer.Option("--chat", help=f"Read the inbox and check in when due, every {CHAT_SPAN}.")
    ] = False,
    env: Annotated[
        list[str] | None, typer.Option(metavar="NAME=VALUE", help="A variable for the job.")
    ] = None,
    format: Annotated[
        Format | None, typer.Option(help="launchd, systemd or cron. By default this system's.")
    ] = None,
    label: Annotated[str | None, typer.Option(help="The job's name. By default after the folder.")] = None,
    rehearse: Annotated[
        bool, typer.Option("--rehearse", help="Try the job out, and check the sign-in.")
    ] = False,
    fire: Annotated[str | None, typer.Option(hidden=True)] = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a job that starts runs by itself, and print how to register it. Nothing is registered."""
    here = invocation(context)
    every = CHAT_SPAN if chat and times is None and every is None else every
    if fire:
        return _fire(here, fire, Timing.read(times, every), until, chat=chat)
    from todo_loop.schedule import rehearsal, writing

    written = None
    if not rehearse or any((times, every, until, refill_only, env, format)):
        order = writing.Order(Timing.read(times, every), format, until, refill_only, env or [], label, chat)
        written = writing.write(here.project, order, here.clock.now())
    rehearsals = rehearsal.rehearse(here.project, written.label if written else label) if rehearse else []
    if as_json:
        show_json({**(asdict(written) if written else {}), "rehearsals": list(map(asdict, rehearsals))})
    else:
        if written:
            _show_job(written, rehearsed=rehearse)
        for each in rehearsals:
            _show_rehearsal(each)
    raise typer.Exit(max((each.exit_code for each in rehearsals), default=0))


def _fire(here: Invocation, label: str, timing: Timing, until: str | None, *, chat: bool) -> None:
    from todo_loop.books.books import Books
    from todo_loop.chat.replies import take_reply
    from todo_loop.inbox.polling import poll_once
    from todo_loop.schedule import firing

    books = Books(here.project, here.clock, say)
    # First, so that a story which a reply frees is ready. `chat tick` polls by itself.
    if not chat and not firing.is_rehearsal():
        try:
            poll_once(books, books.settings(), take_reply)
        except (UserError, OSError) as error:
            warn(f"The inbox was not read: {error}")
    if argv := firing.fire_chat(books, label) if chat else firing.fire(books, label, timing, until):
        os.execv(argv[0], argv)


def _show_job(written: "Written", *, rehearsed: bool) -> None:
    say(f"Wrote the {written.format} job {written.label}. It {written.does}.")
    say(indent("\n".join(written.files), "  "))
    for heading, steps in (
        ("It is not registered yet. To register", written.register),
        ("To remove", written.remove),
    ):
        say(f"\n{heading} it:\n" + indent("\n".join(steps), "  "))
    say(f"\nIts output will be in {written.output}.")
    if not rehearsed:
        say("Try it out with `todo-loop schedule --rehearse`.")
    for warning in written.warnings:
        warn(f"Warning: {warning}")


def _show_rehearsal(rehearsal: "Rehearsal") -> None:
    say(f"Rehearsal of {rehearsal.label}:\n{indent(rehearsal.dry_run, '  ')}")
    if rehearsal.problem:
        warn(rehearsal.problem)
    else:
        say(f"The job's command works, and Claude Code is signed in ({rehearsal.sign_in}).")
