"""progress/<ID>.md: what a fresh session needs in order to carry a story on."""

import re
from collections.abc import Sequence
from contextlib import suppress

from todo_loop import files
from todo_loop.backlog.story import Story
from todo_loop.masking import clipped, masked, one_line
from todo_loop.project import Project

_START, _END = "<!-- todo-loop: kept by the supervisor -->", "<!-- todo-loop: end -->"
_OURS = re.compile(rf"{_START}.*?{_END}\n?", re.DOTALL)
_STORY = re.compile(r"(?m)^## Story\n(?:>.*\n)*")
_LONGEST = 4000


def update(project: Project, story: Story, *, commands: Sequence[str], changed: Sequence[str]) -> None:
    """Whatever else the note holds, from a person or a session, stays."""
    sections = {
        "Story": [f"> {line}" for line in story.text.strip().splitlines()],
        "Recent commands": [f"- {one_line(command)}" for command in commands[-10:]],
        "Files changed": [f"- {one_line(path)}" for path in changed[:50]],
    }
    body = "".join(f"## {name}\n" + "\n".join(lines) + "\n" for name, lines in sections.items() if lines)
    path = project.note(story.id)
    # The note can be made again, so a full disk here is no reason to cut a session off.
    with suppress(OSError):
        project.folder(path.parent)
        text = f"{_START}\n{masked(body).replace(_END, '')}{_END}\n{_OURS.sub('', _read(project, story.id))}"
        files.replace(path, text.encode(errors="replace"), durable=False)


def for_prompt(project: Project, story: str) -> str:
    text = _STORY.sub("", _read(project, story)).replace(_START, "").replace(_END, "")
    return clipped(text.strip(), _LONGEST)


def _read(project: Project, story: str) -> str:
    path = project.note(story)
    return path.read_text("utf-8-sig", "replace") if path.is_file() else ""
