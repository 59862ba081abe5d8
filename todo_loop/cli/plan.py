"""`plan`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from todo_loop import files
from todo_loop.books.wording import counted
from todo_loop.cli.context import JsonFlag, say, show_json, users_invocation, warn
from todo_loop.errors import UserError

app = typer.Typer()

_LONGEST_REQUIREMENT = 200_000


@app.command()
def plan(
    context: typer.Context,
    text: Annotated[
        list[str],
        typer.Argument(metavar="TEXT", help="What you want, a file that says it, or - for standard input."),
    ],
    dry: Annotated[bool, typer.Option("--dry-run", help="Show the stories, and add none.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Turn a requirement into ordered stories, each with its check."""
    from todo_loop.refill.plan import plan as make_plan
    from todo_loop.runs.run import open_errand

    books = users_invocation(context).books
    requirement, name = _requirement(" ".join(text).strip(), books.project.root)
    books.sound()
    with open_errand(books, books.settings()) as run:
        warn("Studying the project. This takes a few minutes.")
        planned = make_plan(run, requirement, name, dry=dry)
    stories = [planned.backlog.require(id) for id in planned.added]
    for remark in planned.remarks:
        warn(remark)
    if as_json:
        show_json([planned.backlog.as_json(story) for story in stories])
        return
    for story in stories:
        say(story.text.rstrip() + "\n")
    if planned.notes:
        say(planned.notes + "\n")
    count = counted(len(stories), "story", "stories")
    say(f"Dry run: {count} not added." if dry else f"Added {count}. Start with `todo-loop run --all`.")


def _requirement(text: str, root: Path) -> tuple[str, str]:
    """The requirement, and a name for it."""
    from todo_loop.refill import lenses

    name = text
    if text == "-":
        name = text = files.decode(sys.stdin.buffer.read(), "standard input").strip()
    elif (path := lenses.existing(text, Path(), root)) and path.is_file():
        name, text = path.name, files.read_text(path).strip()
    elif lenses.names_a_file(text):
        raise UserError(f"There is no file {text}.", fix="Correct the path, or say what you want in words.")
    if not text:
        raise UserError("The requirement is empty.", fix='Say what you want: todo-loop plan "Export to CSV".')
    if len(text) > _LONGEST_REQUIREMENT:
        raise UserError(
            f"The requirement is longer than {_LONGEST_REQUIREMENT:,} characters.",
            fix='Plan a part at a time, as in: todo-loop plan "Build chapter 2 of spec.md".',
        )
    return text.replace("\r\n", "\n"), name
