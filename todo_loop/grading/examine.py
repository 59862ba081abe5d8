"""One grader's session, in a copy of the project, and what came of it."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from todo_loop.agents import codex_home, endings
from todo_loop.agents.launcher import Launcher
from todo_loop.agents.messages import is_out_of_credit
from todo_loop.agents.programs import CLAUDE
from todo_loop.agents.session import Ability, Outcome
from todo_loop.grading import prompt
from todo_loop.grading.case import Case
from todo_loop.grading.choice import Grader, choose, for_grading
from todo_loop.grading.verdicts import Verdict
from todo_loop.masking import clipped, masked, one_line
from todo_loop.runs.run import Run, describe
from todo_loop.times import when
from todo_loop.workspace.copies import throwaway_copy

_LONGEST_FINDINGS = 20_000
# From here up, an exit code is a signal, such as ours to a grader that lingered after its answer.
_SIGNALLED = 128

# Why there is no verdict. A limit, the budget, an outage or a stop all mean `later`.
Trouble = Literal["later", "unusable", "no verdict"]


@dataclass(frozen=True)
class Opinion:
    grader: Grader
    findings: str
    verdict: Verdict = "undecidable"
    trouble: Trouble | None = None
    seconds: float = 0
    tool_calls: int = 0
    # The model that Claude reported, or the version of codex.
    identity: str | None = None
    log: Path | None = None


def grader_for(run: Run, case: Case) -> Grader:
    return choose(run.settings, case.worker, _codex_failure(run))


def examine(run: Run, case: Case) -> Opinion:
    opinion = _ask(run, case, grader_for(run, case))
    # A grader that has run out is not replaced at the cost of the workers' quota.
    unusable = opinion.trouble == "unusable" and not is_out_of_credit(opinion.findings)
    if unusable and opinion.grader.model == "codex":
        return _ask(run, case, choose(run.settings, case.worker, opinion.findings))
    return opinion


def _codex_failure(run: Run) -> str:
    """What made codex useless as a grader earlier in this run, so that it is not tried for every story."""
    rows = run.journal.select(
        """SELECT json_extract(ended.data, '$.detail') FROM events began JOIN events ended USING (session)
        WHERE began.kind = 'SessionStarted' AND began.run = ? AND json_extract(began.data, '$.role') = 'grade'
            AND json_extract(began.data, '$.model') = 'codex' AND +ended.kind = 'SessionEnded'
            AND json_extract(ended.data, '$.ending') IN ('Unusable', 'Unrecognised')""",
        (run.stamp,),
    )
    failures = (detail for (detail,) in rows if not is_out_of_credit(detail))
    return next((f"codex could not be used: {detail}" for detail in failures), "")


def _ask(run: Run, case: Case, grader: Grader) -> Opinion:
    if kept_back := _kept_back(run, grader):
        return kept_back
    story, limit = case.story, run.settings.grade_limit_sec
    request = run.request(
        "grade",
        f"{story.id}_grade",
        model=grader.model,
        instructions=prompt.instructions(),
        schema=prompt.schema(),
        prompt=prompt.prompt(run.books, run.settings, case, run.seconds_for(limit)),
        abilities=frozenset({Ability.READ, Ability.RUN}),
        limit_sec=limit,
        story=story.id,
    )
    launcher = Launcher(run.children, run.guards, run.clock, for_grading(run.settings))
    with (
        run.task(story.id, f"Grading: {story.title}", grader.model) as task,
        throwaway_copy(run.project) as copy,
    ):
        outcome = run.session(replace(request, cwd=copy), task, launcher=launcher)
    activity = outcome.activity
    thread = activity.conversation if grader.agent == "codex" else None
    return replace(
        _judge(grader, _naming_the_setting(run, outcome)),
        seconds=outcome.seconds,
        tool_calls=activity.tool_calls,
        identity=codex_home.version_of(thread) if thread else activity.model,
        log=request.log,
    )


def _naming_the_setting(run: Run, outcome: Outcome) -> Outcome:
    """The usual advice names the workers' program, which is not the one at fault."""
    ending = outcome.ending
    if run.settings.grade_claude and isinstance(ending, endings.Unusable) and ending.fix == CLAUDE.install:
        fix = "Correct `grade_claude` (TODO_LOOP_GRADE_CLAUDE), or remove it."
        return replace(outcome, ending=replace(ending, fix=fix))
    return outcome


def _kept_back(run: Run, grader: Grader) -> Opinion | None:
    if reason := run.cut_off():
        return Opinion(grader, f"The grader was not started: {reason}.", trouble="later")
    if pause := run.allowance.pause_on(grader.model):
        moment = when(pause.resume_at, run.clock.now())
        return Opinion(
            grader, f"The grader cannot work before {moment}: {pause.event.message}", trouble="later"
        )
    if (money := run.allowance.money_left()) is not None and money <= 0:
        return Opinion(grader, "The budget is spent. Raise `budget`, or grade later.", trouble="later")
    return None


def _judge(grader: Grader, outcome: Outcome) -> Opinion:
    said = describe(outcome.ending)
    match ending := outcome.ending:
        case endings.Answered():
            return _judge_answer(grader, ending, outcome.exit_code)
        case endings.UsageLimit() | endings.Outage():
            return Opinion(grader, f"The grader cannot work now: {said}", trouble="later")
        case endings.Stopped():
            return Opinion(grader, f"The grader was stopped: {said}.", trouble="later")
        case endings.Unusable():
            return Opinion(grader, f"{said} {ending.fix}", trouble="unusable")
        case endings.Unrecognised():
            return Opinion(grader, f"The grader failed before it said anything: {said}", trouble="unusable")
        case _:
            reason = said or "the budget was spent"
            return Opinion(grader, f"The grader gave no verdict: {reason}", trouble="no verdict")


def _judge_answer(grader: Grader, answered: endings.Answered, exit_code: int) -> Opinion:
    if not (grade := prompt.read(answered.value)):
        return Opinion(
            grader, f"The grader gave no verdict: {one_line(str(answered.value))}", trouble="no verdict"
        )
    findings = clipped(masked(grade.findings), _LONGEST_FINDINGS)
    if grade.verdict == "pass" and 0 < exit_code < _SIGNALLED:
        doubt = f"The grader said pass, but then failed with exit {exit_code}.\n\n{findings}"
        return Opinion(grader, doubt, trouble="no verdict")
    return Opinion(grader, findings, grade.verdict)
