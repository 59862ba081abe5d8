"""What the check-in remembers. Every text and list is bounded, so the file stays under 16 KB."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from todo_loop.masking import one_line

Signal = Literal["strong", "unclear", "weak", "complaint"]

# Sizes are bytes of the file.
LABEL_SIZE = 100
NOTE_SIZE = 180
MESSAGE_SIZE = 800
REPLY_SIZE = 1000
MOST_REPLIES = 5
# What a reply takes in the file beside its text and topic.
_REPLY_FRAME = 110
_REPLIES_SIZE = MOST_REPLIES * (REPLY_SIZE + LABEL_SIZE + _REPLY_FRAME)
MOST_LINKS = 5
MOST_PREFERENCES = 10
MOST_WEAK_ANGLES = 16
MOST_LABELS = 6

LINK = re.compile(r"(?:https?://|www\.)[!#-;=?-~]+", re.IGNORECASE)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")
_ALIKE = 0.75


@dataclass
class Reply:
    at: datetime
    text: str
    topic: str
    signal: Signal


@dataclass
class ChatState:
    enabled: bool = False
    # The process that ticks in test mode.
    job_id: str = ""
    deliver_target: str = "origin"
    platform_context: str = ""
    user_label: str = ""
    interval: str = "every 2h"
    normal_interval: str = "every 2h"
    max_chars_zh: int = 100
    max_chars_en: int = 200
    last_agent_outreach_at: datetime | None = None
    last_agent_topic: str = ""
    last_user_reply_at: datetime | None = None
    current_active_cluster: str = ""
    successful_angles: list[str] = field(default_factory=list)
    weak_angles: list[str] = field(default_factory=list)
    learned_preferences: list[str] = field(default_factory=list)
    profile_gaps: list[str] = field(default_factory=list)
    test_mode_enabled: bool = False
    test_mode_interval: str = "every 1m"
    test_mode_repeat: int = 10
    test_mode_duration_minutes: int = 10

    self_percent: int = 70
    web: bool = False
    quiet_hours: str = "22:00-08:00"
    model: str = "default"
    links: list[str] = field(default_factory=list)
    shared_allowed: bool = False

    test_mode_started_at: datetime | None = None
    test_mode_sent: int = 0
    last_agent_message: str = ""
    last_agent_angle: str = ""
    # Whether the last message opened a conversation, and has had neither its follow-up nor a complaint.
    may_follow_up: bool = False
    # Whether the last message is still to be counted as answered or ignored.
    awaiting_reply: bool = False
    # Messages since the last reply.
    unanswered: int = 0
    ignored_topics: list[str] = field(default_factory=list)
    openers_tried: int = 0
    last_attempt_at: datetime | None = None
    held_until: datetime | None = None
    last_outcome: str = ""
    recent_replies: list[Reply] = field(default_factory=list)
    # How many of the newest replies no session has learned from.
    undistilled: int = 0
    # Whether a reply has come since the last session started.
    reply_waiting: bool = False

    @property
    def active(self) -> bool:
        return self.enabled or self.test_mode_enabled

    def start_test(self, now: datetime) -> None:
        self.test_mode_enabled, self.interval = True, self.test_mode_interval
        self.test_mode_started_at, self.test_mode_sent, self.held_until = now, 0, None

    def end_test(self) -> None:
        self.test_mode_enabled, self.interval = False, self.normal_interval
        self.test_mode_started_at, self.job_id = None, ""

    def trim_replies(self) -> list[Reply]:
        """Keep the last few, and while they fit, all that are not yet learned from. Return those that did not fit."""
        replies = self.recent_replies = self.recent_replies[-max(self.undistilled, MOST_REPLIES) :]
        lost = []
        while sum(_size(each.text + each.topic) + _REPLY_FRAME for each in replies) > _REPLIES_SIZE:
            lost.append(replies.pop(0))
        unread, self.undistilled = self.undistilled > len(replies), min(self.undistilled, len(replies))
        return lost if unread else []

    def angle_failed(self, angle: str) -> None:
        self.successful_angles = without(self.successful_angles, angle)
        self.weak_angles = remember(self.weak_angles, [angle], MOST_WEAK_ANGLES)

    def angle_worked(self, angle: str) -> None:
        self.weak_angles = without(self.weak_angles, angle)
        self.successful_angles = remember(self.successful_angles, [angle], MOST_LABELS)


def fitted(text: str, size: int = LABEL_SIZE) -> str:
    """One line, with secrets masked, that takes at most `size` bytes in the file."""
    line = one_line(text, size)
    while _size(line) > size:
        line = line[:-2] + "…"
    return line


def _size(text: str) -> int:
    return len(json.dumps(text, ensure_ascii=False).encode()) - 2


def alike(one: str, other: str) -> bool:
    """Whether two labels have nearly the same words, in any order."""
    first, second = (set(_WORD.findall(text.casefold())) for text in (one, other))
    return len(first & second) >= _ALIKE * len(first | second)


def without(labels: list[str], label: str) -> list[str]:
    return [each for each in labels if not alike(each, label)]


def remember(known: list[str], new: Iterable[str], most: int) -> list[str]:
    """Oldest first, each once. The oldest make room."""
    newest_first = dict.fromkeys(filter(None, reversed([*known, *new])))
    return list(newest_first)[:most][::-1]
