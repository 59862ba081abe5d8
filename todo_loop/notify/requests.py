"""Sending each question and each request for approval once, with a code where a reply can come back."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from todo_loop.backlog.waiting import Waiting, waiting_for_user
from todo_loop.backlog.words import State
from todo_loop.journal.events import Delivered
from todo_loop.journal.store import Entry, Journal
from todo_loop.notify import approvals
from todo_loop.notify.message import Message, Offer
from todo_loop.notify.topic import Topic, TopicError
from todo_loop.notify.wording import Wording

# Further requests of the same moment share one message.
_MOST_REQUESTS = 5
# Where each has a code of its own, the rest follow as these are settled.
_MOST_CODED = 20
_INBOX = "the inbox topic"


@dataclass(frozen=True)
class Url:
    url: str
    channel: str


@dataclass(frozen=True)
class WayBack:
    offer: Callable[[str], Offer]
    topic: Topic | None
    # inbox.sh reads a chat that we know nothing of, so the codes go wherever notifications do.
    by_hook: bool


class Requests:
    def __init__(self, journal: Journal, wording: Wording, back: WayBack | None) -> None:
        self._journal, self._wording, self._back = journal, wording, back
        self._waiting = [
            each for each in waiting_for_user(wording.backlog) if each.state is not State.BLOCKED
        ]
        self._told = told(journal.find(Delivered) if self._waiting else [])
        offered = self._waiting[:_MOST_CODED]
        self._offers = [(each, back.offer(each.story)) for each in offered] if back else []

    def send(
        self,
        urls: Sequence[Url],
        to_url: Callable[[Url, Message], str],
        to_hook: Callable[[Message], str | None],
    ) -> None:
        """Each sender returns what went wrong, or None if there is nobody to send to."""
        topic, by_hook = (self._back.topic, self._back.by_hook) if self._back else (None, False)
        served = topic if topic and self._to_inbox(topic) else None
        for url in urls if self._waiting else ():
            named = Topic.named_by(url.url) if self._back else None
            if served and named == served:
                continue
            if by_hook and not self._lacks(url.channel):
                continue
            if by_hook and (not named or _is_private(named)):
                self._coded(url.channel, partial(_without_buttons, partial(to_url, url)))
            else:
                self._plain(url.channel, partial(to_url, url))
        if by_hook:
            self._coded("the sending hook", partial(_without_buttons, to_hook))

    def _to_inbox(self, topic: Topic) -> bool:
        def publish(message: Message, buttons: dict[str, str]) -> str:
            try:
                topic.publish(message, buttons)
            except TopicError as error:
                return f"The server of {_INBOX} {error}"
            return ""

        return not self._lacks(_INBOX) or (_is_private(topic) and self._coded(_INBOX, publish))

    def _lacks(self, channel: str) -> list[tuple[Waiting, Offer]]:
        return [(each, offer) for each, offer in self._offers if (channel, offer.receipt) not in self._told]

    def _coded(self, channel: str, send: Callable[[Message, dict[str, str]], str | None]) -> bool:
        return all(
            self._record(channel, send(*self._wording.coded_request(each, offer)), [offer.receipt])
            for each, offer in self._lacks(channel)
        )

    def _plain(self, channel: str, send: Callable[[Message], str]) -> None:
        requests = {
            f"{each.story}:{approvals.fingerprint(each.state + each.about)}:"
            f"{approvals.asked_at(self._journal, each.story, each.state)}": each
            for each in self._waiting
        }
        new = [key for key in requests if (channel, key) not in self._told]
        single = new if len(new) <= _MOST_REQUESTS + 1 else new[:_MOST_REQUESTS]
        sent = all(self._record(channel, send(self._wording.request(requests[key])), [key]) for key in single)
        if sent and (rest := new[len(single) :]):
            self._record(channel, send(self._wording.requests([requests[key] for key in rest])), rest)

    def _record(self, channel: str, problem: str | None, keys: Sequence[str]) -> bool:
        if problem is not None:
            for key in keys:
                self._journal.append(Delivered(channel, "request", problem, key))
        return problem == ""


def told(deliveries: Sequence[Entry[Delivered]]) -> set[tuple[str, str]]:
    return {(entry.event.channel, entry.event.key) for entry in deliveries if not entry.event.problem}


def _without_buttons(send: Callable[[Message], str | None], message: Message, _: object) -> str | None:
    return send(message)


def _is_private(topic: Topic) -> bool:
    with suppress(TopicError):
        return not topic.is_open()
    return False
