"""What a story's session is told."""

from datetime import timedelta
from functools import cache
from itertools import filterfalse

from todo_loop.backlog.backlog import CHECKBOX, Backlog
from todo_loop.backlog.story import Field, Language, Story, verify_commands
from todo_loop.journal.events import Approved
from todo_loop.journal.record import Record
from todo_loop.loop.site import Site
from todo_loop.masking import clipped, one_line
from todo_loop.notes import note
from todo_loop.rendering import render
from todo_loop.runs.run import Run
from todo_loop.times import duration

# These keep a request the same size however large the backlog is.
_LONGEST_PREAMBLE = 1200
_MOST_DEPENDENCIES = 12
_ALL_HANDOFFS = 3000
_LONGEST_CONTEXT = 2000


@cache
def instructions() -> str:
    return render("prompts", "story-instructions.md")


def story_prompt(
    run: Run, backlog: Backlog, story: Story, record: Record, approval: Approved | None, site: Site
) -> str:
    attempt, resumed = record.attempt, record.attempt.conversation is not None
    seconds = run.seconds_for(run.settings.limit_sec)
    dependencies = backlog.dependencies(story)[-_MOST_DEPENDENCIES:]
    room = _ALL_HANDOFFS // max(1, len(dependencies))
    may_split = not (record.parent or attempt.has_split or approval)
    # The boxes of an imported checklist are other stories' work.
    preamble = "\n".join(filterfalse(CHECKBOX.match, backlog.preamble.splitlines())).strip()
    goal = backlog.goal_of(story)
    verify = run.books.verify(story)
    return render(
        "prompts",
        "story.md",
        story=story,
        resumed=resumed,
        time_left=duration(seconds),
        deadline=f"{(run.clock.now() + timedelta(seconds=seconds)).astimezone():%H:%M}",
        language="Japanese" if backlog.language is Language.JA else "English",
        held_verify=verify_commands(verify) if verify != story.value(Field.VERIFY) else None,
        check=run.settings.check,
        red_before=record.check_before is not None and not record.check_before.passed,
        preamble=preamble if "\n" in preamble and len(preamble.encode()) <= _LONGEST_PREAMBLE else "",
        goal=goal and (goal.id, one_line(goal.title), clipped(goal.context, _LONGEST_CONTEXT)),
        handoffs=[
            (d.id, one_line(d.title), d.state, clipped(d.value(Field.HANDOFF), room)) for d in dependencies
        ],
        note="" if resumed else note.for_prompt(run.project, story.id),
        replies=record.replies[-3:],
        feedback=attempt.feedback,
        conflicts=site.conflicts,
        folder=site.cwd,
        approval=approval,
        approval_spent=not approval and record.approval is not None and record.approval_spent,
        may_split=may_split,
        must_split=may_split and attempt.interruptions >= run.settings.resplit_at,
        interruptions=attempt.interruptions,
        addon=run.books.addon(run.project.state / "story-addon.md"),
    )
