"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.story import Language
from todo_loop.cli.context import invocation, say
from todo_loop.project import Project

app = typer.Typer()


@app.command()
def init(
    context: typer.Context,
    lang: Annotated[
        Language, typer.Option(case_sensitive=False, help="The language of TODO.md: en or ja.")
    ] = Language.EN,
    refill: Annotated[
        bool, typer.Option("--refill", help="Also write TODO-lens.md, so that runs add stories.")
    ] = False,
    skill: Annotated[
        bool, typer.Option("--skill", help="Also install the Claude Code skill in this project.")
    ] = False,
) -> None:
    """Write TODO.md and todo-loop.toml, where they do not exist yet."""
    from todo_loop.setup.first_files import start

    project = invocation(context).project
    started = start(project, lang)
    for path in [*started.kept, *started.written]:
        _tell(project, path, written=path in started.written)
    if project.settings_file in started.written:
        if started.check:
            say(f"`{started.check}` will check every story. To change that, edit `check` in todo-loop.toml.")
        else:
            say("No test command was found. To check every story with one, set `check` in todo-loop.toml.")
    if skill:
        _install_skill(project)
    backlog = TodoFile(project).read()
    if refill:
        from todo_loop.books.setup import PROJECT_LENS
        from todo_loop.refill.lenses import write_project_lens

        _tell(project, project.root / PROJECT_LENS, written=bool(write_project_lens(project, backlog)))
    if backlog.is_checklist:
        say("TODO.md is a checklist. Next, turn its boxes into stories: todo-loop import TODO.md")
    elif backlog.stories or backlog.problems:
        say("Next: todo-loop lint")
    else:
        say('Next: todo-loop add "What to do" --verify "a command that proves it"')


def _install_skill(project: Project) -> None:
    from todo_loop.setup import skill

    is_new = not (project.root / skill.PLACE).exists()
    _tell(project, skill.install(project), written=is_new)
    say('In Claude Code, you can now say "run the TODO until six".')


def _tell(project: Project, path: Path, *, written: bool) -> None:
    name = path.relative_to(project.root)
    say(f"Wrote {name}." if written else f"{name} exists already, and is left as it is.")
