"""The user's answers to what waits for them: approve, reject and answer."""

from collections.abc import Sequence

from todo_loop.backlog.editor import Editor
from todo_loop.backlog.story import Field, State, Story
from todo_loop.books.books import Books
from todo_loop.books.phrases import phrase
from todo_loop.errors import UserError
from todo_loop.guards.commands import grants_named
from todo_loop.journal import events
from todo_loop.journal.record import Record
from todo_loop.masking import one_line
from todo_loop.project import Project


def grants_for(story: Story, record: Record) -> list[str]:
    """What the request asked for, if its text still stands; else what the commands in the text need."""
    effects, request = story.value(Field.EFFECTS), record.request
    if request and request.grants and request.effects.split() == effects.split():
        return request.grants
    return sorted(grant.value for grant in grants_named(effects))


def names_set_up(effects: str, project: Project) -> bool:
    """Whether approving this text lets its session write the project's settings and hooks."""
    return project.settings_file.name in effects or project.short(project.state) in effects


def request_of(books: Books, story_id: str) -> tuple[Story, list[str]]:
    story = _in_state(books.sound().require(story_id), "approved", State.AWAITING_APPROVAL, State.APPROVED)
    return story, grants_for(story, Record.of(books.journal, story.id))


def approve(books: Books, story_id: str, effects: str, grants: Sequence[str]) -> None:
    """Approve exactly these effects, which are the ones that the user was shown."""

    def change(editor: Editor) -> None:
        story = _in_state(
            editor.backlog.require(story_id), "approved", State.AWAITING_APPROVAL, State.APPROVED
        )
        if story.value(Field.EFFECTS) != effects:
            raise UserError(
                f"The effects of {story.id} have changed, so nothing was approved.",
                fix=f"Read them again with `todo-loop approve {story.id}`.",
            )
        books.journal.append(events.Approved(effects, list(grants)), story.id)
        books.amend(editor, story, by="user", state=State.APPROVED, reason="approved")

    books.edit(change)


def reject(books: Books, story_id: str, reason: str) -> Story:
    def change(editor: Editor) -> Story:
        waits = (State.AWAITING_APPROVAL, State.APPROVED, State.NEEDS_USER, State.BLOCKED)
        story = _in_state(editor.backlog.require(story_id), "rejected", *waits)
        notes = {Field.HANDOFF: phrase(editor.backlog.language, "rejected", reason=reason).strip()}
        why = one_line(f"rejected: {reason}" if reason else "rejected", 1000)
        books.amend(editor, story, by="user", state=State.CANCELLED, notes=notes, reason=why)
        return story

    books.sound()
    return books.edit(change)


def answer(books: Books, story_id: str, text: str) -> Story:
    """A story that waited goes back to `todo`. Any other that is still open keeps its state."""
    if not text.strip():
        raise UserError("The answer is empty.", fix=f'Write it in quotes: todo-loop answer {story_id} "TEXT"')

    def change(editor: Editor) -> Story:
        waits = (State.NEEDS_USER, State.BLOCKED, State.AWAITING_APPROVAL)
        story = _in_state(editor.backlog.require(story_id), "answered", *waits, State.TODO, State.DOING)
        question = one_line(story.value(Field.HANDOFF), 1000) if story.state in waits else ""
        books.journal.append(events.Replied(question, text), story.id)
        notes = {Field.HANDOFF: phrase(editor.backlog.language, "answered", text=text)}
        state = State.TODO if story.state in waits else None
        books.amend(editor, story, by="user", state=state, notes=notes, reason="answered")
        return editor.backlog.require(story.id)

    books.sound()
    return books.edit(change)


def _in_state(story: Story, verb: str, *states: State) -> Story:
    if story.state is State.DONE and verb == "rejected":
        raise UserError(
            f"{story.id} is done, so it cannot be rejected.",
            fix=f"`todo-loop undo {story.id}` takes its change back.",
        )
    if story.state not in states:
        raise UserError(
            f"{story.id} is {story.state}, so it cannot be {verb}.",
            fix=f"`todo-loop status` lists what waits for you, and `todo-loop set {story.id} --state` moves a story.",
        )
    return story
