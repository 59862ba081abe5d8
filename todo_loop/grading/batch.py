"""Which stories a batch grades, and when it may begin."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from datetime import datetime

import psutil

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import State, canonical_id
from todo_loop.books.books import Books
from todo_loop.clock import stamp
from todo_loop.errors import UserError
from todo_loop.grading import audit
from todo_loop.grading.case import Case
from todo_loop.grading.grade import Grading, grade
from todo_loop.grading.verdicts import standing
from todo_loop.journal.events import Graded, RunStarted
from todo_loop.processes import lock
from todo_loop.runs.run import open_errand
from todo_loop.settings import Settings
from todo_loop.times import duration, local

_SESSION_LINE = re.compile(r"(?m)^(\d{8}-\d{6}) (\S+) (?:.* -> done rc=\S+ sec=(\d+))?")
_POLL_SEC = 2
# A grader that could not decide gets one more try, and is not paid for night after night.
_UNDECIDED_TRIES = 2


@dataclass(frozen=True)
class Batch:
    stories: list[str]
    """The oldest first."""
    since: float | None


def due(books: Books, settings: Settings) -> Batch:
    backlog = books.read()
    done = [story.id for story in backlog.stories if story.state is State.DONE]
    first, finished = _from_history(books)
    if not done and first is None:
        raise UserError(
            "Nothing has been run or finished in this project.", fix="Start with `todo-loop run`."
        )
    finished |= _from_journal(books)
    since = _lower_bound(books, settings) or min(filter(None, (first, *finished.values())), default=None)
    settled = _settled(books, backlog) | _settled_in_table(books, finished)

    def is_recent(story: str) -> bool:
        # Nothing says when a story was marked done by hand.
        return finished[story] >= (since or 0) if story in finished else not settings.grade_since

    stories = [story for story in done if story not in settled and is_recent(story)]
    return Batch(sorted(stories, key=lambda story: finished.get(story, float("inf"))), since)


def grade_all(
    books: Books, settings: Settings, tag: str, say: Callable[[str], None]
) -> tuple[list[Grading], int]:
    """Return the gradings, and how many stories were not reached."""
    gradings: list[Grading] = []
    refused = 0
    with _only_batch(books), open_errand(books, settings) as run:
        batch = due(books, settings)
        _keep_lower_bound(books, batch)
        for story in batch.stories:
            try:
                if (case := Case.of(books, story)).story.state is not State.DONE:
                    continue
                gradings.append(grading := grade(run, case, note=True, tag=tag))
            except UserError as error:
                books.say(f"{story} was not graded: {error.cause} {error.fix}")
                refused += 1
                continue
            explained = any(each.opinion.grader.instead for each in gradings[:-1])
            say("\n".join(grading.lines(explained=explained)))
            if grading.opinion.trouble in ("later", "unusable") or len(gradings) == settings.grade_max:
                break
    if refused and not gradings:
        raise UserError("No story could be graded.", fix="Mend what is named above, and try again.")
    return gradings, len(batch.stories) - len(gradings)


def summary(gradings: list[Grading], left: int) -> str:
    counts = Counter(grading.opinion.verdict for grading in gradings)
    parts = [f"{count} {verdict}" for verdict, count in counts.items()] + [f"{left} not graded"] * bool(left)
    return f"Batch: {', '.join(parts)}." if parts else "Nothing is waiting to be graded."


def _keep_lower_bound(books: Books, batch: Batch) -> None:
    file = audit.folder_of(books.project) / "batch_since"
    if batch.since and not file.exists():
        files.replace(file, f"{stamp(local(batch.since))}\n".encode())


def wait_for_run(books: Books, settings: Settings) -> bool:
    """Return False if a run still holds the project when the patience is over."""
    root, clock = books.project.root, books.clock
    if settings.grade_no_wait or not lock.is_held(root) or _is_hook_of_run(books):
        return True
    books.say(f"Waiting up to {duration(settings.grade_wait_sec)} for the run to end.")
    deadline = clock.awake() + settings.grade_wait_sec
    while lock.is_held(root):
        if clock.awake() >= deadline:
            return False
        clock.sleep(min(_POLL_SEC, settings.grade_wait_sec))
    return True


@contextmanager
def _only_batch(books: Books) -> Iterator[None]:
    with ExitStack() as stack:
        try:
            stack.enter_context(lock.hold(books.project.folder(audit.folder_of(books.project))))
        except UserError:
            raise UserError("Another batch is grading this project.", fix="Let it finish.") from None
        yield


def _is_hook_of_run(books: Books) -> bool:
    started = books.journal.latest(RunStarted)
    return started is not None and started.event.pid in {parent.pid for parent in psutil.Process().parents()}


def _from_history(books: Books) -> tuple[float | None, dict[str, float]]:
    """When history.log begins, and when it says that each story was finished. It can be older than the journal."""
    path = books.project.history_file
    lines = _SESSION_LINE.findall(path.read_text("utf-8", "replace") if path.exists() else "")
    finished = {
        canonical_id(story) or story: _moment(began, path) + int(seconds)
        for began, story, seconds in lines
        if seconds
    }
    return (_moment(lines[0][0], path) if lines else None), finished


def _from_journal(books: Books) -> dict[str, float]:
    rows = books.journal.select(
        """SELECT story, max(at) FROM events WHERE kind = 'Changed'
        AND json_extract(data, '$.after') = 'done' AND json_extract(data, '$.before') != 'done' GROUP BY story"""
    )
    return dict(rows)


def _settled(books: Books, backlog: Backlog) -> set[str]:
    """The stories that the journal says need no more grading."""
    answers = [(story, verdict) for story, verdict, answered in standing(books.journal, backlog) if answered]
    tries = Counter(story for story, _ in answers)
    return {
        story for story, verdict in answers if verdict != "undecidable" or tries[story] >= _UNDECIDED_TRIES
    }


def _settled_in_table(books: Books, finished: dict[str, float]) -> set[str]:
    """graded.tsv can be older than the journal, and speaks for the stories that have no grade there."""
    table = audit.folder_of(books.project) / "graded.tsv"
    rows = {canonical_id(story) or story: at for story, at in audit.settling_rows(books.project).items()}
    journalled = {entry.story for entry in books.journal.find(Graded) if entry.event.answered}
    return {
        story
        for story, at in rows.items()
        if story not in journalled and _moment(at, table) >= finished.get(story, 0)
    }


def _lower_bound(books: Books, settings: Settings) -> float | None:
    if settings.grade_since:
        return _moment(settings.grade_since, "`grade_since`")
    file = audit.folder_of(books.project) / "batch_since"
    line = files.read_text(file).strip().partition("\n")[0]
    return _moment(line, file) if line else None


def _moment(text: str, source: object) -> float:
    try:
        return datetime.fromisoformat(text.strip()).timestamp()
    except (ValueError, OverflowError):
        raise UserError(
            f"{source} holds {text!r}, which is not a time.",
            fix="Write it like 20300131-060000 or 2030-01-31.",
        ) from None
