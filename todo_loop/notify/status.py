"""The deliveries that failed and the inbox's problems, for `status`."""

from collections.abc import Iterator

from todo_loop.journal.events import Delivered, Heard, Polled
from todo_loop.journal.store import Entry, Journal
from todo_loop.times import local, when

# After that, the channel has most likely been taken out of the settings.
_SHOWN_SEC = 7 * 86_400
_INBOX_SHOWN_SEC = 2 * 86_400


def failures(journal: Journal) -> list[str]:
    return [*_undelivered(journal), *_unheard(journal)]


def _unheard(journal: Journal) -> Iterator[str]:
    now = journal.clock.now()
    since = now.timestamp() - _INBOX_SHOWN_SEC
    problems = {entry.event.source: entry.event.problem for entry in journal.find(Polled, since=since)}
    yield from filter(None, problems.values())
    if refused := [entry for entry in journal.find(Heard, since=since, last=500) if entry.event.refusal]:
        moment = when(local(refused[-1].at), now)
        others = f", like {len(refused) - 1} before it" if len(refused) > 1 else ""
        yield f"A message of {moment} was refused{others}: {refused[-1].event.refusal}"


def _undelivered(journal: Journal) -> list[str]:
    """One line for each channel that lost a message in the last run that used it."""
    now = journal.clock.now()
    entries = journal.find(Delivered, since=now.timestamp() - _SHOWN_SEC, last=500)
    last_run = {entry.event.channel: entry.run for entry in entries}
    latest: dict[tuple[str, str, str | None], Entry[Delivered]] = {
        (entry.event.channel, entry.event.occasion, entry.story): entry
        for entry in entries
        if entry.run == last_run[entry.event.channel]
    }
    failed = {entry.event.channel: entry for entry in latest.values() if entry.event.problem}
    return [
        f"A notification of {when(local(entry.at), now)} was not delivered: {entry.event.problem}"
        for entry in failed.values()
    ]
