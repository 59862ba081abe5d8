"""What `note` puts in the journal."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from todo_loop.backlog.story import Story, canonical_id
from todo_loop.errors import UserError
from todo_loop.journal import events
from todo_loop.journal.store import Journal
from todo_loop.masking import masked, printable
from todo_loop.notes import note
from todo_loop.notes.task import Step, Task

_LONGEST_TEXT = 4000
_MOST_MINUTES = 100_000


@dataclass(frozen=True)
class Remarks:
    steps: Sequence[str] = ()
    done: Sequence[int] = ()
    reopened: Sequence[int] = ()
    progress: int | None = None
    minutes: float | None = None
    context: Sequence[str] = ()
    related: Sequence[str] = ()


def record(journal: Journal, story: Story, remarks: Remarks) -> None:
    """Nothing is recorded unless all of it can be."""
    for event in list(_events(Task.of(journal, story), remarks)):
        journal.append(event, story.id)
    note.write(journal, story)


def _events(task: Task, remarks: Remarks) -> Iterator[events.Event]:
    steps = list(task.steps)
    for text in (" ".join(_text("--step", step).split()) for step in remarks.steps):
        if all(step.text != text for step in steps):
            steps.append(Step(text, False))
            yield events.Stepped(text, False)
    for numbers, done in ((remarks.done, True), (remarks.reopened, False)):
        for number in dict.fromkeys(numbers):
            if (step := _step(task.story, steps, number)).done != done:
                step.done = done
                yield events.Stepped(step.text, done)
    if remarks.progress is not None:
        if not 0 <= remarks.progress <= 100:
            raise UserError(f"{remarks.progress} is not a percentage.", fix="Give --progress 0 to 100.")
        yield events.Progressed(remarks.progress)
    if remarks.minutes is not None:
        yield events.Logged(
            _minutes(task, remarks.minutes), " ".join(_text("--context", t) for t in remarks.context)
        )
    yield from (events.Noted(_text("--context", text)) for text in remarks.context)
    for target in (_text("--related", each.replace("[", "").replace("]", "")) for each in remarks.related):
        yield events.Linked(canonical_id(target) or target)


def _step(story: Story, steps: list[Step], number: int) -> Step:
    if not 1 <= number <= len(steps):
        fix = f"Give a number from 1 to {len(steps)}." if steps else 'Add one with --step "TEXT".'
        raise UserError(f"{story.id} has no step {number}.", fix=fix)
    return steps[number - 1]


def _minutes(task: Task, minutes: float) -> float:
    if not math.isfinite(minutes) or not minutes or minutes > _MOST_MINUTES or task.minutes + minutes < 0:
        raise UserError(
            f"{minutes:g} minutes cannot be added to the {task.minutes:.0f} that {task.story.id} has.",
            fix="Give the time spent, such as --minutes 25, or a negative number to take some back.",
        )
    return minutes


def _text(option: str, text: str) -> str:
    if len(text) > _LONGEST_TEXT:
        raise UserError(
            f"The text of {option} is over {_LONGEST_TEXT} characters.",
            fix="Put it in a file, and name the file in the note.",
        )
    if not (clean := printable(masked(text)).strip()):
        raise UserError(f"{option} was given no text.", fix=f'Write it like {option} "TEXT".')
    return clean
