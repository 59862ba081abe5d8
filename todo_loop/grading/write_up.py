"""What an audit says."""

import hashlib
from collections import deque
from pathlib import Path

from todo_loop.agents.log import read_lines
from todo_loop.books.books import Books
from todo_loop.grading.case import Case
from todo_loop.grading.choice import Grader
from todo_loop.grading.examine import Opinion
from todo_loop.grading.words import spoken, word
from todo_loop.masking import masked, one_line, printable
from todo_loop.times import duration

_LOG_LINES = 40


def digest_of(books: Books, case: Case) -> str:
    file = case.copy or books.project.todo
    return hashlib.sha256(file.read_bytes() if file.is_file() else b"").hexdigest()


def audit_text(books: Books, case: Case, opinion: Opinion, digest: str) -> str:
    language, after = case.language, digest_of(books, case)
    verdict = spoken(opinion.verdict, language)
    facts = {
        "file": str(case.copy or books.project.todo),
        "worker": case.worker,
        "grader": _describe(opinion.grader, opinion.identity),
        "instead": opinion.grader.instead,
        "took": duration(opinion.seconds),
        "calls": str(opinion.tool_calls),
        "todo": word(language, "unchanged") if after == digest else f"SHA-256 {digest} -> {after}",
        "conclusion": verdict,
    }
    sections = {
        "report": _quoted(opinion.findings),
        "log": _log_tail(opinion.log),
        "before": _quoted(case.before) if case.before != case.story.text else "",
        "story": _quoted(case.story.text),
    }
    title = word(language, "audit", story=case.story.id, date=f"{books.clock.now().astimezone():%Y-%m-%d}")
    parts = [
        f"# {title}",
        "\n".join(f"- {word(language, name)}: {one_line(text, 600)}" for name, text in facts.items() if text),
        *(f"## {word(language, name)}\n\n{text}" for name, text in sections.items() if text),
        f"{word(language, 'verdict')}: {verdict}\n",
    ]
    return "\n\n".join(parts)


def _describe(grader: Grader, reported: str | None) -> str:
    model = reported or grader.model
    return grader.agent if model == grader.agent else f"{grader.agent} ({model})"


def _quoted(text: str) -> str:
    """No line of another's text can pass for a heading or for the verdict."""
    return "\n".join(f"> {line}".rstrip() for line in printable(masked(text)).strip().splitlines())


def _log_tail(log: Path | None) -> str:
    lines = deque(read_lines(log), _LOG_LINES) if log else ()
    return "\n".join(f"    {one_line(line.decode(errors='replace'), 400)}" for line in lines)
