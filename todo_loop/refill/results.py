"""What refill and plan sessions return."""

from typing import Annotated, TypeVar

from pydantic import AfterValidator, Field, ValidationError

from todo_loop.errors import UserError
from todo_loop.runs.results import Entry, Lenient, Names, Proposal, Result, Text

R = TypeVar("R", bound=Result)
Flag = Annotated[bool, Lenient]
Score = Annotated[float, AfterValidator(lambda score: max(0.0, min(10.0, score))), Lenient]


class Suggestion(Proposal):
    repairs_check: Flag = False
    """It makes the failing project check pass."""
    changes_setup: Flag = False
    """It changes todo-loop's own set-up. `effects` holds the diff."""


class Idea(Result):
    title: Text = ""
    frequency: Score = 0
    failures: Score = 0
    burden: Score = 0
    cost: Score = 0
    """10 is the cheapest to keep."""
    chosen: Flag = False

    @property
    def score(self) -> float:
        return 3 * self.frequency + 3 * self.failures + 2 * self.burden + 2 * self.cost


class Report(Entry):
    title: Text = ""
    """The idea's title."""
    stories: Names = Field(default_factory=list)
    """The keys of its stories."""


class Findings(Result):
    stories: list[Suggestion]
    ideas: Annotated[list[Idea], Lenient] = Field(default_factory=list)
    reports: Annotated[list[Report], Lenient] = Field(default_factory=list)


class Plan(Result):
    stories: list[Suggestion]
    notes: Text = ""
    """For the user: what you assumed, and what you left out."""


def read(model: type[R], answer: object) -> R:
    try:
        return model.model_validate(answer)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise UserError(f"the result cannot be read ({where}: {problem['msg']})", fix="Try again.") from None
