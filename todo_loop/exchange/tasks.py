"""What every reader makes of another tool's file."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from unicodedata import normalize

from todo_loop.backlog.markdown import tidy
from todo_loop.backlog.story import Field, Kind, Priority, State, Story
from todo_loop.backlog.words import DEFAULT_MODEL, FINISHED
from todo_loop.exchange.json_places import Pointer

_LONGEST_TITLE = 200
_STEP = re.compile(r"(?m)^[ \t]*[-*+] \[[ xX]\] (.*)")
_STATES = {
    State.TODO: "pending todo open new ready active planned backlog notstarted inprogress doing wip "
    "failing failed regressed incomplete partial draft started next specready 未着手 進行中 未开始 进行中",
    State.DONE: "done completed complete passed passing pass finished implemented verified closed shipped "
    "resolved fixed merged released 完了 完成 已完成",
    State.BLOCKED: "blocked deferred paused onhold waiting postponed parked 保留",
    State.NEEDS_USER: "needsinput needsuser review inreview awaitingreview",
    State.CANCELLED: "cancelled canceled abandoned skipped dropped wontfix wontdo "
    "obsolete superseded deprecated removed rejected duplicate outofscope 中止 已取消",
}
_STATE_OF = {word: state for state, words in _STATES.items() for word in words.split()}
_PRIORITIES = {
    Priority.HIGH: r"high|critical|urgent|blocker|must|高",
    Priority.MEDIUM: r"medium|normal|should|中",
    Priority.LOW: r"low|minor|could|低",
}


@dataclass(frozen=True)
class Mark:
    """A value that says whether a task is finished, and what to write there to say either."""

    place: slice | Pointer
    is_done: bool
    done: str
    open: str


@dataclass(frozen=True)
class Goal:
    title: str
    priority: Priority | None
    context: str
    status: str


@dataclass(eq=False)
class Task:
    title: str
    state: State
    name: str = ""
    """What identifies it in its file: its ID, or else its title. A mere step has none."""
    trail: tuple[str, ...] = ()
    """The headings and items above it, which tell it from a task of the same name."""
    section: str = ""
    fields: dict[Field, str] = field(default_factory=dict)
    priority: Priority | None = None
    rank: float | None = None
    """A priority given as a number. The lowest goes first."""
    depends: list[str] = field(default_factory=list)
    """Names or titles."""
    follows: list["Task"] = field(default_factory=list)
    """Tasks that the order of the file puts before it."""
    parts: list["Task"] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    goal: Goal | None = None
    kind: Kind = Kind.BUILD
    model: str = DEFAULT_MODEL
    exported: bool = False
    """Whether `export harness` wrote it, in which case its name was a story's ID."""

    @property
    def is_open(self) -> bool:
        return self.state not in FINISHED

    @property
    def headline(self) -> str:
        """As much of the title as a story's heading should hold."""
        is_long = len(self.title) > _LONGEST_TITLE and not self.exported
        return self.title[: _LONGEST_TITLE - 1].rstrip() + "…" if is_long else self.title

    def add(self, field: Field, *texts: str) -> None:
        if text := "\n".join(filter(None, (self.fields.get(field), *texts))):
            self.fields[field] = text


@dataclass
class Document:
    path: Path
    text: str
    shape: str
    tasks: list[Task]
    warnings: list[str] = field(default_factory=list)
    goals: list[Goal] = field(default_factory=list)


def everything(tasks: Iterable[Task]) -> Iterator[Task]:
    """Each task, followed by its parts at every level."""
    for task in tasks:
        yield task
        yield from everything(task.parts)


def steps_of(story: Story) -> list[str]:
    return [title.strip() for title in _STEP.findall(story.value(Field.STEPS))]


def listed_steps(task: Task, story: Story) -> set[Task]:
    """The task's parts that its story has as steps."""
    titles = set(steps_of(story)) if task.parts else set()
    return {part for part in everything(task.parts) if part.title in titles}


def single_line(text: str) -> str:
    return " ".join(normalize("NFC", tidy(text)).split())


def titled(text: str, state: State) -> Task:
    """A task whose title is the text's first line. The rest is its scope."""
    first, _, rest = text.strip().partition("\n")
    task = Task(single_line(first), state)
    task.add(Field.SCOPE, rest.strip("\n"))
    return task


def state_of(status: str) -> State | None:
    return _STATE_OF.get(re.sub(r"[\W_]", "", _folded(status)))


def read_status(status: str, warnings: list[str]) -> State:
    if not (state := state_of(status)) and status:
        warnings.append(f"The status {status!r} is unknown, so it counts as `todo`.")
    return state or State.TODO


def priority_of(text: str) -> Priority | None:
    found = (priority for priority, words in _PRIORITIES.items() if re.search(words, _folded(text)))
    return next(found, None)


def _folded(word: str) -> str:
    return normalize("NFKC", word).casefold()
