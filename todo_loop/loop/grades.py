"""The grades that a run with `--grade` still owes."""

from todo_loop.backlog.story import State
from todo_loop.grading.grade import grade_in_run, grader_model
from todo_loop.journal.events import Graded, GradeOwed
from todo_loop.journal.record import awaiting
from todo_loop.loop.closing import Turn
from todo_loop.loop.next_step import give_up_on
from todo_loop.runs.pauses import Pause
from todo_loop.runs.run import Run


class Grades:
    def __init__(self, run: Run) -> None:
        self._run = run
        # Whether each story's grading is under way.
        self._owed: dict[str, bool] = {}
        if run.settings.grade and (left := awaiting(run.journal, GradeOwed, Graded)):
            done = {story.id for story in run.books.read().stories if story.state is State.DONE}
            self._owed = {story: False for story in left if story in done}

    def note(self, turn: Turn) -> None:
        if self._run.settings.grade and turn.settled.state == State.DONE:
            self._run.journal.append(GradeOwed(), turn.story)
            self._owed[turn.story] = False

    def holding(self) -> set[str]:
        """The stories that may yet be sent back, so that nothing should be built on them."""
        return set(self._owed.copy()) if self._run.settings.on_mismatch == "reopen" else set()

    def next(self) -> str | Pause | None:
        """Hand out a story to grade now, or else say what the grader waits for."""
        pause = None
        for story, under_way in self._owed.copy().items():
            if under_way or self._run.closed():
                continue
            if not (pause := self._run.allowance.pause_on(grader_model(self._run, story))):
                self._owed[story] = True
                return story
        return None if pause and give_up_on(pause, self._run.window, self._run.clock.now()) else pause

    def grade(self, story: str) -> None:
        if grade_in_run(self._run, story):
            del self._owed[story]
        else:
            self._owed[story] = False

    def give_up(self) -> None:
        if self._owed:
            self._run.books.notice(f"Not graded yet: {', '.join(self._owed)}. Use `todo-loop grade --batch`.")
