"""The Claude Code skill that turns plain words into todo-loop commands."""

import hashlib
from pathlib import Path

from todo_loop import files
from todo_loop.project import Project
from todo_loop.rendering import render

PLACE = Path(".claude/skills/todo-loop/SKILL.md")
_SEAL = "<!-- `todo-loop init --skill` refreshes this file unless you edit it. "


def install(project: Project) -> Path:
    path = project.root / PLACE
    if needs_writing(project):
        path.parent.mkdir(parents=True, exist_ok=True)
        files.replace(path, _current().encode())
    return path


def needs_writing(project: Project) -> bool:
    """Whether it is missing, or is another version that the user has not edited."""
    text = files.read_text(project.root / PLACE)
    return not text or (text != _current() and text == sealed(text.rpartition(_SEAL)[0]))


def sealed(text: str) -> str:
    return f"{text}{_SEAL}{hashlib.sha256(text.encode()).hexdigest()[:12]} -->\n"


def _current() -> str:
    return sealed(render("templates", "skill.md") + "\n")
