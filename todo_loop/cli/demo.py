"""The `demo` command."""

from pathlib import Path
from tempfile import mkdtemp

import typer

from todo_loop.cli.context import invocation, say
from todo_loop.cli.run import start

app = typer.Typer()


@app.command()
def demo(context: typer.Context) -> None:
    """Watch a short night in a scratch project, with a scripted agent: no account, no network."""
    from todo_loop.demo import stage

    here = invocation(context)
    here.folder = stage.set_up(Path(mkdtemp(prefix="todo-loop-demo-")).resolve())
    say("The supervisor is real. The agent is SCRIPTED, so no model is called.\n")
    try:
        with stage.environment(here.folder):
            start(context, {"until": "+10m"})
    finally:
        say(f"\nThe project is in {here.folder}. Try these there:")
        for command in ("list", "show S-02", "diff S-02", "logs S-02", "approve S-04 --dry-run", "undo S-03"):
            say(f"  todo-loop {command}")
