"""What there is to grade: the story as it was set, the story as it was left, and who did the work."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from todo_loop import files
from todo_loop.agents.session import agent_of
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Language, Story
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.journal import events
from todo_loop.journal.store import Entry, Journal

SENT_BACK = "sent back by the grader"
_ENDS_AN_ATTEMPT = ("done", "blocked", "needs-user", "cancelled")


@dataclass(frozen=True)
class Case:
    story: Story
    language: Language
    before: str
    """The story's text before the work began, or as it is now where no session worked on it."""
    worker: str
    was_sent_back: bool = False
    copy: Path | None = None
    """The copy of TODO.md that it was read from. Such a grade says nothing of the real story."""

    @classmethod
    def of(cls, books: Books, story_id: str, backlog: Backlog | None = None) -> "Case":
        """Given no backlog, it reads the file as it is now."""
        backlog = backlog or books.read()
        story = backlog.require(story_id)
        work = _Work.of(books.journal, story.id)
        worker = max(reversed(work.effort), key=work.effort.__getitem__, default=story.model)
        return cls(story, backlog.language, work.before or story.text, worker, work.was_sent_back)

    @classmethod
    def from_copy(cls, copy: Path, story_id: str) -> "Case":
        backlog = read_copy(copy)
        story = backlog.require(story_id)
        return cls(story, backlog.language, story.text, story.model, copy=copy)


def read_copy(copy: Path) -> Backlog:
    if not copy.is_file():
        raise UserError(f"`grade_todo` names {copy}, which is not a file.", fix="Correct it, or remove it.")
    return parse(files.decode(files.read_bytes(copy), copy, "utf-8"))


class _Work:
    """A story's latest attempt. It runs on through an approval and through being sent back."""

    def __init__(self) -> None:
        self.before = ""
        self.effort: Counter[str] = Counter()
        self.was_sent_back = self._over = False
        self._asked: dict[str | None, str] = {}

    @classmethod
    def of(cls, journal: Journal, story: str) -> "_Work":
        work = cls()
        entries: list[Entry[events.Event]] = journal.find(story=story)
        for entry in entries:
            work = cls() if isinstance(entry.event, events.Added) else work
            work._take(entry)
        return work

    def _take(self, entry: Entry[events.Event]) -> None:
        match event := entry.event:
            case events.SessionStarted(role="story"):
                if self._over or not self.before:
                    self.before, self.effort, self._over = event.text, Counter(), False
                self._asked[entry.session] = event.model
            case events.SessionEnded() if asked := self._asked.get(entry.session):
                if event.tool_calls or event.answer:
                    # `default` and an alias only become a model once the session has begun.
                    model = asked if agent_of(asked) == "codex" else event.model or asked
                    self.effort[model] += event.tool_calls
            case events.Changed(by="supervisor", reason=reason) if reason == SENT_BACK:
                self.was_sent_back, self._over = True, False
            case events.Changed(by="user", before="done", after="todo"):
                # The user may now set it anew, and even finish it by hand.
                self.before = ""
            case events.Changed() if event.before != event.after and event.after in _ENDS_AN_ATTEMPT:
                self._over = True
