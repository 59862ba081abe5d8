"""A request's code. It is stored nowhere: it is worked out from a key and from all that it is good for."""

import hmac
import json
from dataclasses import dataclass

from todo_loop.backlog.story import Field, State, Story
from todo_loop.journal.events import Changed
from todo_loop.journal.record import Record
from todo_loop.journal.store import Journal
from todo_loop.steering.decisions import grants_for

ASKS = (State.AWAITING_APPROVAL, State.NEEDS_USER)


@dataclass(frozen=True)
class Code:
    digits: str
    # Names the code in the journal, and tells nothing of its digits.
    receipt: str
    grants: list[str]

    def __str__(self) -> str:
        return f"{self.digits[:4]}-{self.digits[4:8]}-{self.digits[8:]}"

    def matches(self, digits: str) -> bool:
        return hmac.compare_digest(self.digits.encode(), digits.encode())


def code_for(story: Story, journal: Journal, key: str) -> Code:
    """Using a code moves its story, and every move makes a new code, so none works twice."""
    changes = journal.find(Changed, story=story.id)
    moves = [each.at for each in changes if each.event.before != each.event.after]
    approval = story.state is State.AWAITING_APPROVAL
    grants = grants_for(story, Record.of(journal, story.id)) if approval else []
    about = story.value(Field.EFFECTS if approval else Field.HANDOFF)
    bound = json.dumps([story.id, story.state, about, grants, moves])
    mac = hmac.digest(key.encode(), bound.encode(), "sha256")
    return Code(f"{int.from_bytes(mac[:16]) % 10**12:012}", mac[16:24].hex(), grants)
