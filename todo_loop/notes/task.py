"""How far a story has come: its text in TODO.md and its events in the journal, as one value."""

import re
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field

from todo_loop.backlog.depends import named_ids
from todo_loop.backlog.story import Field, State, Story
from todo_loop.journal import events
from todo_loop.journal.store import Entry, Journal
from todo_loop.notes.telling import day

WAITING = (State.BLOCKED, State.NEEDS_USER, State.AWAITING_APPROVAL)
# Basic Memory has no status for work that has not begun.
_STATUSES = {State.DONE: "done", State.CANCELLED: "abandoned", **dict.fromkeys(WAITING, "blocked")}
_STEP = re.compile(r"^\s*(?:(?:[-*+]|\d+[.)])\s+)?\[([ xX]?)\]\s*(\S.*)|^\s*(?:[-*+]|\d+[.)])\s+(\S.*)")
KINDS = (
    *(events.Added, events.Changed, events.Dated, events.SessionEnded),
    *(events.Stepped, events.Progressed, events.Logged, events.Noted, events.Linked),
)


@dataclass
class Step:
    text: str
    done: bool


@dataclass
class Task:
    story: Story
    steps: list[Step]
    context: list[str] = field(default_factory=list)
    related: list[str] = field(default_factory=list)
    parent: str | None = None
    stated_progress: int | None = None
    minutes: float = 0
    started: float | None = None
    finished: float | None = None

    @classmethod
    def of(cls, journal: Journal, story: Story) -> "Task":
        return cls.folded(story, journal.find(*KINDS, story=story.id))

    @classmethod
    def folded(cls, story: Story, entries: Iterable[Entry[events.Event]]) -> "Task":
        task = cls(story, written_steps(story))
        for entry in entries:
            # An ID can be used again for another story.
            task = cls(story, written_steps(story)) if isinstance(entry.event, events.Added) else task
            task._take(entry)
        return task

    @property
    def status(self) -> str:
        return _STATUSES.get(self.story.state, "active")

    @property
    def completed(self) -> float | None:
        return self.finished if self.story.state is State.DONE else None

    @property
    def current_step(self) -> int | None:
        """The number of the first open step, counted from 1."""
        return next((number for number, step in enumerate(self.steps, 1) if not step.done), None)

    @property
    def progress(self) -> int | None:
        if self.story.state is State.DONE:
            return 100
        if self.stated_progress is None and self.steps:
            return 100 * sum(step.done for step in self.steps) // len(self.steps)
        return self.stated_progress

    @property
    def blockers(self) -> list[str]:
        if self.status != "blocked":
            return []
        if self.story.state is State.AWAITING_APPROVAL:
            return [f"Awaits approval: {self.story.value(Field.EFFECTS) or self.story.title}"]
        return [self.story.value(Field.HANDOFF) or "No reason was given."]

    @property
    def depends(self) -> list[str]:
        return named_ids(self.story.value(Field.DEPENDS))

    def as_json(self) -> dict[str, object]:
        return {
            "id": self.story.id,
            "title": self.story.title,
            "state": self.story.state.value,
            "status": self.status,
            "steps": [asdict(step) for step in self.steps],
            "current_step": self.current_step,
            "progress": self.progress,
            "minutes": round(self.minutes, 1),
            "context": self.context,
            "blockers": self.blockers,
            "parent": self.parent,
            "related": self.related,
            "started": day(self.started),
            "completed": day(self.completed),
        }

    def _take(self, entry: Entry[events.Event]) -> None:
        match event := entry.event:
            case events.Added():
                self.parent = event.parent
            case events.Changed() if event.before != event.after:
                self._changed(event, entry.at)
            case events.Dated():
                self.finished = event.completed
            case events.SessionEnded():
                self.minutes += event.seconds / 60
            case events.Logged():
                self.minutes += event.minutes
            case events.Stepped():
                self._stepped(event)
            case events.Progressed():
                self.stated_progress = event.percent
            case events.Noted():
                self.context.append(event.text)
            case events.Linked() if event.target not in self.related:
                self.related.append(event.target)
        if self.started is None and isinstance(event, events.Stepped | events.Progressed | events.Logged):
            self.started = entry.at

    def _changed(self, change: events.Changed, at: float) -> None:
        if change.after == State.DOING:
            self.started = self.started or at
        elif change.after == State.DONE:
            self.finished = at
            # A session's `done` is for the whole story, so it spends no turn on ticking boxes.
            for step in self.steps if change.by == "supervisor" else ():
                step.done = True
        if change.before == State.DONE:
            written = written_steps(self.story)
            self.steps = written + [Step(step.text, False) for step in self.steps[len(written) :]]
            self.finished = self.stated_progress = None

    def _stepped(self, event: events.Stepped) -> None:
        # By its text, so that a tick stays with its step when the list is reordered.
        same = [step for step in self.steps if step.text == event.step]
        if step := next((each for each in same if each.done != event.done), None):
            step.done = event.done
        elif not same:
            self.steps.append(Step(event.step, event.done))
        self.stated_progress = None


def written_steps(story: Story) -> list[Step]:
    """The items of the story's `steps`. A line that starts no item goes on with the one before."""
    steps: list[Step] = []
    for line in filter(str.strip, story.value(Field.STEPS).split("\n")):
        if item := _STEP.match(line):
            steps.append(Step(" ".join((item[2] or item[3]).split()), item[1] in ("x", "X")))
        elif steps:
            steps[-1].text = " ".join([steps[-1].text, *line.split()])
        else:
            steps.append(Step(" ".join(line.split()), False))
    return steps
