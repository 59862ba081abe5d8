"""`note` and `brief`."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from todo_loop.backlog.file import TodoFile
from todo_loop.books.wording import counted
from todo_loop.cli.context import JsonFlag, StoryId, invocation, say, show_json
from todo_loop.masking import masked
from todo_loop.project import Project

if TYPE_CHECKING:
    from todo_loop.books.books import Books

app = typer.Typer()


@app.command()
def note(
    context: typer.Context,
    story_id: StoryId,
    step: Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Add a step.")] = None,
    done: Annotated[list[int] | None, typer.Option(metavar="N", help="Tick step N.")] = None,
    reopen: Annotated[list[int] | None, typer.Option(metavar="N", help="Untick step N.")] = None,
    progress: Annotated[int | None, typer.Option(metavar="PERCENT", help="Say how far it has come.")] = None,
    minutes: Annotated[float | None, typer.Option(metavar="N", help="Log time spent by hand.")] = None,
    remember: Annotated[
        list[str] | None,
        typer.Option("--context", metavar="TEXT", help="Record what whoever carries on should know."),
    ] = None,
    related: Annotated[list[str] | None, typer.Option(metavar="ID", help="Link a story or a note.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a story's task note, or record a step, progress, minutes or context in it."""
    from todo_loop.notes import brief, recording
    from todo_loop.notes.note import text
    from todo_loop.notes.task import Task
    from todo_loop.steering.identity import require_user

    books = _books(context)
    backlog = TodoFile(books.project).read()
    story = backlog.require(story_id)
    remarks = recording.Remarks(
        step or (), done or (), reopen or (), progress, minutes, remember or (), related or ()
    )
    if recorded := remarks != recording.Remarks():
        # A session's time is logged for it, and it has no say in another story.
        if minutes is not None or story.id != os.environ.get("TODO_LOOP_STORY"):
            require_user(books.project)
        recording.record(books.journal, story, remarks)
        brief.refresh(books, backlog)
    task = Task.of(books.journal, story)
    if as_json:
        show_json(task.as_json() | {"path": str(books.project.note(story.id))})
    elif recorded:
        say(f"Noted. {brief.summary(task)}")
    else:
        say(masked(text(books.journal, story, backlog)).rstrip())


@app.command()
def brief(
    context: typer.Context,
    flush: Annotated[
        bool, typer.Option("--flush", help="Append the events since the last flush to today's memory file.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Say where the work stands: current story, next action, blockers, recent events and git."""
    from todo_loop.notes import memory
    from todo_loop.notes.brief import Brief, GitState, refresh

    books = _books(context)
    backlog = TodoFile(books.project).read()
    view = Brief.of(books.journal, backlog)
    git = GitState.of(books.repository) if books.repository else None
    if flush or books.project.state.exists():
        refresh(books, backlog)
    path, count = memory.flush(books.journal) if flush else (None, 0)
    if as_json:
        flushed = {"flushed": {"events": count, "path": str(path)}} if path else {}
        show_json(view.as_json() | {"git": git and asdict(git)} | flushed)
        return
    say(view.text(git).rstrip())
    if path:
        added = f"Appended {counted(count, 'event')} to {books.project.short(path)}."
        say(f"\n{added if count else 'Nothing has happened since the last flush.'}")


def _books(context: typer.Context) -> "Books":
    from todo_loop.books.books import Books
    from todo_loop.workspace.outposts import outposts

    here = invocation(context)
    project = here.project
    # A session may be in a subfolder, or in a worktree, whose TODO.md is only a copy.
    own = os.environ.get("TODO_LOOP_PROJECT")
    if own and (not project.todo.exists() or project.root.is_relative_to(outposts())):
        project = Project.at(Path(own))
    return Books(project, here.clock, say)
