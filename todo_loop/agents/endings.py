"""Every way in which a session can end. Each has exactly one consequence."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any


@dataclass(frozen=True)
class Answered:
    """It returned a structured result. The caller validates it."""

    value: dict[str, Any]


@dataclass(frozen=True)
class Unfinished:
    """The model was at work and gave no result: it just stopped, crashed, fell silent or ran out of time."""

    reason: str


@dataclass(frozen=True)
class UsageLimit:
    """The account ran out, or passed into paid overage."""

    message: str
    resets_at: datetime | None
    # An epoch is exact; a spoken time has been rounded to the minute or the hour.
    exact: bool = False
    # The model family that is limited, in lower case, or None for all of them.
    model: str | None = None
    overage: bool = False


@dataclass(frozen=True)
class Outage:
    """The service or the network failed, or the machine slept under the session."""

    message: str


@dataclass(frozen=True)
class Unusable:
    """No session can work until the user acts."""

    cause: str
    fix: str


@dataclass(frozen=True)
class Refused:
    """This request can never work: an unknown model, a refusal, a prompt that is too long."""

    reason: str


@dataclass(frozen=True)
class Unrecognised:
    """It failed in an unknown way, or never started, before the model said anything."""

    message: str


@dataclass(frozen=True)
class ResumeFailed:
    """The conversation to resume no longer exists."""


@dataclass(frozen=True)
class BudgetSpent:
    """It reached the spending cap that it was given."""


@dataclass(frozen=True)
class Stopped:
    """We ended it for a reason that is not its own: `stop`, Ctrl-C, the end of the window."""

    reason: str


Ending = (
    Answered
    | Unfinished
    | UsageLimit
    | Outage
    | Unusable
    | Refused
    | Unrecognised
    | ResumeFailed
    | BudgetSpent
    | Stopped
)
