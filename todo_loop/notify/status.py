"""The deliveries that failed, for `status`."""

from datetime import UTC, datetime

from todo_loop.journal.events import Delivered
from todo_loop.journal.store import Entry, Journal
from todo_loop.times import when

# After that, the channel has most likely been taken out of the settings.
_SHOWN_SEC = 7 * 86_400


def failures(journal: Journal) -> list[str]:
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
        f"A notification of {when(datetime.fromtimestamp(entry.at, UTC), now)} was not delivered: "
        f"{entry.event.problem}"
        for entry in failed.values()
    ]
