"""Delivery to the `notify` URLs. A URL is a credential, so no part of it but its scheme is ever shown."""

import re
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING
from urllib.parse import unquote

from todo_loop.masking import clipped, one_line
from todo_loop.notify.message import Message, inert

if TYPE_CHECKING:
    from apprise import NotifyBase

LIMIT_SEC = 60.0
# These read Markdown even in plain text, and would show `rm *tmp*` as `rm tmp`.
_ALWAYS_MARKDOWN = ("Discord", "Guilded", "Mattermost", "Rocket.Chat", "Zulip")
_MARKUP = re.compile(r"(https?://\S+|(?<=[^\W_])_(?=[^\W_]))|[\\*_~|`]")
_UNUSABLE = "is no URL that Apprise can use here: it is mistyped, or its service needs another package"


def channel(url: str, number: int) -> str:
    scheme = re.match(r"\s*(\w{2,20})://", url)
    return f"notify URL {number}" + (f" ({scheme[1]})" if scheme else "")


def problems(urls: Sequence[str]) -> list[str]:
    """What is wrong with the URLs as they are written. Nothing is sent."""
    return [
        f"{channel(url, number)} {_UNUSABLE}." for number, url in enumerate(urls, 1) if not service_for(url)
    ]


def deliver(url: str, message: Message, limit_sec: float) -> str:
    """Return what went wrong, or nothing."""
    outcome = [f"gave no answer in {limit_sec:g} s"]

    def attempt() -> None:
        try:
            outcome.append(_send(url, message))
        except Exception as error:
            # Its text may quote the URL.
            outcome.append(f"failed with {type(error).__name__}")

    # A daemon, so that a server which never finishes its answer cannot keep the process alive.
    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(limit_sec)
    return outcome[-1]


def service_for(url: str) -> "NotifyBase | None":
    from apprise import Apprise, AppriseAsset

    # Without these, Apprise starts threads of its own and adds a logo that the phone fetches from the web.
    asset = AppriseAsset(async_mode=False, service_timeout=0, image_url_mask="", image_url_logo="")
    return Apprise.instantiate(url.strip(), asset=asset)


def _send(url: str, message: Message) -> str:
    from apprise import Apprise, NotifyFormat, NotifyType, OverflowMode
    from apprise.attachment.file import AttachFile

    if not (service := service_for(url)):
        return _UNUSABLE
    title, body = inert(message.title), inert("\n".join(message.lines))
    # For a service that is set to take Markdown, Apprise escapes the text itself.
    as_text = service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.TEXT
    if as_text and service.service_name in _ALWAYS_MARKDOWN:
        title, body = _escaped(title), _escaped(body)
    if message.whole:
        service.overflow_mode = OverflowMode.SPLIT
    else:
        body = fitted(body, service.body_maxlen - len(title.encode()))
    kind = NotifyType.WARNING if message.alarming else NotifyType.INFO
    # A server may refuse a file that its kind of service takes. The words must still arrive.
    attaches = message.pdf and service.attachment_support
    pdfs = [AttachFile(str(message.pdf))] if attaches else []  # type: ignore[no-untyped-call]
    for pdf in [*pdfs, None]:
        if result := Apprise(service).notify(body, title, kind, NotifyFormat.TEXT, attach=pdf):
            return ""
    said = " ".join(dict.fromkeys(entry.message for entry in result.logs()))
    return one_line(f"failed: {_without_parts_of(url, said)}" if said else "failed")


def _escaped(text: str) -> str:
    """A link, and an underscore within a word, are no markup and must survive being copied."""
    return _MARKUP.sub(lambda match: match[1] or f"\\{match[0]}", text)


def fitted(body: str, room: int) -> str:
    """Some services count bytes, and escaping adds a few."""
    room = max(room * 4 // 5, 100)
    size = len(body)
    while len((short := clipped(body, size)).encode()) > room:
        size = min(size * 9 // 10, room)
    return short


def _without_parts_of(url: str, text: str) -> str:
    parts = re.split(r"[/:@?&=,#\s]+", url.partition("://")[2])
    for part in sorted({*parts, *map(unquote, parts)}, key=len, reverse=True):
        if part:
            whole = re.escape(part) if len(part) > 5 else rf"(?<!\w){re.escape(part)}(?!\w)"
            text = re.sub(whole, "…", text, flags=re.IGNORECASE)
    return text
