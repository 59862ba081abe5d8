"""`chat`: the check-in."""

import os
from typing import Annotated, Literal

import typer

from todo_loop.chat import store, timing
from todo_loop.cli.context import Invocation, JsonFlag, invocation, say, show_json, users_invocation, warn
from todo_loop.errors import Exit

app = typer.Typer()
chat = typer.Typer(no_args_is_help=True, help="Let the agent ask you short questions, to steer refills.")
app.add_typer(chat, name="chat")

Shared = Annotated[bool, typer.Option("--shared", help="Allow a channel that other people read.")]
# Without `-h`, which would be found within any text that starts with a dash and holds an h.
_AS_TEXT = {"ignore_unknown_options": True, "help_option_names": ["--help"]}
_TEST_TICK_SEC = 5


@chat.command()
def enable(context: typer.Context, shared: Shared = False) -> None:
    """Turn the check-in on. This sets up no schedule."""
    here = users_invocation(context)
    _choose_channels(here, shared, "enable")
    with store.editing(here.project, here.clock.now()) as state:
        state.enabled = True
    _show_settings(here)
    say("A run checks in while it is going. For the time between runs: todo-loop schedule --chat")


@chat.command()
def disable(context: typer.Context) -> None:
    """Pause the check-in. What it has learned is kept."""
    here = users_invocation(context)
    if not store.read(here.project, here.clock.now()).active:
        say("The check-in is already off.")
        return
    with store.editing(here.project, here.clock.now()) as state:
        state.enabled = False
        state.end_test()
    say("The check-in is off. Its settings and what it has learned are kept.")


@chat.command()
def status(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Show the settings, the last message, and what has been learned."""
    from todo_loop.chat.status import history, settings

    here = invocation(context)
    now = here.clock.now()
    state = store.read(here.project, now)
    if as_json:
        upcoming = timing.next_opener(state, now).astimezone().isoformat() if state.active else None
        show_json(store.as_json(state) | {"next_at": upcoming})
    else:
        say("\n".join([*settings(state, now), *history(state, now)]))


@chat.command("set", context_settings=_AS_TEXT)
def set_(
    context: typer.Context,
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="interval, max-length, max-length-cjk, focus, web, quiet-hours, links, name or model.",
        ),
    ],
    value: Annotated[
        list[str], typer.Argument(metavar="VALUE", help="Such as 4h, 80, me, on or 22:00-08:00.")
    ],
) -> None:
    """Change one of the check-in's settings."""
    from todo_loop.chat.options import change

    here = users_invocation(context)
    with store.editing(here.project, here.clock.now()) as state:
        change(state, name, " ".join(value))
    _show_settings(here)


@chat.command("now")
def check_in_now(context: typer.Context) -> None:
    """Check in at once, without the wait."""
    from todo_loop.chat.checking_in import check_in
    from todo_loop.chat.replies import take_reply
    from todo_loop.inbox.polling import poll_once
    from todo_loop.runs.run import open_errand

    books = users_invocation(context).books
    settings = books.settings()
    # An inbox's first poll skips all that it holds, so it must come before the answer does.
    poll_once(books, settings, take_reply)
    with open_errand(books, settings) as run:
        result = check_in(run, asked=True)
    say(result.message or result.remark)
    if result.message and result.remark:
        warn(result.remark)
        raise typer.Exit(Exit.FAILED)


@chat.command()
def tick(
    context: typer.Context,
    through_test: Annotated[bool, typer.Option("--through-test", hidden=True)] = False,
) -> None:
    """Read the inbox, and check in if that is due. A schedule calls this."""
    here = users_invocation(context)
    if not through_test:
        _tick(here)
        # A file that cannot be read is never due, which would otherwise pass in silence.
        store.read(here.project, here.clock.now())
        return
    job = f"pid {os.getpid()}"
    with store.editing(here.project, here.clock.now()) as state:
        state.job_id = job if state.test_mode_enabled else ""
    # The end of test mode clears the job, and a second `test on` takes it over.
    next_tick = here.clock.awake()
    while store.read(here.project, here.clock.now()).job_id == job:
        if here.clock.awake() >= next_tick:
            next_tick = here.clock.awake() + _TEST_TICK_SEC
            if not _tick(here):
                return
        here.clock.sleep(0.5)


@chat.command(context_settings=_AS_TEXT)
def reply(
    context: typer.Context, text: Annotated[list[str], typer.Argument(metavar="TEXT", help="What you say.")]
) -> None:
    """Answer the last check-in, or say what refills should know."""
    from todo_loop.chat.replies import take_reply

    say(take_reply(users_invocation(context).books, " ".join(text)))


@chat.command("test")
def switch_test(
    context: typer.Context,
    switch: Annotated[Literal["on", "off"], typer.Argument(metavar="on|off")],
    shared: Shared = False,
) -> None:
    """Check in every minute, for at most 10 minutes and 10 messages."""
    here = users_invocation(context)
    if switch == "on":
        _choose_channels(here, shared, "test on")
    with store.editing(here.project, here.clock.now()) as state:
        if switch == "off":
            state.end_test()
        elif not state.test_mode_enabled:
            state.start_test(here.clock.now())
    if switch == "on":
        _start_ticking(here)
    _show_settings(here)


@chat.command()
def reset(context: typer.Context) -> None:
    """Turn the check-in off, and forget its settings and all that it has learned."""
    store.forget(users_invocation(context).project)
    say("The check-in is off, and its settings, replies and profile are gone.")


def _show_settings(here: Invocation) -> None:
    from todo_loop.chat.status import settings

    now = here.clock.now()
    say("\n".join(settings(store.read(here.project, now), now)))


def _choose_channels(here: Invocation, shared: bool, command: str) -> None:
    from todo_loop.chat import channels
    from todo_loop.chat.state import fitted

    settings = here.books.settings()
    names = channels.names(here.books, settings)
    with store.editing(here.project, here.clock.now()) as state:
        state.shared_allowed |= shared
        if not state.shared_allowed and (refusal := channels.refusal(settings, command)):
            raise refusal
        state.platform_context = fitted(", ".join(names))
    if not names:
        warn("No notification URL or hook is set, so messages show only in `todo-loop chat status`.")


def _tick(here: Invocation) -> bool:
    """Return False if a signal asked us to stop."""
    from todo_loop.chat import ticking
    from todo_loop.chat.replies import take_reply
    from todo_loop.inbox.polling import poll_once

    settings = here.books.settings()
    poll_once(here.books, settings, on_reply=take_reply)
    if not ticking.is_due(here.project, here.clock.now()):
        return True
    from todo_loop.runs.run import open_errand

    with open_errand(here.books, settings) as run:
        ticking.tick(run)
        return not run.stopping.reason


def _start_ticking(here: Invocation) -> None:
    from todo_loop.cli.detaching import spawn

    with (store.folder(here.project) / "test.out").open("wb") as output:
        spawn(["-C", str(here.project.root), "chat", "tick", "--through-test"], output, os.environ)
