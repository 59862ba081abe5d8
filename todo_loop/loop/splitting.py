"""Putting a split story's parts into the backlog."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from todo_loop.backlog.editor import Editor
from todo_loop.backlog.picking import is_refilled
from todo_loop.backlog.story import Draft, Field, Story
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.journal.events import Added, Settled
from todo_loop.runs.results import Proposal

_INHERITED = (Field.PRIORITY, Field.GOAL)


def add_parts(books: Books, editor: Editor, story: Story, parts: Sequence[Mapping[str, object]]) -> None:
    if earlier := _added_before_a_crash(books, editor, story):
        editor.add_dependencies(story.id, earlier)
        return
    inherited = {field: value for field in _INHERITED if (value := story.value(field))}
    inherited |= {Field.SOURCE: story.value(Field.SOURCE)} if is_refilled(story) else {}
    drafts = [Proposal.model_validate(part).as_draft(story.model) for part in parts]
    drafts = [replace(draft, fields={**draft.fields, **inherited}) for draft in drafts]
    needs = tuple(each.id for each in editor.backlog.dependencies(story))
    if not _can_be_added(editor, story, drafts):
        drafts = _chained(drafts)
    drafts = [draft if draft.depends else replace(draft, depends=needs) for draft in drafts]
    editor.add_dependencies(story.id, books.add(editor, drafts, origin="split", parent=story.id))


def _added_before_a_crash(books: Books, editor: Editor, story: Story) -> list[str]:
    settled = books.journal.latest(Settled, story=story.id)
    added = books.journal.find(Added, after=settled.id if settled else 0)
    return [e.story for e in added if e.event.parent == story.id and e.story and editor.backlog.get(e.story)]


def _can_be_added(editor: Editor, story: Story, drafts: Sequence[Draft]) -> bool:
    trial = Editor(editor.backlog, editor.original)
    try:
        trial.add_dependencies(story.id, trial.add(drafts, after=story.id))
    except UserError:
        return False
    return len(trial.backlog.problems) <= len(editor.backlog.problems)


def _chained(drafts: Sequence[Draft]) -> list[Draft]:
    """Where the parts' own dependencies make no sense, the order in which they were given is safe."""
    return [
        replace(draft, key=f"part-{number}", depends=(f"part-{number - 1}",) if number else ())
        for number, draft in enumerate(drafts)
    ]
