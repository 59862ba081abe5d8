"""From a path to its tasks. A format is known by its shape, never by the file's name."""

import re
from pathlib import Path

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.drafts import section_text
from todo_loop.backlog.editor import Editor, blank_line_after
from todo_loop.backlog.heading import level
from todo_loop.backlog.markdown import mask
from todo_loop.backlog.story import Field
from todo_loop.errors import UserError
from todo_loop.exchange import checklists, json_backlogs, memory_notes
from todo_loop.exchange.outline import blanked, without_front_matter
from todo_loop.exchange.tasks import Document

_BOX_AT_THE_MARGIN = re.compile(r"(?m)^(?:[-*+]|\d+[.)]) \[[ xX]\] ")
# The fields that end a story as we write it, and to which no checklist belongs.
_CLOSING = (
    Field.HANDOFF,
    Field.PRIORITY,
    Field.GOAL,
    Field.ESTIMATE,
    Field.REPEAT,
    Field.ASSIGNEE,
    Field.SOURCE,
)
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
    """Hidden folders are left out: they hold what was deleted, and our own notes."""
    shown = (path for path in folder.rglob("*.md") if "/." not in f"/{path.relative_to(folder)}")
    paths = sorted(path.resolve() for path in shown if path.is_file())
    notes = (memory_notes.read(path, file_text(path)) for path in paths if path.is_relative_to(folder))
    return [note for note in notes if note]


def read_todo(path: Path, backlog: Backlog) -> Document:
    """The checklist in TODO.md itself, without the boxes that are its stories' steps."""
    pieces = [gap + blanked(story.text) for gap, story in zip(backlog.gaps, backlog.stories, strict=False)]
    shown = without_front_matter("".join(pieces) + backlog.gaps[-1])[1]
    return checklists.read(path, backlog.text, shown)


def file_text(path: Path) -> str:
    """The text with its byte-order mark, so that it can be written back."""
    if not path.is_file():
        raise UserError(f"There is no file {path}.", fix="Check the path.")
    return files.decode(files.read_bytes(path, fix="Split it, and import each part."), path, "utf-8")


def set_loose_boxes_apart(editor: Editor) -> None:
    """A box typed at the end of TODO.md lands in the last story, and would go into its prompt."""
    backlog = editor.backlog
    for story in reversed(backlog.stories):
        # In an earlier story, a box is as likely to be the story's own, unless it follows a `source`.
        closing = _CLOSING if story is backlog.stories[-1] else (Field.SOURCE,)
        if (
            not _BOX_AT_THE_MARGIN.search(story.text)
            or not story.items
            or story.items[-1].field not in closing
        ):
            continue
        if box := _BOX_AT_THE_MARGIN.search(mask(story.text), len(story.heading) + story.items[-1].start):
            position, text = backlog.position(story), editor.backlog.text
            cut = backlog.offset(position) + len(backlog.gaps[position]) + box.start()
            heading = blank_line_after(text[:cut]) + section_text("Inbox", "", min(level(story.heading), 2))
            editor.replace_text(text[:cut] + heading.replace("\n", backlog.newline) + text[cut:])
