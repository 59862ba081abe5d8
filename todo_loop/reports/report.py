"""What a report says, as values. Text from outside has been masked and cut to size."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import Literal

from todo_loop.backlog.story import Language, State
from todo_loop.journal import events
from todo_loop.reports.store import Account, Kind
from todo_loop.reports.timeline import Timeline
from todo_loop.workspace.changes import FileChange


class Risk(StrEnum):
    """A reason to look at a story, the gravest first."""

    MISMATCH = "mismatch"
    UNVERIFIED = "unverified"
    TESTS_DELETED = "tests deleted"
    LARGE_CHANGE = "large change"
    CHANGED_NOTHING = "changed nothing"
    OWN_CHECK = "own check"

    @property
    def grave(self) -> bool:
        """Something is known to be wrong or gone, rather than merely unproved."""
        return self in (Risk.MISMATCH, Risk.TESTS_DELETED)


@dataclass(frozen=True)
class Usage:
    sessions: int = 0
    seconds: float = 0
    # None where no session gave one.
    cost: float | None = None
    # Some session gave no cost, so the sum is a lower bound.
    partial: bool = False
    estimated: bool = False
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Measured:
    """What the supervisor saw for itself."""

    usage: Usage
    model: str
    # Why the story is not done, unless it was the agent who said so.
    reason: str
    proof: list[events.CheckSource]
    changed_nothing: bool
    checks: list[events.Checked]
    # None outside git, or once the snapshots have been pruned.
    files: list[FileChange] | None
    deleted_tests: list[str]
    denials: list[str]
    grade: events.Graded | None
    reverted: events.Reverted | None
    commit: events.Committed | None


@dataclass(frozen=True)
class Work:
    """A story as a run left it. Where the journal does not know it, all is empty."""

    title: str = ""
    state: State | None = None
    measured: Measured | None = None
    # The agent's own question, or its reason for stopping.
    said: str = ""


@dataclass(frozen=True)
class Card:
    stories: list[str]
    title: str
    # The latest first.
    accounts: list[Account]
    state: State | None = None
    # Given only where the story has moved on since the run.
    state_now: State | None = None
    measured: Measured | None = None
    risks: list[Risk] = field(default_factory=list)
    # The story on whose card this one's account is, where one account covers both.
    told_with: str = ""
    said: str = ""

    @property
    def checked(self) -> bool:
        return self.state is State.DONE and bool(self.measured and self.measured.proof)

    @property
    def is_long(self) -> bool:
        """It may fill a page, so keeping it in one piece would only leave a gap."""
        points = (point for account in self.accounts for item in account.items.values() for point in item)
        return sum(map(len, points)) > 2000


@dataclass(frozen=True)
class Decision:
    story: str
    title: str
    # A state, or "held" for a change to the settings.
    kind: str
    about: str
    command: str


@dataclass(frozen=True)
class Approval:
    story: str
    title: str
    effects: str


@dataclass(frozen=True)
class Remark:
    story: str
    text: str


@dataclass(frozen=True)
class Ending:
    how: Literal["ended", "running", "killed", "unknown"]
    reason: str = ""


@dataclass(frozen=True)
class Report:
    kind: Kind
    language: Language
    project: str
    stamp: str
    built: datetime
    ending: Ending
    cards: list[Card]
    # Of each story on a card.
    titles: dict[str, str]
    decisions: list[Decision]
    approvals: list[Approval]
    # None for a run that the journal does not know.
    timeline: Timeline | None
    usage: Usage
    billing: str
    quota: list[events.QuotaSeen]
    refills: list[events.Refilled]
    urgent: list[Remark]
    notices: list[Remark]
