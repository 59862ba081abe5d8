"""Grading one story: ask the grader, keep the audit, and act on a mismatch."""

from dataclasses import dataclass, replace
from pathlib import Path

from todo_loop import files
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.markdown import tidy
from todo_loop.backlog.story import Field, Language, State, Story
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.grading import audit
from todo_loop.grading.case import SENT_BACK, Case, read_copy
from todo_loop.grading.examine import Opinion, examine, grader_for
from todo_loop.grading.verdicts import claim_of
from todo_loop.grading.words import spoken, word
from todo_loop.grading.write_up import audit_text, digest_of
from todo_loop.journal.events import Graded
from todo_loop.masking import one_line
from todo_loop.runs.results import for_todo
from todo_loop.runs.run import Run


@dataclass(frozen=True)
class Grading:
    case: Case
    opinion: Opinion
    audit: Path
    reopened: bool

    def lines(self, *, explained: bool = False) -> list[str]:
        """Why it is not codex that grades needs to be `explained` only once."""
        story, opinion = self.case.story.id, self.opinion
        why = "" if explained else opinion.grader.instead
        said = [f"{story} is graded by {opinion.grader.model}: {why}"] if why else []
        if opinion.verdict != "pass" and opinion.findings:
            said.append(f"{story}: {one_line(opinion.findings.splitlines()[0], 600)}")
        if self.reopened:
            said.append(f"{story} is back at todo, with the findings in its handoff.")
        verdict = spoken(opinion.verdict, self.case.language)
        return [
            *said,
            f"[grade] {story} {verdict} ({opinion.seconds:.0f}s, {opinion.grader.agent}) -> {self.audit}",
        ]

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.case.story.id,
            "verdict": self.opinion.verdict,
            "answered": not self.opinion.trouble,
            "findings": self.opinion.findings,
            "worker": self.case.worker,
            "grader": self.opinion.grader.model,
            "seconds": round(self.opinion.seconds, 1),
            "audit": str(self.audit),
            "reopened": self.reopened,
        }


def grader_model(run: Run, story_id: str) -> str:
    try:
        return grader_for(run, Case.of(run.books, story_id)).model
    except UserError:
        # `grade_in_run` will say why, and start no session.
        return "default"


def grade_in_run(run: Run, story_id: str) -> bool:
    """Return False if a limit, an outage or a stop came between, so that it should be tried again."""
    books = run.books
    try:
        case = Case.of(books, story_id)
        if case.story.state is not State.DONE:
            return True
        if run.settings.grade_dry:
            books.say(f"[grade] id={story_id} would be graded by {grader_for(run, case).model}")
            return True
        digest, opinion = digest_of(books, case), examine(run, case)
        if opinion.trouble == "later":
            run.log(f"{story_id} is not graded yet. {one_line(opinion.findings)}")
            return False
        earlier = run.journal.find(Graded, run=run.stamp, last=1)
        grading = _record(run, case, opinion, digest, note=True, tag=run.settings.grade_tag)
        shown = replace(grading, audit=Path(run.project.short(grading.audit)))
        for line in shown.lines(explained=any(each.event.grader != "codex" for each in earlier)):
            run.log(line)
    except (UserError, OSError) as error:
        fix = f" {error.fix}" if isinstance(error, UserError) else ""
        books.notice(f"{story_id} was not graded: {error}{fix}", story_id)
    return True


def grade(run: Run, case: Case, *, note: bool, tag: str) -> Grading:
    digest = digest_of(run.books, case)
    return _record(run, case, examine(run, case), digest, note=note, tag=tag)


def _record(run: Run, case: Case, opinion: Opinion, digest: str, *, note: bool, tag: str) -> Grading:
    books, story, now = run.books, case.story.id, run.clock.now()
    path = audit.save(run.project, story, tag, now, audit_text(books, case, opinion, digest))
    shown, notes_mismatch = _from_top(books, path), note and opinion.verdict == "mismatch"
    if case.copy:
        if notes_mismatch:
            _note_in_copy(case, case.copy, shown)
        return Grading(case, opinion, path, reopened=False)
    reopen = run.settings.on_mismatch == "reopen" and not case.was_sent_back
    reopened = False
    try:
        if notes_mismatch:
            reopened = books.edit(lambda editor: _act(books, editor, case, opinion, shown, reopen=reopen))
        elif note and opinion.verdict == "pass":
            _withdraw_notes(books, story)
    finally:
        # The verdict stands even if TODO.md cannot be written just now.
        grader, short = opinion.grader.model, run.project.short(path)
        claim = claim_of(case.story, State.TODO if reopened else case.story.state)
        graded = Graded(
            opinion.verdict, for_todo(opinion.findings), grader, short, not opinion.trouble, reopened, claim
        )
        run.journal.append(graded, story)
        audit.add_row(run.project, now, story, opinion.verdict, case.language, shown)
    return Grading(case, opinion, path, reopened)


def _act(books: Books, editor: Editor, case: Case, opinion: Opinion, shown: str, *, reopen: bool) -> bool:
    """Note the mismatch, or send the story back. Return whether it was sent back."""
    story = editor.backlog.get(case.story.id)
    if not story:
        return False
    if reopen and story.state is case.story.state is State.DONE:
        text = word(case.language, "sent back", audit=shown, findings=for_todo(opinion.findings))
        books.amend(
            editor, story, by="supervisor", state=State.TODO, notes={Field.HANDOFF: text}, reason=SENT_BACK
        )
        return True
    if not _is_noted(story):
        notes = {Field.HANDOFF: word(case.language, "note", audit=shown)}
        books.amend(editor, story, by="supervisor", notes=notes, reason="the grader found a mismatch")
    return False


def _withdraw_notes(books: Books, story: str) -> None:
    """Take out of the handoff what we wrote about earlier mismatches, unless the user has reworded it."""
    notes = [
        word(language, name, audit=_from_top(books, books.project.root / old.audit), findings=old.findings)
        for old in (entry.event for entry in books.journal.find(Graded, story=story))
        if old.verdict == "mismatch"
        for language in Language
        for name in ("note", "sent back")
    ]

    def withdraw(editor: Editor) -> None:
        for text in map(tidy, notes):
            if (current := editor.backlog.get(story)) and text in current.value(Field.HANDOFF):
                editor.write(story, Field.HANDOFF, "", replacing=text)

    if notes:
        books.edit(withdraw)


def _from_top(books: Books, path: Path) -> str:
    return str(path.relative_to(books.top) if path.is_relative_to(books.top) else path)


def _note_in_copy(case: Case, copy: Path, shown: str) -> None:
    editor = Editor(read_copy(copy), b"")
    if not _is_noted(editor.backlog.require(case.story.id)):
        editor.write(case.story.id, Field.HANDOFF, word(case.language, "note", audit=shown), replacing="")
        files.replace(copy, editor.backlog.text.encode())


def _is_noted(story: Story) -> bool:
    return any(word(language, "noted") in story.text for language in Language)
