"""Taking one story's change back, and bringing it back again."""

from dataclasses import dataclass
from typing import Literal

from todo_loop.backlog.editor import Editor
from todo_loop.backlog.story import Field, State, Story
from todo_loop.books.books import Books
from todo_loop.books.phrases import phrase
from todo_loop.errors import Exit, UserError
from todo_loop.journal.events import Changed, Reverted
from todo_loop.journal.record import Record
from todo_loop.runs.run import changes_of
from todo_loop.steering.sources import tick_source
from todo_loop.workspace.changes import Applied, Changes, Conflict, Nothing

_UNDONE = "undone"


@dataclass(frozen=True)
class Reversion:
    story: Story
    applied: Applied
    # The stories that build on it and have been worked on or are still to come.
    dependents: list[Story]


def require_changes(books: Books) -> Changes:
    if changes := changes_of(books):
        return changes
    raise UserError(
        "This project is not in a git repository, so no story's change is kept.",
        fix="Run `git init`, and later stories will have `diff` and `undo`.",
    )


def undo(books: Books, story_id: str, reason: str) -> Reversion:
    story, changes = books.sound().require(story_id), require_changes(books)
    outcome = changes.undo(story.id)
    if (
        isinstance(outcome, Nothing)
        and story.state is State.DONE
        and _had_nothing_left(books, changes, story)
    ):
        outcome = Applied((), books.project.backups)
    applied = _applied(books, story, "undo", outcome)

    def change(editor: Editor) -> None:
        notes = {Field.HANDOFF: phrase(editor.backlog.language, "undone", reason=reason).strip()}
        why = f"{_UNDONE}: {reason}" if reason else _UNDONE
        books.amend(
            editor, editor.backlog.require(story.id), by="user", state=State.BLOCKED, notes=notes, reason=why
        )

    books.edit(change)
    tick_source(books, None, story, done=False)
    return _reversion(books, story, applied)


def redo(books: Books, story_id: str) -> Reversion:
    """A story that was undone gets its state back. One that was set aside stays blocked."""
    story = books.sound().require(story_id)
    applied = _applied(books, story, "redo", require_changes(books).redo(story.id))
    last = books.journal.latest(Changed, story=story.id)

    def change(editor: Editor) -> Story:
        now = editor.backlog.require(story.id)
        if last and last.event.reason.startswith(_UNDONE) and now.state is State.BLOCKED:
            # An approval does not outlive an undo.
            state = State(last.event.before.replace("approved", "awaiting-approval"))
            note = phrase(editor.backlog.language, "undone", reason=last.event.reason[len(_UNDONE) + 2 :])
            editor.write(now.id, Field.HANDOFF, "", replacing=note.strip())
            books.amend(editor, now, by="user", state=state, reason="redone")
        return editor.backlog.require(story.id)

    if (after := books.edit(change)).state is State.DONE:
        tick_source(books, None, after, done=True)
    return _reversion(books, story, applied)


def _had_nothing_left(books: Books, changes: Changes, story: Story) -> bool:
    """It changed no file, or an earlier `undo` was killed between the files and TODO.md."""
    return changes.is_undone(story.id) or Record.of(books.journal, story.id).changed_nothing


def _applied(
    books: Books, story: Story, verb: Literal["undo", "redo"], outcome: Applied | Conflict | Nothing
) -> Applied:
    match outcome:
        case Conflict(files=files):
            raise UserError(
                f"Nothing was changed: the {verb} of {story.id} conflicts with later edits in "
                f"{', '.join(map(str, files))}.",
                fix=f"Undo the later story first, or edit by hand from `todo-loop diff {story.id}`.",
                code=Exit.FAILED,
            )
        case Nothing() if verb == "undo" and require_changes(books).is_undone(story.id):
            raise UserError(
                f"{story.id} has no change to undo: it was taken back already.",
                fix=f"`todo-loop redo {story.id}` brings it back.",
                code=Exit.FAILED,
            )
        case Nothing():
            raise UserError(
                f"{story.id} has no change to {verb}.",
                fix=f"`todo-loop diff {story.id}` shows what is kept of it.",
                code=Exit.FAILED,
            )
    saved = books.project.short(outcome.saved)
    books.journal.append(Reverted(verb, [str(path) for path in outcome.files], saved), story.id)
    return outcome


def _reversion(books: Books, story: Story, applied: Applied) -> Reversion:
    backlog = books.read()
    now = backlog.require(story.id)
    return Reversion(
        now, applied, [each for each in backlog.dependents(now) if each.state is not State.CANCELLED]
    )
