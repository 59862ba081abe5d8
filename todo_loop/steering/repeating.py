"""Fresh copies of the stories that repeat.

Each copy's `source` names the first story of its series, and only a series' newest story can fall due.
So TODO.md alone says whether a copy has been made, and missed days never pile up.
"""

import re
from calendar import monthrange
from datetime import date, timedelta

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Draft, Field, State, Story
from todo_loop.backlog.words import GoalState, Repeat
from todo_loop.books.books import Books
from todo_loop.journal import events
from todo_loop.journal.record import Record
from todo_loop.notes.task import Task
from todo_loop.steering.series import newest_of_each, series_of
from todo_loop.times import local

_TICK = re.compile(r"(?m)^(\s*(?:(?:[-*+]|\d+[.)])\s+)?)\[[xX]\]")


def bring_due(books: Books) -> list[str]:
    """Add a copy of each story that is due again, and return the new IDs."""

    def change(editor: Editor) -> list[str]:
        return [
            _fill(books, editor, books.add(editor, [_draft(story)], origin="repeat")[0], story)
            for story in _due(books, editor.backlog)
        ]

    return books.edit(change) if _due(books, books.read()) else []


def with_due(books: Books, backlog: Backlog) -> Backlog:
    """The backlog as `bring_due` would leave it. Nothing is written."""
    editor = Editor(backlog, b"")
    for story in _due(books, backlog, dry=True):
        _fill(books, editor, editor.add([_draft(story)])[0], story)
    return editor.backlog


def due_day(finished: date, repeat: Repeat) -> date:
    if repeat is not Repeat.MONTHLY:
        return finished + timedelta(days=1 if repeat is Repeat.DAILY else 7)
    year, month = finished.year + finished.month // 12, finished.month % 12 + 1
    return date(year, month, min(finished.day, monthrange(year, month)[1]))


def _due(books: Books, backlog: Backlog, *, dry: bool = False) -> list[Story]:
    if not any(story.repeat for story in backlog.stories) or backlog.problems:
        return []
    today = books.clock.now().astimezone().date()
    return [
        story
        for story in newest_of_each(backlog)
        if story.repeat and story.state is State.DONE
        if due_day(_finished(books, story, dry=dry), story.repeat) <= today
        if not (goal := backlog.goal_of(story)) or goal.state is GoalState.ACTIVE
    ]


def _finished(books: Books, story: Story, *, dry: bool) -> date:
    """A story that was marked done in the file counts from when that was first seen."""
    completed = Task.of(books.journal, story).completed
    if completed is None:
        completed = books.clock.now().timestamp()
        if not dry:
            books.journal.append(events.Dated(completed), story.id)
    return local(completed).date()


def _draft(story: Story) -> Draft:
    return Draft(story.title, story.kind, story.model)


def _fill(books: Books, editor: Editor, id: str, story: Story) -> str:
    fresh = Editor(parse(story.text), b"")
    ours = Record.of(books.journal, story.id).written
    fresh.write(story.id, Field.EFFECTS, "", replacing=ours.get(Field.EFFECTS, ""))
    for field in (Field.DEPENDS, Field.EVIDENCE, Field.HANDOFF):
        fresh.set_field(story.id, field, "")
    fresh.set_field(story.id, Field.STEPS, _TICK.sub(r"\1[ ]", story.value(Field.STEPS)))
    # A `verify` that a session changed, and the user has not approved, must not get through as a new story's.
    fresh.set_field(story.id, Field.VERIFY, books.verify(story))
    fresh.set_field(story.id, Field.SOURCE, f"repeat of {series_of(story)}")
    editor.copy_body(id, fresh.backlog.require(story.id))
    return id
