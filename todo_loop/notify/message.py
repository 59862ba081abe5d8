"""A notification, and what makes its text harmless in a chat."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from todo_loop.masking import masked, printable

Occasion = Literal["run", "create", "limit", "unusable", "urgent", "request"]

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

    @property
    def text(self) -> str:
        return inert("\n".join([self.title, *self.lines]))


def inert(text: str) -> str:
    """Mask secrets, and part each mention and disguised link with a space of no width."""
    return _BEFORE_A_BREAK.sub("\\g<0>\u200b", masked(printable(text)))
