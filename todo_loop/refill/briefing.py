"""What a refill or plan session is told about the project. Its size does not grow with the backlog."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.markdown import without_comments
from todo_loop.backlog.story import Field, Language, State, Story
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.masking import clipped, masked, one_line
from todo_loop.refill.verdicts import Verdict, Verdicts

_STUCK = (State.BLOCKED, State.NEEDS_USER)


@dataclass(frozen=True)
class Briefing:
    japanese: bool
    preamble: str
    do_not_add: str
    profile: str
    unfinished: str
    done: str
    turned_down: str

    @classmethod
    def of(cls, books: Books, backlog: Backlog) -> "Briefing":
        verdicts = Verdicts.of(backlog, books.journal).turned_down
        standing = [story for story in reversed(backlog.stories) if story.id not in verdicts]
        unfinished = [story for story in standing if story.state is not State.DONE]
        done = [story for story in standing if story.state is State.DONE]
        preamble = without_comments(backlog.preamble[:20_000]).replace("\r\n", "\n")
        preamble = re.sub(r"\n{3,}", "\n\n", preamble.replace(backlog.do_not_add, ""))
        return cls(
            japanese=backlog.language is Language.JA,
            preamble=bounded(preamble, 2000),
            do_not_add=bounded(backlog.do_not_add, 3000),
            profile=bounded(_profile(books), 3000),
            unfinished=listed(map(_unfinished, unfinished), len(unfinished), 5000),
            done=listed((f"- {story.id} {one_line(story.title, 100)}" for story in done), len(done), 4000),
            turned_down=listed(map(_turned_down, reversed(verdicts.values())), len(verdicts), 4000),
        )


def bounded(text: str, size: int) -> str:
    return clipped(masked(text.strip()), size)


def listed(lines: Iterable[str], count: int, size: int) -> str:
    """As many whole lines as fit, and the number of the rest."""
    shown: list[str] = []
    for line in lines:
        if (size := size - len(line) - 1) < 0:
            break
        shown.append(line)
    rest = [f"(and {count - len(shown)} more lines)"] if count > len(shown) else []
    return "\n".join([*shown, *rest])


def _unfinished(story: Story) -> str:
    why = one_line(story.value(Field.HANDOFF), 160) if story.state in _STUCK else ""
    return f"- {story.id} [{story.state}] {one_line(story.title, 100)}" + (f": {why}" if why else "")


def _turned_down(verdict: Verdict) -> str:
    why = f": {one_line(verdict.reason, 240)}" if verdict.reason else ""
    return f"- {verdict.story.id} [{verdict.verb}] {one_line(verdict.story.title, 100)}{why}"


def _profile(books: Books) -> str:
    with suppress(UserError, OSError):
        return files.read_text(books.project.state / "chat" / "profile.md")
    return ""
