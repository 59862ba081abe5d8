"""What the user made of earlier stories: which were cancelled, rejected or undone, and why."""

from dataclasses import dataclass
from typing import Literal

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, State, Story
from todo_loop.journal.events import Changed, Reverted
from todo_loop.journal.store import Entry, Journal

Verb = Literal["cancelled", "rejected", "undone"]


@dataclass(frozen=True)
class Verdict:
    story: Story
    verb: Verb
    reason: str


@dataclass(frozen=True)
class Verdicts:
    turned_down: dict[str, Verdict]
    """By story, with the most recent last."""
    done_at: dict[str, float]

    @classmethod
    def of(cls, backlog: Backlog, journal: Journal) -> "Verdicts":
        verbs: dict[str, Verb] = {s.id: "cancelled" for s in backlog.stories if s.state is State.CANCELLED}
        reasons: dict[str, str] = {}
        done_at: dict[str, float] = {}
        entries: list[Entry[Changed | Reverted]] = journal.find(Changed, Reverted)
        for entry in entries:
            id, event = entry.story or "", entry.event
            if isinstance(event, Reverted):
                if event.action != "set aside":
                    _put_last(verbs, id, "undone" if event.action == "undo" else None)
            elif event.after == State.DONE != event.before:
                done_at[id] = entry.at
                verbs.pop(id, None)
            elif event.by == "user":
                # The user's own words follow a colon, as in "rejected: too early".
                reasons[id] = event.reason.partition(": ")[2] or reasons.get(id, "")
                if event.before == State.AWAITING_APPROVAL and event.after == State.CANCELLED:
                    _put_last(verbs, id, "rejected")
        verdicts = {}
        for story in backlog.stories:
            verb = verbs.get(story.id)
            if story.state is State.CANCELLED or verb == "undone":
                reason = reasons.get(story.id) or story.value(Field.HANDOFF).rpartition("\n")[2]
                verdicts[story.id] = Verdict(story, verb or "cancelled", reason)
        return cls({id: verdicts.pop(id) for id in verbs if id in verdicts} | verdicts, done_at)


def _put_last(verbs: dict[str, Verb], id: str, verb: Verb | None) -> None:
    verbs.pop(id, None)
    if verb:
        verbs[id] = verb
