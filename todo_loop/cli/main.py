"""The entry point, and the one place where errors become messages."""

import errno
import gc
import os
import sys
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from todo_loop.cli.context import Invocation, invocation, say, warn
from todo_loop.cli.table import Commands
from todo_loop.clock import Clock, SystemClock
from todo_loop.errors import Exit, UserError

app = typer.Typer(
    cls=Commands,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["--help", "-h"]},
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"todo-loop {version('todo-loop')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    folder: Annotated[Path | None, typer.Option("-C", metavar="DIR", help="Work in this folder.")] = None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Work through the stories in TODO.md with unattended coding agents, and check the results."""
    invocation(context).folder = folder or Path()


def main(arguments: Sequence[str], clock: Clock) -> int:
    try:
        with closing(Invocation(clock, arguments)) as here:
            app(list(arguments), prog_name="todo-loop", obj=here)
    except SystemExit as leaving:
        return int(leaving.code or 0)
    except UserError as error:
        warn(f"todo-loop: {error.cause}\n{error.fix}")
        return error.code
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some disk space" if full else "Mend that"
        where = f"{error.filename}: " if error.filename else ""
        warn(f"todo-loop: {where}{error.strerror or error}.\n{fix}, then run the command again.")
        return Exit.TRY_LATER if full else Exit.BAD_INPUT
    return Exit.FINE


def console() -> None:
    # Nearly all that a command makes, it keeps. Searching that for cycles, on the way and again at exit,
    # would take a tenth of its time.
    gc.set_threshold(50_000)
    code = main(sys.argv[1:], SystemClock())
    gc.freeze()
    try:
        print(end="", flush=True)
    except BrokenPipeError:
        # Python would try once more at exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(code)
