"""`plan`: from a requirement to ordered stories, by way of a session that studies the code."""

from contextlib import nullcontext
from dataclasses import dataclass

from todo_loop.agents import endings
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.words import FINISHED
from todo_loop.errors import Exit, UserError
from todo_loop.masking import masked, one_line
from todo_loop.processes import lock
from todo_loop.refill import intake, results, section
from todo_loop.refill.briefing import Briefing
from todo_loop.refill.survey import Survey, story_model, survey
from todo_loop.refill.traces import noticing_traces
from todo_loop.rendering import render
from todo_loop.runs.pauses import Pause
from todo_loop.runs.run import Run, describe
from todo_loop.times import duration, when


@dataclass(frozen=True)
class Planned:
    backlog: Backlog
    """With the new stories in it, also in a dry run."""
    added: list[str]
    notes: str
    remarks: list[str]


def plan(run: Run, requirement: str, name: str, *, dry: bool) -> Planned:
    """`name` goes into the heading of the new section."""
    prompt = render(
        "prompts",
        "plan.md",
        briefing=Briefing.of(run.books, run.books.sound()),
        requirement=masked(requirement),
        time=duration(run.settings.refill_limit_sec),
        state=run.project.short(run.project.state),
        check=run.settings.check,
    )
    # While a run is going, its stories change the project all the time.
    noticing = nullcontext() if lock.is_held(run.project.root) else noticing_traces(run, "Plan")
    with run.task("plan", one_line(name), _model(run)) as task, noticing:
        done = survey(run, task, "plan", "plan", prompt)
    answer = _answer(run, done)
    try:
        return _add(run, results.read(results.Plan, answer), requirement, name, dry)
    except UserError as error:
        raise _failure(run, done, error.cause) from None


def _model(run: Run) -> str:
    if reason := run.closed():
        raise UserError(f"No session can start: {reason}.", fix="Try again later.", code=Exit.TRY_LATER)
    model = run.allowance.model_for(run.settings.refill_model)
    if isinstance(model, Pause):
        raise _later(run, model.event.message)
    return model


def _answer(run: Run, done: Survey) -> object:
    match ending := done.outcome.ending:
        case endings.Answered():
            return ending.value
        case endings.UsageLimit() | endings.Outage():
            raise _later(run, ending.message)
        case endings.Unusable():
            raise UserError(ending.cause, fix=ending.fix, code=Exit.AGENT_UNUSABLE)
        case endings.Unrecognised():
            raise UserError(
                f"The agent failed before it said anything: {one_line(ending.message)}",
                fix="Run `todo-loop doctor`, and mend what it reports.",
                code=Exit.AGENT_UNUSABLE,
            )
        case endings.Stopped():
            raise UserError("The plan was stopped.", fix="Nothing was added.", code=Exit.INTERRUPTED)
        case _:
            raise _failure(run, done, describe(ending) or "the budget was spent")


def _add(run: Run, result: results.Plan, requirement: str, name: str, dry: bool) -> Planned:
    def append(editor: Editor) -> Planned:
        backlog = editor.backlog
        backlog.check()
        # Unlike a refill, a new requirement may well need a finished story's title again.
        known = [story for story in backlog.stories if story.state not in FINISHED]
        taken = intake.take(
            result.stories, backlog, known=known, model=story_model(run.settings.refill_model)
        )
        if not taken.drafts:
            raise intake.refusal(
                " ".join(["it has no new story.", *taken.remarks, one_line(result.notes, 500)])
            )
        title = section.title(backlog.language, "plan", name, run.clock.now())
        above = section.quoted(requirement, result.notes)
        if dry:
            added = editor.add(taken.drafts, section=title, above=above)
        else:
            added = run.books.add(editor, taken.drafts, origin="plan", section=title, above=above)
        return Planned(editor.backlog, added, masked(result.notes), taken.remarks)

    return append(Editor(run.books.read(), b"")) if dry else run.books.edit(append)


def _later(run: Run, message: str) -> UserError:
    pause = run.allowance.pause_on(run.settings.refill_model)
    moment = f"after {when(pause.resume_at, run.clock.now())}" if pause and pause.event.known else "later"
    cause = f"The agent cannot work now: {one_line(message)}"
    return UserError(cause, fix=f"Try again {moment}.", code=Exit.TRY_LATER)


def _failure(run: Run, done: Survey, reason: str) -> UserError:
    return UserError(
        f"The plan was not added: {reason.strip().rstrip('.')}.",
        fix=f"Its output is in {run.project.short(done.keep_answer())}. Try again, with more detail.",
        code=Exit.FAILED,
    )
