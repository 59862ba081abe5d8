"""The TODO.md and the settings that a project starts with."""

from dataclasses import dataclass
from pathlib import Path

from todo_loop import files
from todo_loop.backlog import sections
from todo_loop.backlog.drafts import prose_text, section_title
from todo_loop.backlog.story import Language
from todo_loop.project import Project
from todo_loop.rendering import render
from todo_loop.setup.project_tests import likely_command


@dataclass(frozen=True)
class Started:
    written: list[Path]
    kept: list[Path]
    check: str


def start(project: Project, language: Language) -> Started:
    """Write whichever of the two files is missing."""
    guide = files.read_text(project.root / "CLAUDE.md")
    check = likely_command(project.root)
    texts = {
        project.todo: render(
            "templates",
            f"TODO.{language}.md",
            name=section_title(project.root.name),
            purpose=prose_text(sections.purpose(guide)),
            do_not_add=prose_text(sections.do_not_add(guide)),
        ),
        project.settings_file: render("templates", "todo-loop.toml", check=check),
    }
    written = [path for path, text in texts.items() if create(path, text)]
    return Started(written, [path for path in texts if path not in written], check)


def create(path: Path, text: str) -> bool:
    """Write a file unless it exists, and say whether it was written."""
    try:
        with path.open("xb") as file:
            file.write(text.encode())
    except FileExistsError:
        return False
    return True
