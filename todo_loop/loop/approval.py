"""The approval, if any, that a story's next session may use."""

from todo_loop.backlog.story import Field, State, Story
from todo_loop.guards.guard import SET_UP
from todo_loop.journal.events import Approved
from todo_loop.journal.record import Record
from todo_loop.project import Project
from todo_loop.steering.decisions import grants_for, names_set_up


def lifted(approved: Approved | None, project: Project) -> frozenset[str]:
    """An approved change to the set-up may be written. It is still held until `approve --settings`."""
    if not approved:
        return frozenset()
    return frozenset(approved.grants) | ({SET_UP} if names_set_up(approved.effects, project) else set())


def flaw(approved: Approved, story: Story, record: Record) -> str | None:
    """Name the phrase that says why this approval cannot be used."""
    if approved.effects.split() != story.value(Field.EFFECTS).split():
        return "approval outdated"
    # An editor that still held the approved heading has saved it over the finished story.
    return "approval used" if approved is not record.approval and record.state == State.DONE else None


def standing(story: Story, record: Record) -> Approved | None:
    """What was approved and is still unused. It may be for other effects than the story now has."""
    if story.state in (State.APPROVED, State.DOING) and record.approval and not record.approval_spent:
        return record.approval
    if story.state is State.APPROVED:
        # The user edited the heading, at a time when no session could have.
        return Approved(story.value(Field.EFFECTS), grants_for(story, record))
    return None
