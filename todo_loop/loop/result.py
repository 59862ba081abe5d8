"""What a story's session returns."""

from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import ValidationError

from todo_loop.agents.schema import schema_of
from todo_loop.runs.results import Entry, Lenient, Proposal, Result, Text


class StoryResult(Result):
    state: Literal["done", "doing", "blocked", "needs-user", "awaiting-approval"]
    evidence: Text = ""
    """What you ran and saw, and what you did not check."""
    handoff: Text = ""
    """What the next session or story must know; or your question; or why it is blocked."""
    verify: Text = ""
    """Only if the story has none: a shell command that exits 0 only when it is done."""
    effects: Text = ""
    """With awaiting-approval: the exact commands to approve."""
    grants: Annotated[tuple[Literal["commit", "push", "tag", "gh", "publish", "schedule"], ...], Lenient] = ()
    split: Annotated[tuple[Proposal, ...], Lenient] = ()
    report: Annotated[Entry | None, Lenient] = None
    urgent: Text = ""
    """Only for a discovery worth waking the user for, such as a leaked key."""


@cache
def schema() -> dict[str, Any]:
    return schema_of(StoryResult)


def read(answer: dict[str, Any] | None) -> StoryResult | None:
    with suppress(ValidationError):
        return StoryResult.model_validate(answer)
    return None
