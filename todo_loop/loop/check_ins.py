"""When a run gives the check-in a turn."""

from todo_loop.chat import ticking
from todo_loop.runs.run import Run

_LOOK_SEC = 5


class CheckIns:
    def __init__(self, run: Run) -> None:
        self._run = run
        self._next_look = 0.0
        self._due = False

    def is_due(self) -> bool:
        run = self._run
        if not self._due and run.clock.awake() >= self._next_look:
            self._next_look = run.clock.awake() + _LOOK_SEC
            self._due = ticking.is_due(run.project, run.clock.now())
        return self._due

    def take(self) -> bool:
        """Return whether the caller is to tick now."""
        if due := self.is_due():
            self._due, self._next_look = False, self._run.clock.awake() + _LOOK_SEC
        return due

    def tick(self) -> None:
        ticking.tick(self._run)
