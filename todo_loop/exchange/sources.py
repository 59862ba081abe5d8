"""A story's `source`, and which task of a file each story came from.

A source reads `docs/plan.md#Section › Parent › Name`. It holds no line number, so lines can move.
"""

import re
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote, unquote

from todo_loop.backlog.story import Field, State, Story
from todo_loop.exchange.tasks import Document, Task, everything, listed_steps, single_line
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
    is_ours = name and anchor and "//" not in name and not name.endswith(" ")
    return (name, anchor) if is_ours else ("", "")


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
    in_step: bool,
) -> dict[Task, Story]:
    """Pair tasks with the stories that were `imported` from their file, or that were exported to it.

    While the two are `in_step`, a finished story's task is ticked, so an open one that is merely like it is new.
    """
    pairs: dict[Task, Story] = {}

    def match(stories: Sequence[Story], key: Callable[[Story], object], tasks: Mapping[Task, object]) -> None:
        if not stories:
            return
        taken = {story.id for story in pairs.values()}
        waiting: dict[object, deque[Story]] = {}
        for story in stories:
            if story.id not in taken:
                waiting.setdefault(key(story), deque()).append(story)
        for task, wanted in tasks.items():
            if task not in pairs and (queue := waiting.get(wanted)):
                is_new = in_step and task.is_open and queue[0].state is State.DONE
                if not is_new or (source_of(queue[0])[1], queue[0].title) == exact[task] or task.exported:
                    pairs[task] = queue.popleft()

    exact = {task: (anchor, task.headline) for task, anchor in anchored.items()}
    match(imported, lambda story: (source_of(story)[1], story.title), exact)
    # Tools renumber their tasks, so a title that only one task has says more than its ID.
    titles = Counter(task.title for task in anchored if task not in pairs)
    unique = {task: task.headline for task in anchored if task.name != task.title and titles[task.title] == 1}
    match(imported, lambda story: story.title, unique)
    match(imported, lambda story: source_of(story)[1], anchored)
    steps = {part for task, story in pairs.items() for part in listed_steps(task, story)}
    moved = {task: _name(anchor) for task, anchor in anchored.items() if task not in steps}
    match(imported, lambda story: _name(source_of(story)[1]), moved)
    if ids := {task: task.name for task in anchored if task.exported}:
        match(
            everyone, lambda story: (story.id, story.title), {task: (task.name, task.title) for task in ids}
        )
        match(everyone if exported_here else [], lambda story: story.id, ids)
    return pairs


def _name(anchor: str) -> str:
    return _REPEAT.sub("", anchor).rpartition(" › ")[2]


def _short(name: str) -> str:
    text = single_line(name).replace("›", ">")
    if len(text) <= _LONGEST_NAME:
        return text
    return f"{text[: _LONGEST_NAME - 10].rstrip()}… {zlib.crc32(text.encode()):08x}"
