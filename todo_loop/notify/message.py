"""A notification, and what makes its text harmless in a chat."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from todo_loop.masking import masked, one_line, printable

Occasion = Literal["run", "create", "limit", "unusable", "urgent", "request", "chat", "reply"]
# Every title starts with it, by which the inbox knows what it must not read back.
MARK = "[todo-loop "
_WHOLE_BYTES = 2400

_BEFORE_A_BREAK = re.compile(
    r"(?<![A-Za-z0-9])@(?=\w)|@(?=(?:everyone|here|channel|all|room)\b)"  # a mention
    r"|<(?=[!@#]|\w+:)"  # the same in Slack and Discord, and a link that hides its address
    r"|\](?=\()",  # a link or an image in Markdown
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Message:
    occasion: Occasion
    title: str
    lines: list[str]
    pdf: Path | None = None
    alarming: bool = False
    # A reply can approve it, so a service with little room gets it in parts and not with its middle cut out.
    whole: bool = False

    @property
    def text(self) -> str:
        return inert("\n".join([self.title, *self.lines]))


@dataclass(frozen=True)
class Offer:
    """What a reply to one request must say."""

    address: str
    code: str
    receipt: str
    grants: list[str]

    def command(self, verb: str, story: str) -> str:
        return f"{self.address} {verb} {story} {self.code}"


def is_shown_whole(title: str, about: str) -> bool:
    """Whether a request fits in one message of ntfy, Slack or Telegram. Only then can a reply approve it."""
    return len(quoted(f"{one_line(title)}\n{about}").encode()) <= _WHOLE_BYTES


def quoted(text: str) -> str:
    """So that no line of the agent's can pass for the command to type."""
    return "\n".join(f"│ {line}" for line in text.splitlines())


def heading(project: str) -> str:
    return f"{MARK}{one_line(project, 60)}]"


def inert(text: str) -> str:
    """Mask secrets, and part each mention and disguised link with a space of no width."""
    return _BEFORE_A_BREAK.sub("\\g<0>\u200b", masked(printable(text)))
