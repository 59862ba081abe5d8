"""An ntfy topic that is read as well as written, which Apprise alone cannot do."""

import json
import ssl
from base64 import b64encode
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from http import HTTPStatus
from http.client import HTTPException, HTTPResponse
from typing import Any
from urllib.error import HTTPError, URLError
from urllib.request import HTTPSHandler, OpenerDirector, Request, build_opener

from todo_loop.notify import services
from todo_loop.notify.message import Message, inert

_ANSWER_SEC = 10
# The server says something to a listener every 45 seconds.
_SILENCE_SEC = 120
_PROBES = 5
_LONGEST_LINE = 100_000
# ntfy turns a longer message into a file.
BODY_BYTES = 4096
_DENIED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)


class TopicError(Exception):
    """Its text completes "The topic …", and holds no part of the URL."""

    def __init__(self, text: str, status: int = 0) -> None:
        super().__init__(text)
        self.status = status


@dataclass(frozen=True)
class Topic:
    server: str
    name: str
    authorization: str = field(compare=False, repr=False)

    @classmethod
    def named_by(cls, url: str) -> "Topic | None":
        """None unless it is the Apprise URL of exactly one ntfy topic."""
        service: Any = services.service_for(url) if url.strip().lower().startswith("ntfy") else None
        if not service or len(service.topics) != 1:
            return None
        host = f"{service.host}:{service.port}" if service.port else service.host
        own = f"{'https' if service.secure else 'http'}://{host}"
        login = b64encode(":".join(service.request_auth or ()).encode()).decode()
        authorization = f"Bearer {service.token}" if service.token else login and f"Basic {login}"
        server = service.cloud_notify_url if service.mode == "cloud" else own
        return cls(server.lower(), service.topics[0], authorization)

    def is_open(self) -> bool:
        """Whether it can be read or written without credentials."""
        # ntfy can take a stranger's request for that of a user who calls from the same address at that moment.
        # An open topic lets every probe in, so asking again never passes one off as private.
        return all(self._probe() for _ in range(_PROBES))

    def _probe(self) -> bool:
        # The server checks the right to write before it rejects this priority, so nothing is posted.
        return self._lets_in("/auth", None) or self._lets_in("?priority=probe&cache=no", b"")

    def messages(self, after: str) -> list[dict[str, Any]]:
        """What the server holds that is newer than the message with this ID."""
        with self._call(f"/{self.name}/json?poll=1&since={after or 'all'}") as response:
            return [event for event in _events(response) if event.get("event") == "message"]

    def listen(self) -> Iterator[dict[str, Any]]:
        """Each event as it happens, until the connection ends."""
        with self._call(f"/{self.name}/json", seconds=_SILENCE_SEC) as response:
            yield from _events(response)

    def publish(self, message: Message, buttons: Mapping[str, str]) -> None:
        """Each button posts its text to this topic."""
        body = services.fitted(inert("\n".join(message.lines)), BODY_BYTES)
        post = {"action": "http", "url": f"{self.server}/{self.name}", "clear": True}
        post["headers"] = {"Authorization": self.authorization}
        actions: Sequence[object] = [
            {**post, "label": label, "body": text} for label, text in buttons.items()
        ]
        values = {"topic": self.name, "title": inert(message.title), "message": body, "actions": actions}
        with self._call("/", json.dumps(values, ensure_ascii=False).encode()):
            pass

    def _lets_in(self, path: str, data: bytes | None) -> bool:
        try:
            with self._call(f"/{self.name}{path}", data, anonymous=True):
                return True
        except TopicError as error:
            if error.status not in (*_DENIED, HTTPStatus.BAD_REQUEST):
                raise
            return error.status not in _DENIED

    @contextmanager
    def _call(
        self, path: str, data: bytes | None = None, *, anonymous: bool = False, seconds: float = _ANSWER_SEC
    ) -> Iterator[HTTPResponse]:
        request = Request(self.server + path, data)
        if self.authorization and not anonymous:
            request.add_unredirected_header("Authorization", self.authorization)
        try:
            with _opener().open(request, timeout=seconds) as response:
                yield response
        except HTTPError as error:
            error.close()
            said = "refuses the credentials" if error.code in _DENIED else "answers with an error"
            raise TopicError(f"{said} (HTTP {error.code})", error.code) from None
        except (OSError, HTTPException, ValueError) as error:
            cause = error.reason if isinstance(error, URLError) else error
            raise TopicError(f"cannot be reached ({type(cause).__name__})") from None


def _events(response: HTTPResponse) -> Iterator[dict[str, Any]]:
    while line := response.readline(_LONGEST_LINE):
        with suppress(ValueError):
            if isinstance(event := json.loads(line), dict):
                yield event


@cache
def _opener() -> OpenerDirector:
    """Loading the certificates costs far more than a request."""
    import certifi

    context = ssl.create_default_context()
    # The Python from python.org starts with none on macOS.
    context.load_verify_locations(certifi.where())
    return build_opener(HTTPSHandler(context=context))
