"""The `run` command."""

import sys
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from todo_loop.cli.context import invocation, say, tell
from todo_loop.clock import Clock
from todo_loop.errors import UserError

if TYPE_CHECKING:
    from todo_loop.runs.live import Now

app = typer.Typer()


@app.command()
def run(
    context: typer.Context,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="Start no session after this: 06:00, 6am, +8h.")
    ] = None,
    end: Annotated[
        str | None, typer.Option(metavar="TIME", help="Cut sessions off. By default an hour after --until.")
    ] = None,
    count: Annotated[int | None, typer.Option(metavar="N", help="Stop after this many stories.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Go on until nothing is ready.")] = False,
    jobs: Annotated[int | None, typer.Option(metavar="N", help="Work on this many stories at once.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the pick, and write nothing.")] = False,
    detach: Annotated[bool, typer.Option("--detach", help="Go on in the background.")] = False,
    no_refill: Annotated[bool, typer.Option("--no-refill", help="Add no stories.")] = False,
    no_report: Annotated[bool, typer.Option("--no-report", help="Write no report.")] = False,
    lens: Annotated[
        str | None, typer.Option("--lens", metavar="LENS", help="Refill through this lens.")
    ] = None,
    grade: Annotated[bool, typer.Option("--grade", help="Have a second model grade each story.")] = False,
    commit: Annotated[bool, typer.Option("--commit", help="Commit each checked story.")] = False,
    budget: Annotated[float | None, typer.Option(metavar="USD", help="Spend at most this.")] = None,
    reserve: Annotated[
        float | None, typer.Option(metavar="PERCENT", help="Leave this much of the weekly quota unused.")
    ] = None,
    retry_now: Annotated[
        bool, typer.Option("--retry-now", help="Try at once, even if a limit is known.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print the dry run as JSON.")] = False,
) -> None:
    """Work on the next story, or on as many as the flags allow."""
    switches = {
        "dry": dry_run,
        "no_refill": no_refill,
        "no_report": no_report,
        "grade": grade,
        "commit": commit,
    }
    values = {"until": until, "end": end, "count": count, "jobs": jobs, "lens": lens}
    flags = {
        **values,
        "budget": budget,
        "reserve": reserve,
        **{name: on or None for name, on in switches.items()},
    }
    start(context, flags, everything=everything, retry_now=retry_now, detach=detach, as_json=as_json)


def start(
    context: typer.Context,
    flags: Mapping[str, object],
    *,
    everything: bool = False,
    retry_now: bool = False,
    detach: bool = False,
    as_json: bool = False,
    reword: Callable[[str], str] = str,
) -> None:
    from todo_loop.books.books import Books
    from todo_loop.cli import detaching
    from todo_loop.loop import announcing, night

    here = invocation(context)
    books = Books(here.project, here.clock, lambda text: _log(reword(text)))
    settings, window = night.prepare(books, flags, everything=everything)
    if settings.dry:
        forecast = announcing.Forecast(books, settings, window)
        tell("\n".join(forecast.lines()), forecast.as_json(), as_json=as_json)
        return
    if as_json:
        raise UserError(
            "--json goes with --dry-run.",
            fix="For what came of the work, use `todo-loop status --json` or `todo-loop list --json`.",
        )
    here.require_user()
    if detach and not detaching.is_the_child():
        raise typer.Exit(detaching.detach(books, here.arguments))
    show = partial(_show, here.clock)
    raise typer.Exit(night.run_night(books, flags, show, everything=everything, retry_now=retry_now))


def _show(clock: Clock, now: "Now") -> AbstractContextManager[object]:
    if not sys.stdout.isatty():
        return nullcontext()
    from todo_loop.cli.view import following

    return following(lambda: now, clock)


def _log(text: str) -> None:
    """A terminal that has gone away, or a full disk, is no reason to end the night."""
    with suppress(OSError):
        say(text)
