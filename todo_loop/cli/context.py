"""What every command shares: the project, the clock, and the way to print."""

import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from todo_loop.clock import Clock
from todo_loop.masking import printable
from todo_loop.project import Project

if TYPE_CHECKING:
    from todo_loop.books.books import Books

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]
StoryId = Annotated[str, typer.Argument(metavar="ID", help="A story, such as S-07.", show_default=False)]
Reason = Annotated[list[str] | None, typer.Argument(metavar="REASON", help="Why. Later refills are told.")]


@dataclass
class Invocation:
    clock: Clock
    arguments: Sequence[str] = ()
    folder: Path = Path()

    @cached_property
    def project(self) -> Project:
        return Project.at(self.folder)

    @cached_property
    def books(self) -> "Books":
        from todo_loop.books.books import Books

        return Books(self.project, self.clock, warn)

    def require_user(self) -> None:
        from todo_loop.steering.identity import require_user

        require_user(self.project)

    def close(self) -> None:
        if books := vars(self).get("books"):
            if books.unviewed:
                from todo_loop.notes.brief import keep_current

                keep_current(books)
            books.journal.close()


def invocation(context: typer.Context) -> Invocation:
    assert isinstance(context.obj, Invocation)
    return context.obj


def users_invocation(context: typer.Context) -> Invocation:
    """For a command that acts for the user, and so is refused inside a session."""
    here = invocation(context)
    here.require_user()
    return here


def say(text: str = "") -> None:
    """A reader that has seen enough, as `head` has, changes neither what the command does nor its exit code."""
    with suppress(BrokenPipeError):
        stream(text)


def stream(text: str) -> None:
    """For a command that only follows something, and so ends with its reader."""
    # In one piece, as jobs speak from several threads.
    print(printable(text) + "\n", end="", flush=True)


def warn(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)


def show_json(value: object) -> None:
    with suppress(BrokenPipeError):
        print(json.dumps(value, ensure_ascii=False))


def tell(text: str, facts: object, *, as_json: bool) -> None:
    if as_json:
        show_json(facts)
    else:
        say(text)
