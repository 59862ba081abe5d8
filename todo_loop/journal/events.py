"""The journal's vocabulary.

A class's name and its fields are a stored format: rename neither, and give a new field a default.
Times are seconds since the epoch.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

CheckSource = Literal["verify", "project", "agent"]


class Event:
    """Something that happened, to a story or to the run."""


@dataclass(frozen=True)
class RunStarted(Event):
    pid: int
    # Every process of the run carries it, so that the next start can clear what a crash left.
    mark: str
    window: str
    billing: str
    jobs: int = 1


@dataclass(frozen=True)
class RunEnded(Event):
    reason: str
    exit_code: int


@dataclass(frozen=True)
class SessionStarted(Event):
    role: str
    model: str
    log: str
    resume: str | None = None
    # What the resumed conversation had cost before, in USD.
    spent: float = 0
    # The rest is for a story's session: the story as it stood, and whether an approval was spent on it.
    before: str = ""
    text: str = ""
    title: str = ""
    verify: list[str] = field(default_factory=list)
    approved: bool = False
    grants: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class SessionEnded(Event):
    # The name of a class in agents.endings.
    ending: str
    detail: str = ""
    answer: dict[str, Any] | None = None
    conversation: str | None = None
    model: str | None = None
    exit_code: int = 0
    seconds: float = 0
    cost: float | None = None
    cost_estimated: bool = False
    input_tokens: int = 0
    output_tokens: int = 0
    tool_calls: int = 0
    commands: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    denials: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class CheckedBefore(Event):
    """How the project's check stood before a story's work began."""

    command: str
    passed: bool


@dataclass(frozen=True)
class Checked(Event):
    command: str
    source: CheckSource
    exit_code: int
    passed: bool
    output: str
    seconds: float
    timed_out: bool = False
    # A project check that was red before the story says nothing about it, either way.
    counts: bool = True


@dataclass(frozen=True)
class Settled(Event):
    """What follows from a story's session. It is written first, so that a crash can finish applying it."""

    state: str
    reason: str
    interrupted: bool = False
    blocked_by_supervisor: bool = False
    approval_returned: bool = False
    # The session never really began, so the story's heading is put back as it was.
    as_it_was: bool = False
    start_afresh: bool = False
    # Text for the story's fields, by the field's English name.
    writes: dict[str, str] = field(default_factory=dict)
    # What the story's next session is told.
    feedback: str = ""
    # Which checks proved it. None did if this is empty.
    proof: list[CheckSource] = field(default_factory=list)
    changed_nothing: bool = False
    agent_verify: str = ""
    grants: list[str] = field(default_factory=list)
    split: list[dict[str, Any]] = field(default_factory=list)


@dataclass(frozen=True)
class Closed(Event):
    """Everything that a `Settled` asked for has been done."""


@dataclass(frozen=True)
class Changed(Event):
    """A story is about to be edited in TODO.md."""

    before: str
    after: str
    by: Literal["supervisor", "user"]
    reason: str = ""
    # Our own text as it now stands in each field, so that nobody else's is ever replaced.
    written: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Added(Event):
    # What wrote the story: user, split, refill, plan, import or repeat.
    origin: str
    parent: str | None = None


@dataclass(frozen=True)
class Claimed(Event):
    """`done` appeared in TODO.md while a session could write there. It is yet to be checked."""


@dataclass(frozen=True)
class ClaimChecked(Event):
    passed: bool
    proof: list[CheckSource] = field(default_factory=list)


@dataclass(frozen=True)
class Requested(Event):
    """A session asked for approval of exactly this text."""

    effects: str
    grants: list[str]


@dataclass(frozen=True)
class Reworded(Event):
    """A request's effects changed while a session could write. `asked` is None once the user has seen that."""

    asked: str | None


@dataclass(frozen=True)
class Approved(Event):
    effects: str
    grants: list[str]


@dataclass(frozen=True)
class Replied(Event):
    """The user answered a story's question."""

    question: str
    text: str


@dataclass(frozen=True)
class Held(Event):
    """A setting, hook or `verify` changed while a session could write. `trusted` stays in use."""

    key: str
    trusted: str | None


