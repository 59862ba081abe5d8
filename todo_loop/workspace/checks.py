"""Running a story's `verify`, or the project's `check`."""

import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from todo_loop.clock import Clock
from todo_loop.guards.guard import Guards
from todo_loop.masking import masked, printable
from todo_loop.processes.capture import Capture
from todo_loop.processes.children import Children, Command
from todo_loop.processes.shell import CANNOT_EXECUTE, NOT_FOUND, run_script, shell
from todo_loop.settings import Settings

_OUTPUT_BYTES = 16_000


@dataclass(frozen=True)
class CheckRun:
    command: str
    exit_code: int
    output: str
    seconds: float
    timed_out: bool
    stopped: bool

    @property
    def passed(self) -> bool:
        return self.exit_code == 0 and not self.timed_out and not self.stopped

    @property
    def unrunnable(self) -> bool:
        return self.exit_code in (CANNOT_EXECUTE, NOT_FOUND) and not self.timed_out and not self.stopped


class Checker:
    def __init__(self, children: Children, guards: Guards, clock: Clock, settings: Settings) -> None:
        self._children = children
        self._guards = guards
        self._clock = clock
        self._settings = settings

    def run(self, command: str, *, cwd: Path, story: str | None, should_stop: Callable[[], bool]) -> CheckRun:
        """Run a shell script under the full guards. One of several lines runs with `set -e`."""
        output = Capture(_OUTPUT_BYTES)
        run = run_script(
            self._children,
            self._launch(command, cwd, story),
            self._clock,
            limit_sec=self._settings.check_limit_sec,
            on_stdout=output.add,
            on_stderr=None,
            should_stop=should_stop,
        )
        text = masked(printable(output.text()))
        return CheckRun(command, run.exit_code, text, run.seconds, run.timed_out, run.stopped)

    def _launch(self, command: str, cwd: Path, story: str | None) -> Command:
        guard, mark = self._guards.guard(cwd=cwd), str(uuid.uuid4())
        environment = guard.environment("story", mark, story)
        # Claude Code keeps its login from the commands that it runs, and so do we.
        environment.pop("CLAUDE_CODE_OAUTH_TOKEN", None)
        script = command.replace("\r\n", "\n").strip()
        # Only with several lines: it would change what `a; b` means to someone who tried it in a terminal.
        strict = "set -e; " if "\n" in script else ""
        return Command(guard.confine(shell(strict + script)), cwd, environment, mark=mark)
