"""progress/<ID>.md: what a fresh session needs in order to carry a story on."""

from collections.abc import Sequence
from contextlib import closing, suppress

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Story
from todo_loop.clock import SystemClock
from todo_loop.errors import UserError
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
        write(journal, story, activity=layout.activity(commands, changed))


def write(
    journal: Journal, story: Story, backlog: Backlog | None = None, *, activity: str | None = None
) -> None:
    """Whatever a person or a session has added to the file stays."""
    project, path = journal.project, journal.project.note(story.id)
    backlog = backlog or _for_its_goal(project, story)
    with files.locked(project.folder(path.parent)):
        before = Page.read(path)
        after = _page_for(Task.of(journal, story), backlog, before, activity)
        if before.keys_edited or before.body_edited:
            saved = files.unused(project.folder(project.backups) / f"note-{path.name}")
            files.replace(saved, path.read_bytes())
        if after != before:
            files.replace(path, after.encode(), durable=bool(after.their_text or after.their_keys))


def _for_its_goal(project: Project, story: Story) -> Backlog:
    """A note is written at each tool call, so TODO.md is read only if the priority depends on it."""
    with suppress(UserError):
        if story.goal and not story.own_priority:
            return TodoFile(project).read()
    return parse("")


def _page_for(task: Task, backlog: Backlog, before: Page, activity: str | None) -> Page:
    values = layout.properties(task, backlog.priority_of(task.story))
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


def text(journal: Journal, story: Story, backlog: Backlog) -> str:
    """The note as it would be written now."""
    page = _page_for(Task.of(journal, story), backlog, Page.read(journal.project.note(story.id)), None)
    return page.encode().decode(errors="replace")
