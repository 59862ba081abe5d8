"""From a path to its tasks. A format is known by its shape, never by the file's name."""

import re
from pathlib import Path

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, Story
from todo_loop.errors import UserError
from todo_loop.exchange import checklists, json_backlogs, memory_notes
from todo_loop.exchange.outline import blanked, without_front_matter
from todo_loop.exchange.tasks import Document

_LIMIT_MB = 20
_JSON = re.compile(r'\ufeff?\s*(?://|```json|\{\s*["}/]|\[\s*(?:[{"]|\]\s*\Z))')


def read_file(path: Path) -> Document:
    text = file_text(path)
    try:
        if _JSON.match(text):
            return json_backlogs.read(path, text)
        return memory_notes.read(path, text) or checklists.read(path, text, without_front_matter(text)[1])
    except RecursionError:
        raise UserError(f"{path} is nested too deeply to be a backlog.", fix="Name another file.") from None


def read_folder(folder: Path) -> list[Document]:
    paths = sorted(path.resolve() for path in folder.rglob("*.md") if path.is_file())
    notes = (memory_notes.read(path, file_text(path)) for path in paths if path.is_relative_to(folder))
    return [note for note in notes if note]


def read_todo(path: Path, backlog: Backlog) -> Document:
    """The checklist in TODO.md itself, without the boxes that are its stories' steps."""
    pieces = [gap + _loose_end(story) for gap, story in zip(backlog.gaps, backlog.stories, strict=False)]
    shown = without_front_matter("".join(pieces) + backlog.gaps[-1])[1]
    return checklists.read(path, backlog.text, shown)


def file_text(path: Path) -> str:
    """The text with its byte-order mark, so that it can be written back."""
    if not path.is_file():
        raise UserError(f"There is no file {path}.", fix="Check the path.")
    if path.stat().st_size > _LIMIT_MB * 1024 * 1024:
        raise UserError(f"{path} is larger than {_LIMIT_MB} MB.", fix="Split it, and import each part.")
    return files.decode(path.read_bytes(), path, "utf-8")


def _loose_end(story: Story) -> str:
    """Blank a story out, except for what follows its `source`: a box typed at the end of the file lands there."""
    last = story.items[-1] if story.items else None
    end = (
        story.text.find("\n", len(story.heading) + last.start) if last and last.field is Field.SOURCE else -1
    )
    return blanked(story.text) if end < 0 else blanked(story.text[:end]) + story.text[end:]
