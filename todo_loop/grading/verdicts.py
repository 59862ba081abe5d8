"""Each story's standing verdict."""

import hashlib
from collections.abc import Sequence
from typing import Literal

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, State, Story
from todo_loop.journal.store import Journal

Verdict = Literal["pass", "mismatch", "undecidable"]
_MOST_NAMED = 10


def claim_of(story: Story, state: State) -> str:
    words = [state.value, *story.value(Field.EVIDENCE).split()]
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]


def latest(journal: Journal, backlog: Backlog) -> dict[str, str]:
    """A failed try never hides a real verdict."""
    return {story: verdict for story, verdict, _ in standing(journal, backlog)}


def disputed(journal: Journal, backlog: Backlog) -> list[str]:
    return [story for story, verdict in latest(journal, backlog).items() if verdict == "mismatch"]


def dispute(stories: Sequence[str]) -> str:
    more = f" and {len(stories) - _MOST_NAMED} more" if stories[_MOST_NAMED:] else ""
    named = ", ".join(stories[:_MOST_NAMED])
    return f"The grader found a mismatch in {named}{more}. See `todo-loop show {stories[0]}`."


def standing(journal: Journal, backlog: Backlog) -> list[tuple[str, Verdict, bool]]:
    """The gradings since each story last changed its state or its evidence, and whether the grader answered.

    The failed tries come first, then the rest, oldest first.
    """
    rows = journal.select(
        """SELECT story, json_extract(data, '$.verdict'), json_extract(data, '$.answered'),
            json_extract(data, '$.claim') FROM events graded
        WHERE kind = 'Graded' AND NOT EXISTS (
            SELECT 1 FROM events WHERE story = graded.story AND id > graded.id AND (+kind = 'Added'
                OR (+kind = 'Changed' AND json_extract(data, '$.before') != json_extract(data, '$.after'))))
        ORDER BY 3, id"""
    )
    return [
        (id, verdict, answered)
        for id, verdict, answered, claim in rows
        if (story := backlog.get(id)) and (not claim or claim == claim_of(story, story.state))
    ]
