"""Which parts of a note's file are ours to rewrite, and which are a person's."""

import re
import zlib
from dataclasses import dataclass
from pathlib import Path

from todo_loop.notes.layout import KEYS

_MARK = "<!-- todo-loop:"
_START = f"{_MARK} rewritten from here on -->\n"
_ACTIVITY = f"{_MARK} the latest session -->\n"
_OURS = re.compile(rf"{_START}(?P<text>.*?){_MARK} end (?P<sum>\w+)[^\n]*?-->\n?", re.S)
_FRONT_MATTER = re.compile(r"---[ \t]*\n(?P<keys>[\w#\"'][^\n]*:.*?\n)---[ \t]*(?:\n|\Z)", re.S)
_KEY_STARTS = re.compile(r"^(?=[^\s-])", re.M)


@dataclass(frozen=True)
class Page:
    keys: str = ""
    body: str = ""
    activity: str = ""
    their_keys: str = ""
    their_text: str = ""
    # Someone else has changed a part that is ours.
    keys_edited: bool = False
    body_edited: bool = False

    @classmethod
    def read(cls, path: Path) -> "Page":
        if not path.is_file():
            return cls()
        text = path.read_text("utf-8-sig", "surrogateescape")
        front = _FRONT_MATTER.match(text)
        entries = _KEY_STARTS.split(front["keys"]) if front else []
        keys = "".join(entry for entry in entries if entry.partition(":")[0] in KEYS)
        their_keys = "".join(entry for entry in entries if entry.partition(":")[0] not in KEYS)
        rest = text[front.end() :] if front else text
        if not (ours := _OURS.search(rest)):
            return cls(keys, "", "", their_keys, rest, keys_edited=bool(keys))
        body, _, activity = ours["text"].partition(_ACTIVITY)
        their_text = rest[: ours.start()].lstrip("\n") + rest[ours.end() :]
        edited = ours["sum"][:8] != _checksum(keys), ours["sum"][8:] != _checksum(body + activity)
        return cls(keys, body, activity, their_keys, their_text, *edited)

    def with_ours(self, keys: str, body: str, activity: str) -> "Page":
        keys, body, activity = (part.replace(_MARK, "<!-- todo-loop") for part in (keys, body, activity))
        return Page(keys, body, activity, self.their_keys, self.their_text)

    def encode(self) -> bytes:
        sums = _checksum(self.keys) + _checksum(self.body + self.activity)
        end = f"{_MARK} end {sums}. Your own text goes below. -->\n"
        activity = self.activity and _ACTIVITY + self.activity
        text = f"---\n{self.keys}{self.their_keys}---\n{_START}{self.body}{activity}{end}{self.their_text}"
        return text.encode(errors="surrogateescape")


def _checksum(text: str) -> str:
    return f"{zlib.crc32(text.encode(errors='surrogateescape')):08x}"