@dataclass(frozen=True)
class Released(Event):
    key: str
    value: str | None


@dataclass(frozen=True)
class Paused(Event):
    """No session may start before `resume_at`: for these models, or for all of the agent's if none is named."""

    cause: Literal["limit", "overage", "outage", "reserve"]
    message: str
    resume_at: float
    # False where `resume_at` is only our next probe.
    known: bool
    models: list[str] = field(default_factory=list)
    agent: str = "claude"


@dataclass(frozen=True)
class PausesForgotten(Event):
    """The user asked to try at once, whatever reset time was known."""


@dataclass(frozen=True)
class QuotaSeen(Event):
    window: str
    used: float
    resets_at: float | None


@dataclass(frozen=True)
class Waited(Event):
    cause: str
    seconds: float


@dataclass(frozen=True)
class Reverted(Event):
    action: Literal["undo", "redo", "set aside"]
    files: list[str]
    saved: str


@dataclass(frozen=True)
class Committed(Event):
    sha: str
    pushed: bool


@dataclass(frozen=True)
class Refilled(Event):
    """One pass of a refill has ended."""

    label: str
    status: Literal["ok", "fail", "limit"]
    lens: str = ""
    reason: str = ""
    added: list[str] = field(default_factory=list)
    # The titles of the ideas that were taken up.
    chosen: list[str] = field(default_factory=list)
    log: str = ""


@dataclass(frozen=True)
class Graded(Event):
    verdict: Literal["pass", "mismatch", "undecidable"]
    findings: str
    grader: str
    audit: str
    # False where the grader gave no verdict, so that the story is still to be graded.
    answered: bool = True
    reopened: bool = False
    # A digest of the story's state and evidence, which a person may change without a word in the journal.
    claim: str = ""


@dataclass(frozen=True)
class GradeOwed(Event):
    """A run with `--grade` finished the story. If that run cannot grade it, the next such run does."""


@dataclass(frozen=True)
class Flagged(Event):
    """A session found something that cannot wait for the morning."""

    text: str


@dataclass(frozen=True)
class Delivered(Event):
    """A notification was sent, or could not be. `channel` never holds a credential."""

    channel: str
    occasion: str
    problem: str = ""
    # Names what was said, where it is to be said only once.
    key: str = ""


@dataclass(frozen=True)
class Heard(Event):
    """A message came in. Its text is not kept, as it may hold a code."""

    source: str
    verb: str
    refusal: str = ""


@dataclass(frozen=True)
class Polled(Event):
    """A source of the inbox has this problem, or no longer has one."""

    source: str
    problem: str


@dataclass(frozen=True)
class Noticed(Event):
    """Something that the user should hear of in the morning."""

    text: str


@dataclass(frozen=True)
class Stepped(Event):
    """A step was ticked or opened. One that the story's `steps` does not list is added after them."""

    step: str
    done: bool


@dataclass(frozen=True)
class Progressed(Event):
    percent: int


@dataclass(frozen=True)
class Logged(Event):
    """Time spent outside any session."""

    minutes: float
    text: str = ""


@dataclass(frozen=True)
class Noted(Event):
    """What whoever carries the story on should know."""

    text: str


@dataclass(frozen=True)
class Linked(Event):
    # A story's ID, or the title of any other note.
    target: str


@dataclass(frozen=True)
class Flushed(Event):
    """The events up to this position are in a daily memory file."""

    position: int


@dataclass(frozen=True)
class Dated(Event):
    """When a story was finished, where the journal had no such time or an impossible one."""

    completed: float


@dataclass(frozen=True)
class Mended(Event):
    """`doctor --fix` is about to put this right."""

    problem: str


@dataclass(frozen=True)
class Exchanged(Event):
    """The user imported this file, or exported the backlog to it."""

    action: Literal["import", "export"]
    path: str


@dataclass(frozen=True)
class SourceTicked(Event):
    """What a finished story's marks said in this file, so that `undo` can put the same words back."""

    path: str
    before: list[str]


@dataclass(frozen=True)
class HistoryLine(Event):
    line: str
