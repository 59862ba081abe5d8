"""What a grader is told, and what it answers."""

import re
import unicodedata
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any

from pydantic import BeforeValidator, ValidationError

from todo_loop.agents.schema import schema_of
from todo_loop.backlog.story import Field, Language
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.grading.audit import folder_of
from todo_loop.grading.case import Case
from todo_loop.grading.verdicts import Verdict
from todo_loop.grading.words import JAPANESE
from todo_loop.masking import clipped, masked
from todo_loop.rendering import render
from todo_loop.runs.results import Result, Text
from todo_loop.runs.run import changes_of
from todo_loop.settings import Settings
from todo_loop.times import duration

_LONGEST_DIFF = 60_000
_LONGEST_FILE_LIST = 8000
_LEAST_OF_A_FILE = 1000


def _plain_verdict(value: object) -> str:
    said = unicodedata.normalize("NFKC", str(value)).strip(" \n*_`.。").lower()
    return next((verdict for verdict, japanese in JAPANESE.items() if japanese == said), said)


class Grade(Result):
    verdict: Annotated[Verdict, BeforeValidator(_plain_verdict)]
    findings: Text = ""
    """The conclusion in one sentence, then each claim with its command, what you saw, and whether it holds."""


@cache
def schema() -> dict[str, Any]:
    return schema_of(Grade)


def read(answer: dict[str, Any]) -> Grade | None:
    with suppress(ValidationError):
        return Grade.model_validate(answer)
    return None


@cache
def instructions() -> str:
    return render("prompts", "grade-instructions.md")


def prompt(books: Books, settings: Settings, case: Case, seconds: float) -> str:
    story = case.story
    changed, diff = _change(books, story.id)
    text = render(
        "prompts",
        "grade.md",
        id=story.id,
        time=duration(seconds),
        language="Japanese" if case.language is Language.JA else "English",
        before=case.before,
        reported={field: story.value(field) for field in (Field.EVIDENCE, Field.HANDOFF)}
        if case.before != story.text
        else {},
        check=settings.check,
        changed=changed,
        diff=diff,
        project=books.project.root,
        top=books.top,
        state=books.project.state,
        readable=_named_audits(folder_of(books.project), story.value(Field.EVIDENCE)),
    )
    return masked(text)


def _change(books: Books, story_id: str) -> tuple[str, str]:
    """The files that the story changed, and its diff. Both are empty where none is on record."""
    changes = changes_of(books)
    with suppress(UserError):
        if changes and changes.records.get(story_id):
            lines = (f"{f.status} {f.path} (+{f.added} -{f.removed})" for f in changes.files(story_id))
            diff = changes.diff(story_id).decode(errors="replace")
            return clipped("\n".join(lines), _LONGEST_FILE_LIST) or "none", _shortened(diff)
    return "", ""


def _shortened(diff: str) -> str:
    """The longest files give way first, so that a lock file cannot crowd out a weakened test."""
    parts, room = re.split(r"(?m)^(?=diff --git )", diff), _LONGEST_DIFF
    while room > _LEAST_OF_A_FILE and sum(min(len(part), room) for part in parts) > _LONGEST_DIFF:
        room = room * 3 // 4
    return clipped("".join(clipped(part, room) for part in parts), _LONGEST_DIFF + _LONGEST_DIFF // 10)


def _named_audits(folder: Path, evidence: str) -> list[Path]:
    """Earlier verdicts would sway a grader, but a file there can itself be the story's result."""
    names = set()
    for named in re.findall(r"audits/([\w.{},+-]+)", evidence):
        head, options, tail = (
            match.groups() if (match := re.fullmatch(r"(.*)\{(.*)\}(.*)", named)) else ("", named, "")
        )
        names |= {(head + option + tail).rstrip(".,") for option in options.split(",")}
    return sorted(path for path in folder.glob("*") if path.name in names)
