"""A story's `source`, and which task of a file each story came from.

A source reads `docs/plan.md#Section › Parent › Name`. It holds no line number, so lines can move.
"""

import re
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from todo_loop.backlog.markdown import tidy
from todo_loop.backlog.story import Field, Story
from todo_loop.exchange.tasks import Document, Task, everything
from todo_loop.journal.events import Exchanged
from todo_loop.journal.store import Journal
from todo_loop.project import Project

_LONGEST_NAME = 60
_REPEAT = re.compile(r" ›\d+$")


def label(project: Project, path: Path) -> str:
    return re.sub(r"[%#<`\x00-\x1f]", lambda match: quote(match[0]), project.short(path))


def source_of(story: Story) -> tuple[str, str]:
    """The file's label and the task's anchor. A `source` that a person wrote for people has no anchor."""
    name, _, anchor = story.value(Field.SOURCE).partition("\n")[0].strip().partition("#")
    return (name, anchor) if name and anchor and "://" not in name else ("", "")


def path_of(project: Project, name: str) -> Path:
    return (project.root / unquote(name)).resolve()


def by_file(stories: Iterable[Story]) -> dict[str, list[Story]]:
    found: dict[str, list[Story]] = {}
    for story in stories:
        found.setdefault(source_of(story)[0], []).append(story)
    return found


def exchanged(journal: Journal, action: str, path: Path) -> bool:
    return any(
        (each.event.action, each.event.path) == (action, str(path)) for each in journal.find(Exchanged)
    )


def anchors(document: Document) -> dict[Task, str]:
    found, seen = {}, Counter[str]()
    for task in everything(document.tasks):
        if task.name:
            anchor = " › ".join(_short(name) for name in (*task.trail, task.name) if name)
            seen[anchor] += 1
            found[task] = anchor if seen[anchor] == 1 else f"{anchor} ›{seen[anchor]}"
    return found


def pair(
    anchored: dict[Task, str],
    imported: Sequence[Story],
    everyone: Sequence[Story],
    *,
    exported_here: bool,
    may_have_moved: Callable[[Task, Story], bool] = lambda task, story: True,
) -> dict[Task, Story]:
    """Pair tasks with the stories that were `imported` from their file, or that were exported to it."""
    pairs: dict[Task, Story] = {}

    def match(
        stories: Sequence[Story],
        of_story: Callable[[Story], object],
        of_task: Callable[[Task], object],
        fits: Callable[[Task, Story], bool] = lambda task, story: True,
    ) -> None:
        taken = {story.id for story in pairs.values()}
        waiting: dict[object, deque[Story]] = {}
        for story in stories:
            if story.id not in taken:
                waiting.setdefault(of_story(story), deque()).append(story)
        for task in anchored:
            if task not in pairs and (queue := waiting.get(of_task(task))) and fits(task, queue[0]):
                pairs[task] = queue.popleft()

    match(imported, lambda story: source_of(story)[1], anchored.get)
    match(
        imported, lambda story: _name(source_of(story)[1]), lambda task: _name(anchored[task]), may_have_moved
    )
    if any(task.exported for task in anchored):
        match(
            everyone,
            lambda story: (story.id, story.title),
            lambda task: task.exported and (_id(task), task.title),
        )
        if exported_here:
            match(everyone, lambda story: story.id, lambda task: task.exported and _id(task))
    return pairs


def _id(task: Task) -> str:
    return task.name.rpartition("/")[2]


def _name(anchor: str) -> str:
    return _REPEAT.sub("", anchor).rpartition(" › ")[2]


def _short(name: str) -> str:
    text = " ".join(tidy(name).replace("›", ">").split())
    if len(text) <= _LONGEST_NAME:
        return text
    return f"{text[: _LONGEST_NAME - 10].rstrip()}… {zlib.crc32(text.encode()):08x}"
