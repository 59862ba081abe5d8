"""One story's change: `diff`, `undo` and `redo`."""

import sys
from contextlib import suppress
from typing import Annotated

import typer

from todo_loop.books.books import Books
from todo_loop.cli.context import (
    JsonFlag,
    Reason,
    StoryId,
    invocation,
    say,
    show_json,
    tell,
    users_invocation,
)
from todo_loop.errors import Exit
from todo_loop.masking import printable
from todo_loop.steering import reverting

app = typer.Typer()
_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


@app.command()
def diff(
    context: typer.Context,
    story_id: StoryId,
    stat: Annotated[bool, typer.Option("--stat", help="Only the files and their line counts.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what a story changed."""
    books = invocation(context).books
    story, changes = books.read().require(story_id), reverting.require_changes(books)
    patch = changes.diff(story.id, stat=stat)
    if as_json:
        files = [vars(change) | {"path": str(change.path)} for change in changes.files(story.id)]
        state = {"undone": changes.is_undone(story.id), "landed": not changes.has_unlanded(story.id)}
        show_json({"id": story.id, **state, "files": files, "diff": patch.decode(errors="replace")})
    elif not patch:
        say(f"No change is kept for {story.id}.")
    elif sys.stdout.isatty():
        for line in printable(patch.decode(errors="replace")).splitlines():
            typer.secho(line, fg=_COLOURS.get(line[:1]))
    else:
        with suppress(BrokenPipeError):
            sys.stdout.buffer.write(patch)


@app.command()
def undo(context: typer.Context, story_id: StoryId, reason: Reason = None, as_json: JsonFlag = False) -> None:
    """Take back one story's change, and keep everything else."""
    books = users_invocation(context).books
    undone = reverting.undo(books, story_id, " ".join(reason or ()))
    story = undone.story.id
    dependents = ", ".join(f"{each.id} ({each.state})" for each in undone.dependents)
    outcome = f"These depend on it: {dependents}.\n" if dependents else ""
    outcome += f"{story} is now blocked. `todo-loop redo {story}` brings it back."
    _conclude(books, undone, "Took back", outcome, as_json=as_json)


@app.command()
def redo(context: typer.Context, story_id: StoryId, as_json: JsonFlag = False) -> None:
    """Bring back a change that was undone or set aside."""
    books = users_invocation(context).books
    redone = reverting.redo(books, story_id)
    _conclude(books, redone, "Brought back", f"{redone.story.id} is {redone.story.state}.", as_json=as_json)


def _conclude(
    books: Books, reversion: reverting.Reversion, verb: str, outcome: str, *, as_json: bool
) -> None:
    story, applied = reversion.story, reversion.applied
    files, left = list(map(str, applied.files)), list(map(str, applied.left))
    displaced = files and applied.saved.is_dir() and any(applied.saved.iterdir())
    lines = [f"{verb} {story.id}{':' if files else '.'}", *(f"  {path}" for path in files)]
    lines += [f"What that displaced is saved in {books.project.short(applied.saved)}."] if displaced else []
    lines.append(outcome)
    if left:
        lines.append(f"These were edited meanwhile and left alone: {', '.join(left)}. Run the command again.")
    facts = {
        "id": story.id,
        "state": story.state,
        "files": files,
        "left": left,
        "saved": str(applied.saved) if displaced else None,
        "dependents": [each.id for each in reversion.dependents],
    }
    tell("\n".join(lines), facts, as_json=as_json)
    if left:
        raise typer.Exit(Exit.FAILED)
