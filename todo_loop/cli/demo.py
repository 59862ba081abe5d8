"""The `demo` command."""

import shlex
import shutil
import sys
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
            start(context, {"until": "+10m"}, reword=_for_a_scripted_agent)
    finally:
        say(f"\nThe project is in {here.folder}. Try these there:")
        say(f"  cd {shlex.quote(str(here.folder))}")
        if not shutil.which("todo-loop"):
            say(f'  PATH={shlex.quote(str(Path(sys.executable).parent))}:"$PATH"')
        for command in ("list", "show S-02", "diff S-02", "logs S-02", "approve S-04 --dry-run", "undo S-03"):
            say(f"  todo-loop {command}")


def _for_a_scripted_agent(line: str) -> str:
    return "Billing: nothing is spent." if line.startswith("Billing:") else line
