"""The `logs` command."""

import time
from collections.abc import Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import Annotated

import typer

from todo_loop.agents.transcript import readable
from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.story import canonical_id
from todo_loop.cli.context import JsonFlag, invocation, say, show_json, stream
from todo_loop.errors import UserError
from todo_loop.journal.events import SessionStarted
from todo_loop.journal.store import Entry, Journal
from todo_loop.processes.lock import is_held

app = typer.Typer()


@app.command()
def logs(
    context: typer.Context,
    story: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="A story. By default, the latest session.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Keep showing what the run adds.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show what the agent did, as readable text."""
    here = invocation(context)
    name = story and canonical_id(story)
    if story and not name:
        raise UserError(f"{story!r} is not a story's ID.", fix="Write it like S-07. See `todo-loop list`.")
    with closing(Journal(here.project, here.clock)) as journal, suppress(KeyboardInterrupt, BrokenPipeError):
        sessions = journal.find(SessionStarted, story=name, last=-1 if name else 1)
        if name and not sessions:
            TodoFile(here.project).read().require(name)
        readers = [_Reader(entry, here.project.root / entry.event.log) for entry in sessions]
        if as_json:
            show_json([{"story": r.story, "log": str(r.path), "lines": list(r.new_lines())} for r in readers])
            return
        if not sessions and not (follow and is_held(here.project.root)):
            say(
                f"There has been no session{f' for {name}' if name else ''} yet. Start one with `todo-loop run`."
            )
        _show(journal, name, readers, follow=follow)


class _Reader:
    def __init__(self, entry: Entry[SessionStarted], path: Path) -> None:
        self.entry, self.path, self.story = entry, path, entry.story
        self._offset = 0

    def new_lines(self) -> Iterator[str]:
        return readable(self._whole_lines())

    def _whole_lines(self) -> Iterator[bytes]:
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            file.seek(self._offset)
            for line in file:
                if line.endswith(b"\n"):
                    self._offset += len(line)
                    yield line


def _show(journal: Journal, story: str | None, readers: list[_Reader], *, follow: bool) -> None:
    project, shown = journal.project, None
    while True:
        going = follow and is_held(project.root)
        later = journal.find(SessionStarted, story=story, after=readers[-1].entry.id if readers else 0)
        readers += [_Reader(entry, project.root / entry.event.log) for entry in later]
        for reader in readers:
            for line in reader.new_lines():
                if reader is not shown:
                    shown = reader
                    stream(f"== {reader.story or reader.entry.event.role} · {project.short(reader.path)}")
                stream(line)
        if not going:
            if readers and not shown:
                say("The log is empty, or it was removed after `keep_days`.")
            return
        time.sleep(0.2)
