"""What a message asks for."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Literal, cast

from todo_loop.masking import printable
from todo_loop.notify.message import MARK

Verb = Literal["approve", "reject", "answer", "status", "stop", "reply", "unclear"]

_DIGITS = r"(?<!\d)\d{4}[-‐－ ]?\d{4}[-‐－ ]?\d{4}(?!\d)"
_CODE = re.compile(r"(?<![\w-])\d{4}[-‐－]\d{4}[-‐－]\d{4}(?![\d-])")
_ADDRESS = re.compile(r"\[([\w.-]+)\](?!\()\s*")
_DECISION = re.compile(
    rf"[`/]?(?:todo-loop\s+)?(?P<verb>approve|reject|answer)\s+(?P<story>s[-‐－]?\d+)\b[\s:,]*"
    rf"(?P<code>{_DIGITS})?[`.]?[\s:,]*(?P<text>.*)",
    re.IGNORECASE | re.DOTALL,
)
_WORD = re.compile(
    r"[`/]?(?:todo-loop\s+)?(?:please,?\s+)?(?:ランを)?"
    r"(?:(?P<stop>stop(?:\s+(?:it|(?:the\s+)?(?:run|loop)|running))?|停止(?:して)?|止めて|とめて|ストップ)"
    r"|(?P<status>status|(?:状況|状態|進捗)は?|ステータス)"
    # Taken for a reply, these would be acknowledged, and the user would think that the story goes on.
    r"|(?P<unclear>approved?|reject(?:ed)?|answer|承認|却下))"
    r"(?:\s+now)?(?:,?\s+please|ください)?[`.!?。]*"
)


@dataclass(frozen=True)
class Command:
    verb: Verb
    story: str = ""
    code: str = ""
    text: str = ""


def is_ours(text: str) -> bool:
    """Whether some todo-loop sent it. A chat may have put markup before the title."""
    return bool(re.match(rf"[\W_]*{re.escape(MARK)}", text))


def address(folder: str) -> str:
    """What a message starts with to reach one project alone."""
    name = re.sub(r"[^\w.-]", "-", unicodedata.normalize("NFKC", folder))
    return f"[{name[:60]}]"


def read(message: str, folder: str) -> Command | None:
    """None if the message is empty, or is for another project."""
    text = printable(message).strip()
    if named := _ADDRESS.match(text):
        if address(named[1]).casefold() != address(folder).casefold():
            return None
        text = text[named.end() :]
    if word := _WORD.fullmatch(_plain(text)):
        return Command(cast("Verb", word.lastgroup))
    if match := _DECISION.fullmatch(text):
        code = re.sub(r"\D", "", _plain(match["code"] or ""))
        words = without_codes(match["text"])
        return Command(cast("Verb", _plain(match["verb"])), _plain(match["story"]), code, words)
    if _CODE.search(text):
        # A mistyped command. As a reply, its code would end up in a prompt.
        return Command("unclear")
    return Command("reply", text=text) if text else None


def without_codes(text: str) -> str:
    return _CODE.sub("[code]", text)


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
