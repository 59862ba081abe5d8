"""Where the work stands, in a screenful: for `brief`, and kept in SESSION-STATE.md."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.picking import ready
from todo_loop.backlog.story import Field, State, Story
from todo_loop.backlog.waiting import Waiting, waiting_for_user
from todo_loop.books.books import Books
from todo_loop.journal import events
from todo_loop.journal.store import Journal
from todo_loop.masking import one_line
from todo_loop.notes import note
from todo_loop.notes.task import Task
from todo_loop.notes.telling import TOLD, told
from todo_loop.project import Project
from todo_loop.times import duration, estimate, iso, local
from todo_loop.workspace.git import Repository

_WIDTH = 100
_MOST_STORIES = 3
_MOST_EVENTS = 6
_MOST_FILES = 5
_BY_HAND = (events.Stepped, events.Progressed, events.Logged, events.Noted)


@dataclass(frozen=True)
class GitState:
    branch: str
    commit: str
    changed: list[str]

    @classmethod
    def of(cls, repository: Repository) -> "GitState":
        git = repository.git
        with git.start("status", "--porcelain", "-z", "--no-renames") as status:
            branch = git.attempt("branch", "--show-current").text or "no branch"
            commit = git.attempt("log", "-1", "--no-show-signature", "--format=%h %s").text
            changed = [one_line(entry[3:]) for entry in status.reply().checked().fields]
        return cls(one_line(branch), one_line(commit, _WIDTH), changed)

    def lines(self) -> list[str]:
        names = ", ".join(self.changed[:_MOST_FILES]) + (", …" if self.changed[_MOST_FILES:] else "")
        changes = f"{len(self.changed)} uncommitted: {names}" if self.changed else "Nothing uncommitted"
        return [f"On {self.branch}, {f'at {self.commit}' if self.commit else 'with no commit'}", changes]


@dataclass(frozen=True)
class Brief:
    counts: dict[State, int]
    current: list[Task]
    next_action: str
    blocked: list[Waiting]
    # When, and what.
    recent: list[tuple[float, str]]

    @classmethod
    def of(cls, journal: Journal, backlog: Backlog) -> "Brief":
        current = [Task.of(journal, story) for story in _current(journal, backlog)[:_MOST_STORIES]]
        blocked = waiting_for_user(backlog)
        recent = [(entry.at, told(entry, _WIDTH - 14)) for entry in journal.find(*TOLD, last=_MOST_EVENTS)]
        return cls(backlog.counts(), current, _next_action(backlog, current, blocked), blocked, recent)

    def text(self, git: GitState | None = None) -> str:
        blockers = [f"{each.story} {each.state}: {_blocker(each)}" for each in self.blocked[:_MOST_STORIES]]
        if more := len(self.blocked) - len(blockers):
            blockers.append(f"{more} more: see `todo-loop list`")
        sections = {
            "Current story": [line for task in self.current for line in _about(task, len(self.current) == 1)],
            "Next action": [self.next_action],
            "Blockers": blockers,
            "Recent events": [f"{local(at):%m-%d %H:%M} {line}" for at, line in self.recent],
            "Git": git.lines() if git else [],
        }
        counts = ", ".join(f"{count} {state}" for state, count in self.counts.items() if count)
        return f"# Stories: {counts or 'none'}\n" + "".join(
            f"\n## {name}\n" + "".join(f"- {one_line(line, 2 * _WIDTH)}\n" for line in lines)
            for name, lines in sections.items()
            if lines
        )

    def as_json(self) -> dict[str, object]:
        return {
            "counts": self.counts,
            "current": [task.as_json() for task in self.current],
            "next_action": self.next_action,
            "blockers": [{"id": s.story, "state": s.state, "reason": _blocker(s)} for s in self.blocked],
            "events": [{"at": iso(at), "text": t} for at, t in self.recent],
        }


def state_file(project: Project) -> Path:
    return project.state / "SESSION-STATE.md"


def keep_current(books: Books) -> None:
    if backlog := books.unviewed:
        books.unviewed = None
        refresh(books, backlog)


def refresh(books: Books, backlog: Backlog) -> None:
    """Rewrite SESSION-STATE.md, and the note of the story that changed last, if it has one."""
    project, journal = books.project, books.journal
    # Both can be made again, so a full disk here is no reason to stop.
    with suppress(OSError):
        project.folder(project.state)
        files.replace(state_file(project), Brief.of(journal, backlog).text().encode(), durable=False)
        changed = journal.latest(events.Changed)
        story = changed and backlog.get(changed.story or "")
        if story and project.note(story.id).exists():
            note.write(journal, story, backlog)


def _current(journal: Journal, backlog: Backlog) -> list[Story]:
    """What is `doing`, or else what someone last wrote a note on, if that is still to do."""
    doing = State.DOING
    if under_way := [story for story in backlog.stories if story.state is doing]:
        return under_way
    noted = (backlog.get(entry.story or "") for entry in journal.find(*_BY_HAND, last=1))
    return [story for story in noted if story and story.state is State.TODO]


def _next_action(backlog: Backlog, current: list[Task], blocked: list[Waiting]) -> str:
    if backlog.problems:
        return f"Mend {backlog.problems[0]} `todo-loop lint` says how."
    if current:
        story, number = current[0].story, current[0].current_step
        step = f", from step {number}: {current[0].steps[number - 1].text}" if number else "."
        return f"Carry on with {story.id}{step}"
    if first := next(ready(backlog), None):
        return f"Start {first.id}: {first.title}"
    if blocked:
        return f"{blocked[0].story} waits for you: `{blocked[0].command}`"
    return 'No story is ready. Add one with `todo-loop add "TITLE"`.'


def summary(task: Task) -> str:
    story, planned = task.story, estimate(task.story.value(Field.ESTIMATE))
    facts = [story.state.value]
    facts += [f"{task.progress}%"] if task.progress is not None else []
    facts += [f"step {task.current_step} of {len(task.steps)}"] if task.current_step else []
    if task.minutes:
        facts.append(f"{duration(task.minutes * 60)} spent" + (f" of {duration(planned)}" if planned else ""))
    return f"{story.id} {one_line(story.title, _WIDTH)} ({', '.join(facts)})"


def _about(task: Task, alone: bool) -> list[str]:
    story, lines = task.story, [summary(task)]
    if alone:
        lines += [f"Handoff: {handoff}"] if (handoff := story.value(Field.HANDOFF)) else []
        lines += [f"Context: {text}" for text in task.context[-2:]]
        lines.append(f"All of it: `todo-loop note {story.id}`")
    return lines


def _blocker(waiting: Waiting) -> str:
    return one_line(waiting.about or waiting.title, _WIDTH - 20)
