"""Answering what waits for the user: `approve`, `reject` and `answer`."""

import re
from collections.abc import Callable
from typing import Annotated

import typer

from todo_loop.backlog.story import Field, State, Story
from todo_loop.books import setup
from todo_loop.books.books import Books
from todo_loop.cli.context import JsonFlag, Reason, StoryId, say, show_json, tell, users_invocation, warn
from todo_loop.errors import UserError
from todo_loop.guards.commands import Grant
from todo_loop.journal.events import Released, Reworded
from todo_loop.processes.lock import is_held
from todo_loop.steering import decisions

app = typer.Typer()
Show = Callable[[str], None]


@app.command()
def approve(
    context: typer.Context,
    story_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A story that awaits approval.")
    ] = None,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="GRANTS", help=f"Lift these guards instead: {', '.join(Grant)} or none."),
    ] = None,
    settings: Annotated[
        bool,
        typer.Option("--settings", help="Accept the settings, hooks and checks that changed in a session."),
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show it, and approve nothing.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Allow a story's effects, once."""
    books = users_invocation(context).books
    if not story_id and not settings:
        raise UserError(
            "Name what to approve.", fix="Give a story's ID, or --settings. See `todo-loop status`."
        )
    # With --json too, a person sees what they approve.
    show = warn if as_json else say
    facts: dict[str, object] = {"dry_run": dry_run}
    if settings:
        facts["settings"] = _approve_settings(books, show, dry_run=dry_run)
    if story_id:
        facts |= _approve_story(books, story_id, allow, show, dry_run=dry_run)
    if as_json:
        show_json(facts)


@app.command()
def reject(
    context: typer.Context, story_id: StoryId, reason: Reason = None, as_json: JsonFlag = False
) -> None:
    """Refuse a story's request, and cancel the story."""
    books = users_invocation(context).books
    story = decisions.reject(books, story_id, " ".join(reason or ()))
    text = f"{story.id} is cancelled. Any local work stays; `todo-loop undo {story.id}` takes it back."
    if dependents := [each.id for each in books.read().dependents(story)]:
        text += f"\nThese depend on it: {', '.join(dependents)}."
    tell(text, {"id": story.id, "state": State.CANCELLED, "dependents": dependents}, as_json=as_json)


@app.command()
def answer(
    context: typer.Context,
    story_id: StoryId,
    text: Annotated[list[str], typer.Argument(metavar="TEXT", help="Your answer.")],
    as_json: JsonFlag = False,
) -> None:
    """Answer a story's question. Its next session is told."""
    books = users_invocation(context).books
    story = decisions.answer(books, story_id, " ".join(text))
    outcome = f"{story.id} is {story.state}, and its next session gets your answer. {_next(books)}"
    tell(outcome, {"id": story.id, "state": story.state}, as_json=as_json)


def _approve_story(
    books: Books, story_id: str, allow: list[str] | None, show: Show, *, dry_run: bool
) -> dict[str, object]:
    story, grants = decisions.request_of(books, story_id)
    grants, effects = _grants(allow) if allow else grants, story.value(Field.EFFECTS)
    show(f"{story.id} {story.title}\nEffects:")
    show("\n".join(f"  {line}" for line in effects.splitlines()) or "  none are named")
    show(f"Guards lifted: {', '.join(grants) or 'none'}")
    if decisions.names_set_up(effects, books.project):
        show("It may also write the project's settings and hooks. Those then wait for `approve --settings`.")
    _point_out_rewording(books, story)
    if set(grants) - {Grant.COMMIT, Grant.TAG} and books.settings().sandbox:
        show("`sandbox` is on, so the session can reach only what Claude Code's sandbox settings allow.")
    if not dry_run:
        decisions.approve(books, story.id, effects, grants)
        show(f"Approved, for one session. {_next(books)}")
    state = story.state if dry_run else State.APPROVED
    return {"id": story.id, "state": state, "effects": effects, "grants": grants}


def _point_out_rewording(books: Books, story: Story) -> None:
    """The user types `approve` on the strength of a message that may no longer be true."""
    reworded = books.journal.latest(Reworded, story=story.id)
    if reworded and reworded.event.asked not in (None, story.value(Field.EFFECTS)):
        books.journal.append(Reworded(None), story.id)
        raise UserError(
            f"Nothing was approved, because these effects changed during a session. They were:\n{reworded.event.asked}",
            fix=f"If the new ones are right, run `todo-loop approve {story.id}` again.",
        )


def _next(books: Books) -> str:
    return "The run will pick it up." if is_held(books.project.root) else "Go on with `todo-loop run`."


def _grants(words: list[str]) -> list[str]:
    names = set(re.findall(r"[^\s,]+", " ".join(words).lower())) - {"none"}
    for unknown in sorted(names - set(Grant)):
        raise UserError(f"{unknown!r} cannot be allowed.", fix=f"Choose from {', '.join(Grant)}, or none.")
    return sorted(names)


def _approve_settings(books: Books, show: Show, *, dry_run: bool) -> list[str]:
    pending = books.pending(books.read())
    for key, (trusted, now) in pending.items():
        show(f"{setup.describe(key)}:\n  was: {_shown(trusted)}\n  now: {_shown(now)}")
        if not dry_run:
            books.journal.append(Released(key, now))
    if not pending:
        show("No change waits for approval.")
    elif not dry_run:
        show("Approved. Hooks and checks count at once, and settings from the next run.")
    return [setup.describe(key) for key in pending]


def _shown(value: str | None) -> str:
    if value and value.startswith(setup.DIGEST):
        return f"a version with the digest {value[: len(setup.DIGEST) + 12]}; read the file itself"
    return value.strip().replace("\n", "\n       ") if value else "nothing"
