"""Whether the stories, the journal and the notes agree with one another."""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, State
from todo_loop.doctor.findings import Finding
from todo_loop.journal import events
from todo_loop.journal.store import Entry, Journal
from todo_loop.masking import one_line
from todo_loop.notes import drift, note
from todo_loop.notes.task import KINDS, Task
from todo_loop.processes.lock import is_held
from todo_loop.steering.series import missing_their_goal
from todo_loop.times import duration, estimate, local

# Clocks are corrected by small steps, which put nothing in the future.
_SLACK_SEC = 300
_FAR_OVER = 3


def stories(journal: Journal, backlog: Backlog) -> Iterator[Finding]:
    now, running = journal.clock.now().timestamp(), is_held(journal.project.root)
    by_story: dict[str | None, list[Entry[events.Event]]] = defaultdict(list)
    for entry in journal.find(*KINDS):
        by_story[entry.story].append(entry)
    for story in backlog.stories:
        task = Task.folded(story, by_story[story.id])
        if story.state is State.DONE and not _is_as_imported(by_story[story.id]):
            yield from _open_steps(journal, task)
            yield from _completion(journal, task, by_story[story.id], now)
        if story.state is State.DOING and not running:
            fix = f"`todo-loop run` carries it on. To put it back: todo-loop set {story.id} --state todo"
            yield Finding(
                "doing", "warning", f"{story.id} is doing, but no run is going.", fix, story=story.id
            )
        yield from _overrun(task)


def lost_goals(backlog: Backlog) -> Iterator[Finding]:
    """Never mended: only the user knows whether the goal should come back, or the story go."""
    for story in missing_their_goal(backlog):
        what = f"{story.id} repeats for" if story.repeat else f"{story.id} belongs to"
        message = f"{what} a goal that is not in TODO.md: {one_line(story.goal)}."
        fix = f"Give it a goal from `todo-loop goal list`, or none: todo-loop set {story.id} --goal none"
        yield Finding("goal", "problem", message, fix, story=story.id)


def future_events(journal: Journal) -> Iterator[Finding]:
    for count, latest in journal.select(
        "SELECT count(*), max(at) FROM events WHERE at > ? HAVING count(*)",
        [journal.clock.now().timestamp() + _SLACK_SEC],
    ):
        message = f"The journal has events in the future: {count}, up to {local(latest):%Y-%m-%d %H:%M}."
        yield Finding("clock", "warning", message, "See that this machine's clock is right.")


def notes(journal: Journal, backlog: Backlog) -> Iterator[Finding]:
    for each in drift.drifts(journal, backlog):
        message = f"{journal.project.short(each.path)}: {each.cause}"
        if each.story:
            rewrite = partial(note.write, journal, each.story, backlog)
            yield Finding("notes", "warning", message, "", rewrite, each.story.id)
        else:
            yield Finding("notes", "warning", message, "Delete the note, if you no longer need it.")


def _is_as_imported(entries: list[Entry[events.Event]]) -> bool:
    """Work that was finished elsewhere comes with no time, and with its steps as the other tool left them."""
    for entry in reversed(entries):
        match event := entry.event:
            case events.Added():
                return event.origin == "import"
            case events.Changed() if event.before != event.after:
                return False
    return False


def _open_steps(journal: Journal, task: Task) -> Iterator[Finding]:
    story, left = task.story, [step for step in task.steps if not step.done]

    def tick() -> None:
        for step in left:
            journal.append(events.Stepped(step.text, True), story.id)

    if left:
        message = f"{story.id} is done, with {len(left)} of its {len(task.steps)} steps open."
        fix = f"If they are still to do: todo-loop set {story.id} --state todo"
        yield Finding("steps", "problem", message, fix, tick, story.id)


def _completion(
    journal: Journal, task: Task, entries: list[Entry[events.Event]], now: float
) -> Iterator[Finding]:
    story = task.story.id
    if task.completed is None:
        # The last work on it is the best guess that there is.
        at = min(entries[-1].at, now) if entries else now
        mend = partial(journal.append, events.Dated(at), story)
        yield Finding("completion", "warning", f"{story} is done, with no completion time.", "", mend, story)
    elif task.completed > now + _SLACK_SEC:
        message = f"{story} was completed in the future, at {local(task.completed):%Y-%m-%d %H:%M}."
        fix = "First see that this machine's clock is right."
        yield Finding(
            "future", "problem", message, fix, partial(journal.append, events.Dated(now), story), story
        )


def _overrun(task: Task) -> Iterator[Finding]:
    story, spent = task.story, task.minutes * 60
    if spent and (planned := estimate(story.value(Field.ESTIMATE))) and spent > _FAR_OVER * planned:
        message = f"{story.id} has taken {duration(spent)}, against an estimate of {duration(planned)}."
        fix = f"Correct the estimate, or the time: todo-loop note {story.id} --minutes -N"
        yield Finding("estimate", "warning", message, fix, story=story.id)
