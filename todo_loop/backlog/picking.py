"""Which stories can start, in which order, and why the others cannot."""

from collections.abc import Iterator

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, Priority, State, Story
from todo_loop.backlog.words import GoalState

_AGENTS = frozenset({"", "agent", "claude", "codex"})
_STARTABLE = (State.TODO, State.APPROVED)
_HELD = {
    State.DONE: "it is done",
    State.CANCELLED: "it is cancelled",
    State.BLOCKED: "it is blocked",
    State.NEEDS_USER: "it needs your answer",
    State.AWAITING_APPROVAL: "it awaits your approval",
}


def ready(backlog: Backlog) -> Iterator[Story]:
    """Yield interrupted work first, then by priority, then the user's before refilled ones, in file order."""
    return (story for story in _in_order(backlog) if why_waiting(backlog, story) is None)


def _in_order(backlog: Backlog) -> Iterator[Story]:
    # Looking a member up on its enum costs more than the rest of these loops.
    doing = State.DOING
    yield from [story for story in backlog.stories if story.state is doing]
    waiting = [story for story in backlog.stories if story.state in _STARTABLE]
    for priority in Priority:
        refilled = []
        for story in (story for story in waiting if backlog.priority_of(story) is priority):
            if is_refilled(story):
                refilled.append(story)
            else:
                yield story
        yield from refilled


def is_refilled(story: Story) -> bool:
    # Not by our own sections: a story that the user adds at the end of the file is in the last of them.
    return story.section.startswith("lens-next") or story.value(Field.SOURCE).startswith("refill (")


def why_waiting(backlog: Backlog, story: Story) -> str | None:
    """Return None for a story that can start now."""
    if story.state in _HELD:
        return _HELD[story.state]
    assignee = story.value(Field.ASSIGNEE)
    if assignee.strip("@`*_").lower() not in _AGENTS:
        return f"it is assigned to {assignee}"
    if (goal := backlog.goal_of(story)) and goal.state is not GoalState.ACTIVE:
        return f"its goal, {goal.id}, is {goal.state}"
    if story.state is State.DOING:
        return None
    unmet = []
    for name in backlog.graph.references(backlog.position(story)):
        needed = backlog.get(name)
        if not needed or not _satisfies(needed, story):
            unmet.append(f"{name} ({needed.state if needed else 'missing'})")
    return f"it waits for {', '.join(unmet)}" if unmet else None


def _satisfies(needed: Story, story: Story) -> bool:
    if needed.state is State.DONE:
        return True
    # Local work can build on local work, but an outside effect must follow the effects that it depends on.
    only_effect_left = needed.state in (State.AWAITING_APPROVAL, State.APPROVED)
    return only_effect_left and story.state is not State.APPROVED and bool(needed.value(Field.EVIDENCE))
