"""The stories that only the user can move on, each with the command to type."""

from dataclasses import dataclass

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, State, Story

_COMMANDS = {
    State.AWAITING_APPROVAL: "todo-loop approve {}",
    State.NEEDS_USER: 'todo-loop answer {} "TEXT"',
    State.BLOCKED: "todo-loop show {}",
}


@dataclass(frozen=True)
class Waiting:
    story: str
    title: str
    state: State
    # The effects, the question or the reason.
    about: str
    command: str


def waiting_for_user(backlog: Backlog) -> list[Waiting]:
    return [_waiting(story) for story in backlog.stories if story.state in _COMMANDS]


def _waiting(story: Story) -> Waiting:
    about = story.value(Field.EFFECTS if story.state is State.AWAITING_APPROVAL else Field.HANDOFF)
    return Waiting(story.id, story.title, story.state, about, _COMMANDS[story.state].format(story.id))
