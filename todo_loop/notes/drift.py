"""Where the notes break Basic Memory's Task schema, or no longer agree with their stories."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Story, canonical_id
from todo_loop.clock import SystemClock
from todo_loop.journal.store import Journal
from todo_loop.masking import one_line
from todo_loop.notes import layout
from todo_loop.notes.page import Page
from todo_loop.notes.task import Task
from todo_loop.project import Project

_STATUSES = ("active", "blocked", "done", "abandoned")
_TYPES = {"current_step": (int, "a whole number"), "steps": (list, "a list")}
_COMPARED = ("description", "status", "current_step", "steps", "parent_task")


@dataclass(frozen=True)
class Drift:
    path: Path
    # None where the story is gone. Otherwise writing the note again mends it.
    story: Story | None
    cause: str


def problems(project: Project, backlog: Backlog) -> list[str]:
    with closing(Journal(project, SystemClock())) as journal:
        return [f"{project.short(each.path)}: {each.cause}" for each in drifts(journal, backlog)]


def drifts(journal: Journal, backlog: Backlog) -> Iterator[Drift]:
    """A free-form note has no schema to break."""
    for path in sorted(journal.project.note("S-01").parent.glob("S-*.md")):
        if canonical_id(path.stem) != path.stem:
            continue
        page, story = Page.read(path), backlog.get(path.stem)
        if not story and "\nstatus: active\n" in page.keys:
            yield Drift(path, None, f"it is active, but TODO.md has no story {path.stem}.")
        elif story and page.keys and (causes := list(_causes(page, Task.of(journal, story), backlog))):
            yield Drift(path, story, one_line("; ".join(causes), 400) + ".")


def _causes(page: Page, task: Task, backlog: Backlog) -> Iterator[str]:
    expected = layout.properties(task, backlog.priority_of(task.story))
    if page.their_keys or page.keys != layout.front_matter(expected):
        yield from _in_front_matter(page.keys + page.their_keys, expected)
    if page.body_edited:
        yield "the part that todo-loop rewrites was edited by hand"


def _in_front_matter(text: str, expected: dict[str, object]) -> Iterator[str]:
    import yaml

    try:
        found = yaml.safe_load(text)
    except (yaml.YAMLError, ValueError):
        found = None
    if not isinstance(found, dict):
        yield "its front matter is not valid YAML"
        return
    for key in _COMPARED:
        value, (kind, named) = found.get(key), _TYPES.get(key, (str, "text"))
        if key == "description" and not value:
            yield "it has no description"
        elif value is not None and not isinstance(value, kind):
            yield f"{key} is not {named}"
        elif key == "status" and value not in (*_STATUSES, None):
            yield f"status `{value}` is not one of {', '.join(_STATUSES)}"
        elif (value or None) != expected.get(key):
            said = f"is `{value or 'missing'}`, not `{expected.get(key, 'missing')}`"
            yield "its steps are not the story's" if key == "steps" else f"{key} {said}"
