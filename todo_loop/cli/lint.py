"""`lint`."""

import typer

from todo_loop.backlog.file import TodoFile
from todo_loop.books.wording import counted
from todo_loop.cli.context import JsonFlag, invocation, say, show_json, warn
from todo_loop.errors import Exit

app = typer.Typer()

_DRIFT_FIX = "See `todo-loop doctor`; with --fix it writes a story's note again."


@app.command()
def lint(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Check TODO.md and the settings, and run nothing."""
    from todo_loop.notes import drift
    from todo_loop.settings import SettingsFiles, combine
    from todo_loop.setup.advice import advice

    project = invocation(context).project
    backlog = TodoFile(project).read()
    settings = combine(SettingsFiles.read(project), {})
    if not backlog.problems:
        backlog.check()
    warnings = advice(backlog, has_check=bool(settings.check))
    drifts = [] if backlog.problems else drift.problems(project, backlog)
    if as_json:
        found = {"problems": backlog.problems, "warnings": warnings}
        listed = {name: [problem._asdict() for problem in problems] for name, problems in found.items()}
        listed["warnings"] += [
            {"line": None, "cause": each, "fix": _DRIFT_FIX, "story": None} for each in drifts
        ]
        show_json({"stories": len(backlog.stories), **listed})
    elif backlog.problems:
        warn("\n".join(f"{problem}\n  {problem.fix}" for problem in backlog.problems))
    else:
        lines = [f"TODO.md:{each.line}: warning: {each.cause}\n  {each.fix}" for each in warnings]
        lines += [f"warning: {each}\n  {_DRIFT_FIX}" for each in drifts]
        count = counted(len(backlog.stories), "story", "stories")
        say("\n".join([*lines, f"TODO.md has {count} and no errors."]))
    if backlog.problems:
        raise typer.Exit(Exit.BAD_INPUT)
