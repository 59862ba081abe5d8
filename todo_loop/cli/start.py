"""`init` and `lint`."""

from typing import Annotated

import typer

from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.story import Language
from todo_loop.cli.context import JsonFlag, invocation, say, show_json, warn
from todo_loop.errors import Exit

app = typer.Typer()


@app.command()
def init(
    context: typer.Context,
    lang: Annotated[
        Language, typer.Option(case_sensitive=False, help="The language of TODO.md.")
    ] = Language.EN,
) -> None:
    """Write TODO.md and todo-loop.toml, where they do not exist yet."""
    from todo_loop.setup.first_files import start

    project = invocation(context).project
    started = start(project, lang)
    for path in started.kept:
        say(f"{path.name} exists already, and is left as it is.")
    for path in started.written:
        say(f"Wrote {path.name}.")
    if project.settings_file in started.written:
        if started.check:
            say(f"`{started.check}` will check every story. To change that, edit `check` in todo-loop.toml.")
        else:
            say("No test command was found. To check every story with one, set `check` in todo-loop.toml.")
    if project.todo in started.written:
        say('Next: todo-loop add "What to do" --verify "a command that proves it"')
    else:
        say("Next: todo-loop lint")


@app.command()
def lint(context: typer.Context, as_json: JsonFlag = False) -> None:
    """Check TODO.md and the settings, and run nothing."""
    from todo_loop.settings import SettingsFiles, combine
    from todo_loop.setup.advice import advice

    project = invocation(context).project
    backlog = TodoFile(project).read()
    settings = combine(SettingsFiles.read(project), {})
    if not backlog.problems:
        backlog.check()
    warnings = advice(backlog, has_check=bool(settings.check))
    if as_json:
        found = {"problems": backlog.problems, "warnings": warnings}
        listed = {name: [problem._asdict() for problem in problems] for name, problems in found.items()}
        show_json({"stories": len(backlog.stories), **listed})
    elif backlog.problems:
        warn("\n".join(f"{problem}\n  {problem.fix}" for problem in backlog.problems))
    else:
        lines = [f"TODO.md:{each.line}: warning: {each.cause}\n  {each.fix}" for each in warnings]
        count = len(backlog.stories)
        say("\n".join([*lines, f"TODO.md has {count} {'story' if count == 1 else 'stories'} and no errors."]))
    if backlog.problems:
        raise typer.Exit(Exit.BAD_INPUT)
