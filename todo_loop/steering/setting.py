"""Changing a story by command."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from todo_loop.backlog.editor import Editor
from todo_loop.backlog.story import Field, Kind, State, Story
from todo_loop.books import setup
from todo_loop.books.books import Books
from todo_loop.errors import Exit, UserError
from todo_loop.journal import events
from todo_loop.runs import checking
from todo_loop.runs.run import open_errand
from todo_loop.steering.sources import tick_source


@dataclass(frozen=True)
class Edits:
    title: str | None = None
    kind: Kind | None = None
    model: str | None = None
    state: State | None = None
    fields: Mapping[Field, str] = field(default_factory=dict)


def set_story(books: Books, story_id: str, edits: Edits, *, force: bool) -> Story:
    """Nothing is written unless all of it can be. `done` is checked first, unless that is forced."""
    backlog = books.sound()
    before = backlog.require(story_id)
    trial = Editor(backlog, b"")
    _edit(trial, before.id, edits)
    finishing = edits.state is State.DONE and before.state is not State.DONE
    results = _check(books, trial.backlog.require(before.id), edits) if finishing and not force else []
    verdict = checking.claim_checked(results)

    def change(editor: Editor) -> Story:
        _edit(editor, before.id, edits)
        story = editor.backlog.require(before.id)
        if Field.VERIFY in edits.fields and (key := f"verify:{story.id}") in setup.held(books.journal):
            books.journal.append(events.Released(key, story.value(Field.VERIFY)))
        lines = (
            checking.evidence(editor.backlog.language, results, proved=bool(verdict.proof)) if results else []
        )
        if edits.state:
            writes = {Field.EVIDENCE: "\n".join(lines)} if lines else {}
            books.amend(editor, story, by="user", state=edits.state, writes=writes, reason="set by hand")
        if finishing:
            books.journal.append(verdict, story.id)
        return editor.backlog.require(story.id)

    after = books.edit(change)
    if (after.state is State.DONE) != (before.state is State.DONE):
        tick_source(books, None, after, done=finishing)
    return after


def _edit(editor: Editor, story_id: str, edits: Edits) -> None:
    editor.set_heading(story_id, title=edits.title, kind=edits.kind, model=edits.model)
    for name, text in edits.fields.items():
        editor.set_field(story_id, name, text)
    if problem := next(iter(editor.backlog.problems), None):
        raise UserError(f"Nothing was changed: {problem.cause}", fix=problem.fix)


def _check(books: Books, story: Story, edits: Edits) -> list[events.Checked]:
    with open_errand(books, books.settings()) as run:
        results = checking.check_claim(run, story, edits.fields.get(Field.VERIFY, books.verify(story)))
    if results is None:
        raise UserError("The checks were cut short.", fix="Run the command again.", code=Exit.INTERRUPTED)
    if failed := checking.failure(results):
        raise UserError(
            f"{story.id} is not done: {checking.quoted(failed)} failed.\n{failed.output.strip()}".strip(),
            fix="Mend that, or add --force to mark it done unverified.",
            code=Exit.FAILED,
        )
    return results
