"""What changed in TODO.md, while a session could write there, that cannot be taken on trust."""

from collections.abc import Iterator
from dataclasses import dataclass

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, State, Story

_UNDER_WAY = (State.TODO, State.DOING, State.APPROVED)
RESULTS = (Field.EVIDENCE, Field.HANDOFF)


@dataclass(frozen=True)
class Unapproved:
    story: str
    back_to: State


@dataclass(frozen=True)
class Unchecked:
    """It became `done`."""

    story: str
    back_to: State


@dataclass(frozen=True)
class Overwritten:
    """An older copy of the file was saved over a story's result."""

    before: Story


@dataclass(frozen=True)
class Reverified:
    story: str
    trusted: str


@dataclass(frozen=True)
class Reworded:
    """The effects of a story that awaits approval are no longer those that the user was told of."""

    story: str
    asked: str


Finding = Unapproved | Unchecked | Overwritten | Reverified | Reworded


def findings(before: Backlog, after: Backlog) -> Iterator[Finding]:
    pairs = [(before.get(story.id), story) for story in after.stories]
    edited = [(old, new) for old, new in pairs if old and old.text != new.text]
    is_older_copy = any(_lost_its_result(old, new) for old, new in edited)
    for old, new in edited:
        yield from _edited(old, new)
        if is_older_copy and (old.state, new.state) == (State.DOING, State.TODO):
            yield Overwritten(old)
    for earlier, story in pairs:
        yield from () if earlier else _new(story)


def _new(story: Story) -> Iterator[Finding]:
    if story.state is State.APPROVED:
        yield Unapproved(story.id, State.AWAITING_APPROVAL)
    elif story.state is State.DONE:
        yield Unchecked(story.id, State.TODO)


def _edited(before: Story, after: Story) -> Iterator[Finding]:
    if before.value(Field.VERIFY) != after.value(Field.VERIFY):
        yield Reverified(after.id, before.value(Field.VERIFY))
    if before.state is State.AWAITING_APPROVAL and before.value(Field.EFFECTS) != after.value(Field.EFFECTS):
        yield Reworded(after.id, before.value(Field.EFFECTS))
    if _lost_its_result(before, after):
        yield Overwritten(before)
    elif after.state is State.APPROVED and before.state is not State.APPROVED:
        yield Unapproved(after.id, before.state)
    elif after.state is State.APPROVED and before.text.split() != after.text.split():
        yield Unapproved(after.id, State.AWAITING_APPROVAL)
    elif after.state is State.DONE and before.state is not State.DONE:
        yield Unchecked(after.id, before.state)


def _lost_its_result(before: Story, after: Story) -> bool:
    if before.state in _UNDER_WAY or after.state not in _UNDER_WAY:
        return False
    results = [(before.value(field), after.value(field)) for field in RESULTS if before.value(field)]
    if before.state in (State.NEEDS_USER, State.BLOCKED):
        # Other words in their place are the user's answer.
        return bool(results) and not any(map(after.value, RESULTS))
    return bool(results) and all(old not in new for old, new in results)
