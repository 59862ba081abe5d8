"""Where messages come from: an ntfy topic, or `inbox.sh`."""

import hashlib
import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, Protocol

from todo_loop.inbox.commands import is_ours, without_codes
from todo_loop.inbox.polling import HOOK
from todo_loop.notify.message import Message
from todo_loop.notify.notifier import Notifier
from todo_loop.notify.topic import BODY_BYTES, Topic, TopicError
from todo_loop.project import Project
from todo_loop.workspace.hooks import Hooks

_HOOK_LIMIT_SEC = 30
_ID = re.compile("[ -~]{1,200}")
_BAD_LINE = f'{HOOK} printed a line that is not like {{"id": "17", "text": "status"}}, so it was left out.'


class SourceError(Exception):
    """Its text is a sentence for `status`."""


@dataclass(frozen=True)
class Incoming:
    id: str
    text: str = ""
    ours: bool = False
    too_long: bool = False
    # By the server's clock. A hook does not say.
    sent_at: int = 0


class Source(Protocol):
    name: str
    # Tells one topic from another in the inbox's memory.
    identity: str
    # What the last `fetch` had to leave out.
    complaint: str

    def fetch(self, after: str) -> list[Incoming]:
        """The messages after the one with this ID, oldest first. Earlier ones may come too."""

    def distrust(self) -> str:
        """Why its messages cannot be taken for the user's, or nothing."""

    def acknowledge(self, message: Message) -> None: ...


class TopicSource:
    name = "ntfy"
    complaint = ""

    def __init__(self, url: str) -> None:
        self.topic = Topic.named_by(url)
        place = f"{self.topic.server}/{self.topic.name}" if self.topic else ""
        self.identity = hashlib.sha256(place.encode()).hexdigest()[:16]

    def fetch(self, after: str) -> list[Incoming]:
        with self._topic() as topic:
            return list(map(from_ntfy, topic.messages(after)))

    def distrust(self) -> str:
        with self._topic() as topic:
            if not topic.is_open():
                return ""
        return (
            "The `inbox` topic can be read or written without credentials, so its messages are ignored. "
            "Deny everyone else access to it, and put your login in its URL."
        )

    def acknowledge(self, message: Message) -> None:
        with self._topic() as topic:
            topic.publish(message, {})

    @contextmanager
    def _topic(self) -> Iterator[Topic]:
        if not self.topic:
            raise SourceError("`inbox` names no ntfy topic. Write it like ntfys://USER:PASSWORD@HOST/TOPIC.")
        try:
            yield self.topic
        except TopicError as error:
            raise SourceError(f"The server of the `inbox` topic {error}.") from None


def from_ntfy(event: dict[str, Any]) -> Incoming:
    text = str(event.get("message", ""))
    ours = is_ours(str(event.get("title", ""))) or is_ours(text)
    too_long = "attachment" in event or _is_long(text)
    return Incoming(str(event.get("id")), text, ours, too_long, event.get("time", 0))


class HookSource:
    name = identity = HOOK
    complaint = ""

    def __init__(self, project: Project, hooks: Hooks, notifier: Notifier) -> None:
        self._path, self._hooks, self._notifier = project.state / HOOK, hooks, notifier

    def fetch(self, after: str) -> list[Incoming]:
        if not (ran := self._hooks.run(self._path, after, limit_sec=_HOOK_LIMIT_SEC)):
            raise SourceError(f"{HOOK} is not run, as it is held or is not executable.")
        if ran.problem:
            raise SourceError(without_codes(ran.problem))
        messages = [_from_hook(line) for line in ran.output.split("\n") if line.strip()]
        # The line is not quoted, as it may hold a code.
        self.complaint = "" if all(messages) else _BAD_LINE
        return [message for message in messages if message]

    def distrust(self) -> str:
        return ""

    def acknowledge(self, message: Message) -> None:
        self._notifier.acknowledge(message)


def _from_hook(line: str) -> Incoming | None:
    with suppress(ValueError, RecursionError):
        match json.loads(line):
            case {"id": str() | int() as name, "text": str(text)} if _ID.fullmatch(str(name)):
                return Incoming(str(name), text, is_ours(text), _is_long(text))
    return None


def _is_long(text: str) -> bool:
    return len(text.encode(errors="replace")) > BODY_BYTES
