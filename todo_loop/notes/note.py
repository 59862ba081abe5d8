"""progress/<ID>.md: what a fresh session needs in order to carry a story on."""

import fcntl
import os
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from todo_loop import files
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Story
from todo_loop.clock import SystemClock
from todo_loop.journal.store import DamagedJournal, Journal
from todo_loop.masking import clipped, masked, printable
from todo_loop.notes import layout
from todo_loop.notes.page import Page
from todo_loop.notes.task import Task
from todo_loop.project import Project

# The most that each part adds to a prompt.
_STEPS_BYTES = 600
_CONTEXT_BYTES = 1500
_ACTIVITY_CHARACTERS = 1200
_OWN_CHARACTERS = 2000


def update(project: Project, story: Story, *, commands: Sequence[str], changed: Sequence[str]) -> None:
    """Bring the note up to date with what a session has done."""
    # The note can be made again, so a failure here is no reason to cut a session off.
    with suppress(OSError, DamagedJournal), closing(Journal(project, SystemClock())) as journal:
        write(journal, story, layout.activity(commands, changed))


def write(journal: Journal, story: Story, activity: str | None = None) -> None:
    """Whatever a person or a session has added to the file stays."""
    project, path = journal.project, journal.project.note(story.id)
    with locked(project.folder(path.parent)):
        before = Page.read(path)
        after = _page_for(Task.of(journal, story), before, activity)
        if before.keys_edited or before.body_edited:
            saved = files.unused(project.folder(project.backups) / f"note-{path.name}")
            files.replace(saved, path.read_bytes())
        if after != before:
            files.replace(path, after.encode(), durable=bool(after.their_text or after.their_keys))


def _page_for(task: Task, before: Page, activity: str | None) -> Page:
    values = layout.properties(task)
    kept = before.activity if activity is None else activity
    return before.with_ours(layout.front_matter(values), layout.body(task, values), kept)


def for_prompt(project: Project, story: str) -> str:
    """Only what the story's own text does not say, which for most stories is nothing."""
    page = Page.read(project.note(story))
    with closing(Journal(project, SystemClock())) as journal:
        task = Task.of(journal, parse(f"## {story} Without its text").stories[0])
    steps = "\n".join(f"- [{'x' if step.done else ' '}] {step.text}" for step in task.steps)
    parts = [
        "" if task.stated_progress is None else f"Progress: {task.stated_progress}%",
        layout.within(steps, _STEPS_BYTES),
        layout.within("\n".join(f"- {text}" for text in reversed(task.context)), _CONTEXT_BYTES),
        clipped(page.their_text.strip(), _OWN_CHARACTERS),
        clipped(page.activity.strip(), _ACTIVITY_CHARACTERS),
    ]
    return printable(masked("\n".join(filter(None, parts))))


def text(journal: Journal, story: Story) -> str:
    """The note as it would be written now."""
    page = _page_for(Task.of(journal, story), Page.read(journal.project.note(story.id)), None)
    return page.encode().decode(errors="replace")


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One writer at a time: the supervisor, or a command of the user's or of a session's."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
