"""The Claude Code skill that turns plain words into todo-loop commands."""

from pathlib import Path

from todo_loop.project import Project
from todo_loop.rendering import render
from todo_loop.setup.first_files import create

PLACE = Path(".claude/skills/todo-loop/SKILL.md")


def install(project: Project) -> Path:
    """One that is there already may hold the user's edits, and stays as it is."""
    path = project.root / PLACE
    path.parent.mkdir(parents=True, exist_ok=True)
    create(path, render("templates", "skill.md"))
    return path
