"""Running a story's `verify`, or the project's `check`."""

import re
import shutil
import uuid
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from todo_loop.clock import Clock
from todo_loop.guards.guard import Guards
from todo_loop.masking import masked, printable
from todo_loop.processes.capture import Capture
from todo_loop.processes.children import Children, Command
from todo_loop.settings import Settings

_OUTPUT_BYTES = 16_000
_CANNOT_EXECUTE, _NOT_FOUND = 126, 127
# Stdin closes once the shell has all its marks, so nothing that it starts can be too early to inherit them.
_AWAIT_MARKS = "read -r _ || :; "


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
        return self.exit_code in (_CANNOT_EXECUTE, _NOT_FOUND) and not self.timed_out and not self.stopped


class Checker:
    def __init__(self, children: Children, guards: Guards, clock: Clock, settings: Settings) -> None:
        self._children = children
        self._guards = guards
        self._clock = clock
        self._settings = settings

    def run(self, command: str, *, cwd: Path, story: str | None, should_stop: Callable[[], bool]) -> CheckRun:
        launch, output = self._launch(command, cwd, story), Capture(_OUTPUT_BYTES)
        began = self._clock.awake()
        timed_out = stopped = False

        def over() -> bool:
            nonlocal timed_out, stopped
            stopped = stopped or should_stop()
            timed_out = not stopped and self._clock.awake() - began >= self._settings.check_limit_sec
            return stopped or timed_out

        try:
            code = self._children.run(launch, on_stdout=output.add, on_stderr=None, should_stop=over)
        except (OSError, ValueError) as error:
            code = _CANNOT_EXECUTE
            output.add(f"The check could not be started: {error}".encode())
        text = masked(printable(output.text()))
        return CheckRun(command, code, text, self._clock.awake() - began, timed_out, stopped)

    def _launch(self, command: str, cwd: Path, story: str | None) -> Command:
        guard, mark = self._guards.guard(), str(uuid.uuid4())
        environment = guard.environment("story", mark, story)
        if self._settings.billing != "api":
            environment.pop("CLAUDE_CODE_OAUTH_TOKEN", None)
        return Command(guard.confine(_shell(command), cwd), cwd, environment, mark=mark)


def _shell(command: str) -> list[str]:
    script = command.replace("\r\n", "\n").strip()
    return [shutil.which("bash") or "/bin/sh", "-c", _AWAIT_MARKS + script]
