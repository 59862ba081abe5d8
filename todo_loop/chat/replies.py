"""Taking in a reply, at once and with no session."""

import re
from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from todo_loop.chat import store
from todo_loop.chat.state import (
    LINK,
    MOST_LINKS,
    NOTE_SIZE,
    REPLY_SIZE,
    ChatState,
    Reply,
    Signal,
    fitted,
    remember,
    without,
)
from todo_loop.errors import UserError
from todo_loop.masking import one_line
from todo_loop.notify.acknowledgements import phrase

if TYPE_CHECKING:
    from todo_loop.books.books import Books

_FAST = timedelta(minutes=15)
_SLOW = timedelta(hours=2)
# In bytes, as a Chinese or Japanese character says about as much as three letters.
_LONG = 60
_SHORT = 15
# Only the plainest. The session that reads the reply catches the others.
_COMPLAINT = re.compile(
    r"\b(?:stop|quit|don['’]?t|do not) ask(?:ing)?\b(?! (?:for|before))|\bnot interested\b"
    r"|\b(?:bad|boring|silly|stupid|dumb|pointless|useless|annoying) (?:question|message|angle)"
    r"|^(?:(?:that|this)(?:['’]s| is| was)? )?(?:(?:not|wasn['’]?t|isn['’]?t) (?:very |that )?"
    r"(?:good|great|useful|helpful|interesting)|boring|annoying|pointless|useless)\b"
    r"|聞かないで|興味(?:が|は)?な[いし]|^(?:これ|それ)は(?:あまり)?[良よ]くな|^つまらな|别问|不感兴趣|^无聊",
    re.IGNORECASE,
)


def take_reply(books: "Books", text: str) -> str:
    """Return a short acknowledgement. The next tick learns from the reply, and may follow it up."""
    if not (kept := fitted(text, REPLY_SIZE)):
        raise UserError("The reply is empty.", fix='Give its text: todo-loop chat reply "TEXT".')
    now = books.clock.now()
    with store.editing(books.project, now) as state:
        signal = _record(state, kept, now)
        lost = state.trim_replies()
    said = [phrase(books, "dropped" if signal == "complaint" else "noted")]
    if kept.endswith("…") and not text.rstrip().endswith("…"):
        said.append(phrase(books, "cut", count=len(kept) - 1))
    if lost:
        said.append(phrase(books, "pushed out", texts=" / ".join(one_line(each.text, 60) for each in lost)))
    return " ".join(said)


def signal_of(text: str, delay: timedelta | None) -> Signal:
    if _COMPLAINT.search(text):
        return "complaint"
    size = len(text.encode())
    speed = 0 if delay is None else (delay <= _FAST) - (delay > _SLOW)
    score = speed + (size >= _LONG) - (size < _SHORT) + any(mark in text for mark in "?？")
    return "strong" if score > 0 else "weak" if score < 0 else "unclear"


def _record(state: ChatState, text: str, now: datetime) -> Signal:
    asked, angle = state.last_agent_outreach_at, state.last_agent_angle
    signal = signal_of(text, now - asked if asked else None)
    is_answer = not (state.last_user_reply_at and asked and state.last_user_reply_at > asked)
    if signal == "complaint":
        state.angle_failed(angle)
        state.may_follow_up = False
    elif is_answer:
        # It may have been counted as ignored meanwhile.
        state.weak_angles = without(state.weak_angles, angle)
        state.ignored_topics = without(state.ignored_topics, state.last_agent_topic)
        if signal == "strong":
            state.angle_worked(angle)
    state.recent_replies.append(Reply(now, text, state.last_agent_topic, signal))
    links = (link.rstrip(".,;:!?)") for link in LINK.findall(text))
    state.links = remember(
        state.links, (link for link in links if link == fitted(link, NOTE_SIZE)), MOST_LINKS
    )
    state.last_user_reply_at, state.current_active_cluster = now, state.last_agent_topic
    state.unanswered, state.awaiting_reply, state.reply_waiting = 0, False, True
    state.undistilled += 1
    return signal
