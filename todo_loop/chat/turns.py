"""One session's turn: what it is for, and what may be done with its answer. All of it is pure."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field

from todo_loop.chat import timing
from todo_loop.chat.state import (
    LINK,
    MESSAGE_SIZE,
    MOST_LABELS,
    MOST_PREFERENCES,
    NOTE_SIZE,
    ChatState,
    Reply,
    alike,
    fitted,
    remember,
)
from todo_loop.masking import one_line
from todo_loop.runs.results import Lenient, Result, Text

_CHINESE_OR_JAPANESE = re.compile("[\u3040-\u30ff\u3400-\u9fff\uff66-\uff9f]")
_Lines = Annotated[list[str], Lenient]


class Answer(Result):
    message: str
    """Empty to stay silent."""
    topic: Text = ""
    angle: Text = ""
    preferences: _Lines = Field(default_factory=list)
    """Lasting wishes in the new replies."""
    outdated: _Lines = Field(default_factory=list)
    """Known preferences that the new replies take back, copied exactly."""
    gaps: _Lines = Field(default_factory=list)
    """What is most worth learning about the user next."""
    complaint: Annotated[bool, Lenient] = False
    """Whether a new reply objects to the last message itself."""

    @property
    def text(self) -> str:
        text = one_line(self.message, 10_000)
        return "" if text.upper().startswith("[SILENT]") else text

    @property
    def angle_label(self) -> str:
        return fitted(self.angle or self.text)


@dataclass(frozen=True)
class Turn:
    purpose: Literal["open", "follow up", "learn"]
    # The user typed `chat now`.
    asked: bool
    about_world: bool
    web: bool
    new_replies: list[Reply]
    last_reply_at: datetime | None


def begin(state: ChatState, now: datetime, *, asked: bool) -> Turn:
    """Use the turn up before its session starts, so that one that fails is not paid for again at once."""
    opens = asked or timing.next_opener(state, now) <= now
    follows = timing.may_follow_up(state, now)
    share, tried = 100 - state.self_percent, state.openers_tried
    new = state.recent_replies[-state.undistilled :] if state.undistilled else []
    state.reply_waiting = False
    if opens:
        state.last_attempt_at, state.openers_tried = now, tried + 1
        _count_as_ignored(state)
    return Turn(
        "open" if opens else "follow up" if follows else "learn",
        asked,
        about_world=(tried + 1) * share // 100 > tried * share // 100,
        # What a session learns steers refills, so a web page must have no say in it.
        web=state.web and opens and not new,
        new_replies=new,
        last_reply_at=state.last_user_reply_at,
    )


def learn(state: ChatState, turn: Turn, answer: Answer) -> None:
    if answer.gaps and not turn.web:
        state.profile_gaps = remember([], map(fitted, answer.gaps[:MOST_LABELS]), MOST_LABELS)
    if not turn.new_replies or not state.recent_replies:
        return
    standing = [each for each in state.learned_preferences if each not in answer.outdated]
    new = (fitted(each, NOTE_SIZE) for each in answer.preferences[: 2 + len(turn.new_replies)])
    state.learned_preferences = remember(standing, new, MOST_PREFERENCES)
    state.undistilled = sum(reply.at > turn.new_replies[-1].at for reply in state.recent_replies)
    state.trim_replies()
    if answer.complaint:
        state.angle_failed(state.last_agent_angle)
        state.may_follow_up = False


def objection(state: ChatState, turn: Turn, answer: Answer, now: datetime) -> str | None:
    """Why the message is not to be sent, going by the state as it is after the session."""
    text = answer.text
    is_dense = len(_CHINESE_OR_JAPANESE.findall(text)) * 5 >= len(LINK.sub("", text))
    limit = state.max_chars_zh if is_dense else state.max_chars_en
    opens, unasked = turn.purpose == "open", not turn.asked
    objections = {
        "the reply was read, and no follow-up was due": turn.purpose == "learn"
        or not (opens or state.may_follow_up),
        "the agent had nothing worth asking": not text,
        "the check-in ended meanwhile": unasked and not state.active,
        "quiet hours began": unasked and timing.is_quiet(state, now),
        "you replied meanwhile": state.last_user_reply_at != turn.last_reply_at,
        f"the message had {len(text)} characters, and the limit is {limit}": len(text) > limit,
        "the message had more than one link": len(LINK.findall(text)) > 1,
        "the message repeated an angle that you passed over": opens
        and any(alike(answer.angle_label, weak) for weak in state.weak_angles),
    }
    return next((reason for reason, holds in objections.items() if holds), None)


def record_sent(state: ChatState, turn: Turn, answer: Answer, now: datetime) -> None:
    state.last_agent_outreach_at, state.last_agent_message = now, fitted(answer.text, MESSAGE_SIZE)
    state.may_follow_up = opens = turn.purpose == "open"
    if opens:
        state.last_agent_topic, state.last_agent_angle = fitted(answer.topic), answer.angle_label
    if state.test_mode_enabled:
        state.test_mode_sent += 1
    else:
        # An angle that got its reply has not failed because its follow-up got none.
        state.awaiting_reply = opens
        state.unanswered += 1


def record_lost(state: ChatState) -> None:
    """A message that never arrived was not ignored. It still lengthens the gap, to spare the quota."""
    state.awaiting_reply = state.may_follow_up = False


def _count_as_ignored(state: ChatState) -> None:
    if state.awaiting_reply:
        state.awaiting_reply = False
        state.angle_failed(state.last_agent_angle)
        state.ignored_topics = [*state.ignored_topics, state.last_agent_topic][-MOST_LABELS:]
