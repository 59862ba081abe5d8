"""Running a story's checks, and saying what they showed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from todo_loop.backlog.story import Language, Story, verify_commands
from todo_loop.books.phrases import phrase
from todo_loop.journal.events import Checked, CheckSource, ClaimChecked
from todo_loop.journal.record import Record
from todo_loop.masking import clipped, one_line
from todo_loop.processes.shell import CANNOT_EXECUTE, NOT_FOUND
from todo_loop.runs.live import Task
from todo_loop.runs.run import Run

_OUTPUT_KEPT = 6000
_OUTPUT_QUOTED = 300
UNRUNNABLE = (CANNOT_EXECUTE, NOT_FOUND)


@dataclass(frozen=True)
class Check:
    command: str
    source: CheckSource
    counts: bool = True


def project_checks(run: Run, record: Record) -> list[Check]:
    command, before = run.settings.check, record.check_before
    red_before = before is not None and before.command == command and not before.passed
    return [Check(command, "project", counts=not red_before)] if command.strip() else []


def run_checks(
    run: Run,
    task: Task,
    story: str,
    checks: Sequence[Check],
    cwd: Path | None = None,
    session: str | None = None,
) -> list[Checked] | None:
    """Run them until one fails. Return None if the run was stopped first."""
    results: list[Checked] = []
    for check in checks:
        if same := next((result for result in results if result.command == check.command), None):
            results.append(replace(same, source=check.source, counts=check.counts))
            continue
        ran = run.check(check.command, task, story=story, cwd=cwd)
        if ran.stopped:
            return None
        output = clipped(ran.output, _OUTPUT_KEPT)
        result = Checked(
            check.command,
            check.source,
            ran.exit_code,
            ran.passed,
            output,
            ran.seconds,
            ran.timed_out,
            check.counts,
        )
        run.journal.append(result, story, session)
        results.append(result)
        if failure(results):
            break
    return results


def check_claim(run: Run, story: Story, verify: str) -> list[Checked] | None:
    """Check a `done` that no session's result stands behind. Only its own `verify` can prove it."""
    own = [Check(command, "verify") for command in verify_commands(verify)]
    with run.task(story.id, story.title, story.model) as task:
        return run_checks(run, task, story.id, own + project_checks(run, Record.of(run.journal, story.id)))


def claim_checked(results: Sequence[Checked]) -> ClaimChecked:
    passed = failure(results) is None
    return ClaimChecked(passed, ["verify"] if passed and any(r.source == "verify" for r in results) else [])


def failure(results: Sequence[Checked]) -> Checked | None:
    return next((result for result in results if result.counts and not result.passed), None)


def evidence(language: Language, results: Sequence[Checked], *, proved: bool) -> list[str]:
    lines = [describe(language, result) for result in results]
    return lines if proved or failure(results) else [*lines, phrase(language, "unverified")]


def describe(language: Language, result: Checked) -> str:
    if not result.counts:
        return phrase(language, "red before", command=quoted(result))
    return phrase(
        language,
        "timed out" if result.timed_out else "passed" if result.passed else "failed",
        command=quoted(result),
        code=result.exit_code,
        source=phrase(language, f"by {result.source}"),
        output=last_words(result) or phrase(language, "no output"),
    )


def quoted(result: Checked) -> str:
    command = one_line(result.command)
    return f"`` {command} ``" if "`" in command else f"`{command}`"


def last_words(result: Checked) -> str:
    words = " ".join(result.output.split())
    return words if len(words) <= _OUTPUT_QUOTED else "…" + words[-_OUTPUT_QUOTED:]
