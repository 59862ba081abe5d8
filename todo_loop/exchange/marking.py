"""Changing the values that say whether a task is finished, and no other byte of its file."""

import os
from collections.abc import Sequence
from pathlib import Path

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.story import Story
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.exchange import reading, sources
from todo_loop.exchange.json_places import Places
from todo_loop.exchange.tasks import Document, Mark, Task
from todo_loop.journal.events import SourceTicked

Splice = tuple[slice, str]


def mark(books: Books, path: Path, story: Story, *, done: bool, required: bool) -> bool:
    """Return whether the file changed. It need not hold the story unless that is `required`."""

    def marked(document: Document, backlog: Backlog) -> str:
        task = next(
            (task for task, each in paired(books, document, backlog).items() if each.id == story.id), None
        )
        if task and task.marks:
            return spliced(document.text, _splices(books, document, task.marks, story, done=done))
        if required:
            cause = "its task has no box or status." if task else "its task is no longer there."
            raise UserError(cause, fix="Mark it by hand if it was reworded.")
        return document.text

    def elsewhere(editor: Editor) -> bool:
        document = reading.read_file(path)
        return save(document, marked(document, editor.backlog))

    def in_todo(editor: Editor) -> bool:
        text = marked(reading.read_todo(path, editor.backlog), editor.backlog)
        if changed := text != editor.backlog.text:
            editor.replace_text(text)
        return changed

    # TODO.md's lock also keeps two commands from ticking one file at once.
    return books.edit(in_todo if path == books.project.todo else elsewhere)


def paired(books: Books, document: Document, backlog: Backlog) -> dict[Task, Story]:
    imported = sources.by_file(backlog.stories).get(sources.label(books.project, document.path), [])
    exported_here = sources.exchanged(books.journal, "export", document.path)
    return sources.pair(
        sources.anchors(document), imported, backlog.stories, exported_here=exported_here, in_step=False
    )


def spliced(text: str, splices: Sequence[Splice]) -> str:
    pieces, reached = [], 0
    for place, new in sorted(splices, key=lambda splice: splice[0].start):
        pieces += [text[reached : place.start], new]
        reached = place.stop
    return "".join(pieces) + text[reached:]


def place_of(mark: Mark, places: Places) -> slice:
    return mark.place if isinstance(mark.place, slice) else places.find(mark.place)


def save(document: Document, text: str) -> bool:
    if text == document.text:
        return False
    if not os.access(document.path, os.W_OK):
        raise UserError(f"{document.path} is read-only.", fix="Make it writable, or mark it by hand.")
    original = document.text.encode()
    if not files.replace(
        document.path, text.encode(), provided=lambda: document.path.read_bytes() == original
    ):
        raise UserError(f"{document.path} was saved meanwhile.", fix="Mark it by hand.")
    return True


def _splices(
    books: Books, document: Document, marks: list[Mark], story: Story, *, done: bool
) -> list[Splice]:
    if all(mark.is_done == done for mark in marks):
        return []
    json_places, name = Places(document.text), str(document.path)
    places = [place_of(mark, json_places) for mark in marks]
    if done:
        books.journal.append(SourceTicked(name, [document.text[place] for place in places]), story.id)
        words = [mark.done for mark in marks]
    else:
        ticks = [each.event for each in books.journal.find(SourceTicked, story=story.id)]
        earlier = [tick.before for tick in ticks if tick.path == name and len(tick.before) == len(marks)]
        words = earlier[-1] if earlier else [mark.open for mark in marks]
    return [
        (place, word) for mark, place, word in zip(marks, places, words, strict=True) if mark.is_done != done
    ]
