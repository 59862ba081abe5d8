"""What the journal says about one story, folded into a value."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from todo_loop.journal import events
from todo_loop.journal.store import Entry, Journal

# While a story passes between these, one attempt at it goes on.
_UNDER_WAY = ("todo", "doing")


@dataclass
class OpenSession:
    """A session whose consequences have not all been carried out."""

    id: str
    at: float
    started: events.SessionStarted
    ended: events.SessionEnded | None = None
    settled: events.Settled | None = None


@dataclass
class Attempt:
    """What the sessions on a story share, until it is done or waits for the user."""

    interruptions: int = 0
    cost: float = 0
    conversation: str | None = None
    conversation_cost: float = 0
    feedback: str = ""
    agent_verify: str = ""
    has_split: bool = False


@dataclass
class Record:
    attempt: Attempt = field(default_factory=Attempt)
    # As they stood at the latest session, and after the latest change that we know of.
    title: str = ""
    state: str = ""
    open: OpenSession | None = None
    sessions: list[Entry[events.SessionEnded]] = field(default_factory=list)
    # The checks of the latest session or claim.
    checks: list[events.Checked] = field(default_factory=list)
    check_before: events.CheckedBefore | None = None
    proof: list[events.CheckSource] = field(default_factory=list)
    changed_nothing: bool = False
    written: dict[str, str] = field(default_factory=dict)
    parent: str | None = None
    claimed: bool = False
    request: events.Requested | None = None
    approval: events.Approved | None = None
    approval_spent: bool = False
    replies: list[events.Replied] = field(default_factory=list)

    @classmethod
    def of(cls, journal: Journal, story: str) -> "Record":
        return cls.folded(journal.find(story=story))

    @classmethod
    def folded(cls, entries: Iterable[Entry[events.Event]]) -> "Record":
        record = cls()
        for entry in entries:
            # An ID can be used again for another story.
            record = cls() if isinstance(entry.event, events.Added) else record
            record._take(entry)
        return record

    def is_of_another(self, title: str, state: str) -> bool:
        """Whether the ID has been given to a new story by hand. One that was only reworded keeps its record."""
        if self.title in ("", title) or self.state == state:
            return False
        from difflib import SequenceMatcher

        return self.state in ("done", "cancelled") or SequenceMatcher(None, self.title, title).ratio() < 0.5

    @property
    def cost(self) -> float:
        return sum(session.event.cost or 0 for session in self.sessions)

    @property
    def denials(self) -> list[str]:
        return [denial for session in self.sessions for denial in session.event.denials]

    def _take(self, entry: Entry[events.Event]) -> None:
        match event := entry.event:
            case events.SessionStarted(role="story"):
                self._started(OpenSession(entry.session or "", entry.at, event))
            case events.SessionEnded() if self.open and self.open.id == entry.session:
                self.sessions.append(Entry(entry.id, entry.at, entry.run, entry.story, entry.session, event))
                self._ended(self.open, event)
            case events.Settled() if self.open:
                self._settled(self.open, event)
            case events.Closed():
                self.open = None
            case events.Changed():
                self._changed(event)
            case events.CheckedBefore():
                self.check_before = event
            case events.Checked():
                self.checks = [check for check in self.checks if check.command != event.command] + [event]
            case events.Added():
                self.parent = event.parent
            case events.Claimed():
                self.claimed = True
            case events.ClaimChecked():
                self.claimed, self.proof = False, event.proof
            case events.Requested():
                self.request = event
            case events.Approved():
                self.approval, self.approval_spent = event, False
            case events.Replied():
                self.replies.append(event)

    def _started(self, session: OpenSession) -> None:
        self.open, self.checks, self.title = session, [], session.started.title
        self.approval_spent |= session.started.approved
        if session.started.resume is None:
            self.attempt.conversation, self.attempt.conversation_cost = None, 0

    def _ended(self, session: OpenSession, ended: events.SessionEnded) -> None:
        session.ended = ended
        attempt = self.attempt
        attempt.cost += ended.cost or 0
        attempt.conversation_cost += 0 if ended.cost_estimated else ended.cost or 0
        lost = ended.ending == "ResumeFailed"
        attempt.conversation = None if lost else ended.conversation or attempt.conversation

    def _settled(self, session: OpenSession, settled: events.Settled) -> None:
        session.settled = settled
        self.proof, self.changed_nothing = settled.proof, settled.changed_nothing
        self.approval_spent &= not settled.approval_returned
        attempt = self.attempt
        attempt.agent_verify = settled.agent_verify or attempt.agent_verify
        attempt.interruptions += settled.interrupted
        attempt.feedback = settled.feedback or attempt.feedback
        if settled.start_afresh:
            attempt.conversation = None
        if settled.split:
            attempt.has_split, attempt.conversation, attempt.feedback = True, None, ""

    def _changed(self, changed: events.Changed) -> None:
        self.written |= changed.written
        self.state = changed.after
        if changed.before == changed.after:
            return
        if not {changed.before, changed.after} <= {"approved", "doing"} and changed.after != "approved":
            self.approval = None
        if changed.after not in _UNDER_WAY:
            self.attempt = Attempt()
        if changed.after in ("done", "blocked", "cancelled"):
            self.check_before = None
        if changed.after == "done":
            self.claimed = False
        if changed.by == "user":
            self.claimed = False
            if changed.after in _UNDER_WAY:
                self.proof = []


def proven(journal: Journal) -> set[str]:
    """The stories whose `Record.proof` is not empty, without folding each one."""
    rows = journal.select(
        """SELECT story, max(id), json_array_length(data, '$.proof') FROM events
        WHERE kind IN ('Settled', 'ClaimChecked', 'Added') OR (kind = 'Changed' AND json_extract(data, '$.by') = 'user'
            AND json_extract(data, '$.after') IN ('todo', 'doing')
            AND json_extract(data, '$.after') != json_extract(data, '$.before'))
        GROUP BY story"""
    )
    return {story for story, _, proofs in rows if proofs}


def awaiting(journal: Journal, opener: type[events.Event], closer: type[events.Event]) -> list[str]:
    """The stories whose latest `opener` has no `closer` after it, oldest first."""
    rows = journal.select(
        """SELECT story, max(id), kind FROM events WHERE kind IN (?, ?) AND story IS NOT NULL
        GROUP BY story ORDER BY 2""",
        (opener.__name__, closer.__name__),
    )
    return [story for story, _, kind in rows if kind == opener.__name__]
