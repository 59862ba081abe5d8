"""The journal's events, a line each."""

from todo_loop.journal import events
from todo_loop.journal.store import Entry
from todo_loop.masking import one_line
from todo_loop.times import duration, local

TOLD = (
    *(events.RunStarted, events.RunEnded, events.Paused, events.Changed, events.Added, events.Checked),
    *(events.Stepped, events.Progressed, events.Logged, events.Noted, events.Replied),
    *(events.Reverted, events.Committed, events.Graded, events.Flagged, events.Noticed, events.Mended),
)


def day(at: float | None) -> str | None:
    return None if at is None else local(at).date().isoformat()


def told(entry: Entry[events.Event], width: int) -> str:
    """For an event of a kind in `TOLD`."""
    return one_line(f"{entry.story or ''} {_of_work(entry.event) or _of_run(entry.event)}", width)


def _of_work(event: events.Event) -> str:
    match event:
        case events.Changed():
            change = event.after if event.before == event.after else f"{event.before} → {event.after}"
            return f"{change}: {event.reason}" if event.reason else change
        case events.Added():
            return f"added ({event.origin})"
        case events.Checked():
            return f"check {'passed' if event.passed else 'failed'}: {event.command}"
        case events.Stepped():
            return f"step {'done' if event.done else 'to do'}: {event.step}"
        case events.Progressed():
            return f"at {event.percent}%"
        case events.Logged():
            return f"{'logged' if event.minutes > 0 else 'took back'} {duration(abs(event.minutes) * 60)}"
        case events.Noted():
            return f"context: {event.text}"
        case events.Replied():
            return f"answered: {event.text}"
        case events.Reverted():
            return f"{event.action}: {', '.join(event.files[:20])}"
        case events.Committed():
            return f"committed as {event.sha[:8]}{' and pushed' if event.pushed else ''}"
        case events.Graded():
            return f"graded: {event.verdict}"
    return ""


def _of_run(event: events.Event) -> str:
    match event:
        case events.RunStarted():
            return "a run started"
        case events.RunEnded():
            return f"the run ended: {event.reason}"
        case events.Paused():
            return f"paused until {local(event.resume_at):%a %H:%M} ({event.cause})"
        case events.Flagged() | events.Noticed():
            return event.text
        case events.Mended():
            return f"mended: {event.problem}"
    return ""
