"""memory/<date>.md: the journal's events as a diary that a person or an agent can read."""

from pathlib import Path

from todo_loop import files
from todo_loop.journal import events
from todo_loop.journal.store import Journal
from todo_loop.notes.telling import TOLD, told
from todo_loop.times import local

_WIDTH = 1000


def flush(journal: Journal) -> tuple[Path, int]:
    """Append what is new to today's file. Return that file, and the number of events."""
    project, today = journal.project, journal.clock.now().astimezone()
    path = project.state / "memory" / f"{today:%Y-%m-%d}.md"
    with files.locked(project.folder(path.parent)):
        last = journal.latest(events.Flushed)
        entries = journal.find(*TOLD, after=last.event.position if last else 0)
        if entries:
            lines = "".join(
                f"- {local(entry.at):%Y-%m-%d %H:%M} {told(entry, _WIDTH)}\n" for entry in entries
            )
            with path.open("a", encoding="utf-8") as file:
                gap = "\n" if file.tell() else ""
                file.write(f"{gap}## Task updates, {today:%H:%M}\n{lines}")
            # Second, so that a kill can repeat lines but never lose them.
            journal.append(events.Flushed(entries[-1].id))
    return path, len(entries)
