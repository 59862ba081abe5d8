"""One story's change: `diff`, `undo` and `redo`."""

import sys
from typing import Annotated

import typer

from todo_loop.books.books import Books
from todo_loop.cli.context import JsonFlag, StoryId, invocation, say, show_json
from todo_loop.errors import Exit
from todo_loop.masking import printable
from todo_loop.steering import reverting
from todo_loop.steering.identity import require_user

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
        sys.stdout.buffer.write(patch)


@app.command()
def undo(
    context: typer.Context,
    story_id: StoryId,
    reason: Annotated[list[str] | None, typer.Argument(help="Why. Later refills are told.")] = None,
) -> None:
    """Take back one story's change, and keep everything else."""
    books = _books(context)
    undone = reverting.undo(books, story_id, " ".join(reason or ()))
    _show(books, undone, "Took back")
    if undone.dependents:
        say(f"These depend on it: {', '.join(f'{each.id} ({each.state})' for each in undone.dependents)}.")
    say(f"{undone.story.id} is now blocked. `todo-loop redo {undone.story.id}` brings it back.")
    _leave(undone)


@app.command()
def redo(context: typer.Context, story_id: StoryId) -> None:
    """Bring back a change that was undone or set aside."""
    books = _books(context)
    redone = reverting.redo(books, story_id)
    _show(books, redone, "Brought back")
    say(f"{redone.story.id} is {redone.story.state}.")
    _leave(redone)


def _books(context: typer.Context) -> Books:
    require_user(invocation(context).project)
    return invocation(context).books


def _show(books: Books, reversion: reverting.Reversion, verb: str) -> None:
    applied = reversion.applied
    say(f"{verb} {reversion.story.id}{':' if applied.files else '.'}")
    for path in applied.files:
        say(f"  {path}")
    if applied.files and applied.saved.is_dir() and any(applied.saved.iterdir()):
        say(f"What that displaced is saved in {books.project.short(applied.saved)}.")


def _leave(reversion: reverting.Reversion) -> None:
    if left := reversion.applied.left:
        say(
            f"These were edited meanwhile and left alone: {', '.join(map(str, left))}. Run the command again."
        )
        raise typer.Exit(Exit.FAILED)
