"""Running a story's `verify`, or the project's `check`."""

import re
import shlex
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
_ONLY_SHOW = {"tail", "tee", "cat"}
_COMPOUND = {"if", "for", "while", "until", "case", "function"}
_EXIT_ON_FAILURE = '(exit "$?") || exit'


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
        """Run a shell script under the full guards. Each of several lines must succeed."""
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
        return Command(guard.confine(shell(_strict(command))), cwd, environment, mark=mark)


def _strict(command: str) -> str:
    """The same script, without the ways in which a shell lets a failure pass unseen."""
    script = command.replace("\r\n", "\n").strip()
    # Not for other pipes: `tool --bad-flag | grep usage` means for the tool to fail.
    piped_to = set(re.findall(r"(?<!\|)\|&?\s*(?!\|)(\S+)", script))
    options = "set -o pipefail; " if piped_to and piped_to <= _ONLY_SHOW else ""
    lines = [line for line in script.split("\n") if line.strip() and not line.lstrip().startswith("#")]
    if len(lines) < 2:
        # `a; b` keeps the meaning that it has in a terminal.
        return options + script
    # `set -e` alone passes over a line that begins with `!` or fails before an `&&`.
    separate = "\n".join(f"{line}\n{_EXIT_ON_FAILURE}" for line in lines)
    return f"{options}set -e; {separate if all(map(_stands_alone, lines)) else script}"


def _stands_alone(line: str) -> bool:
    try:
        words = shlex.split(line, comments=True)
    except ValueError:
        return False
    unbalanced = any(line.count(opening) != line.count(closing) for opening, closing in ("()", "{}"))
    return not (unbalanced or "<<" in line or _COMPOUND & {*words} or line.rstrip().endswith(("|", "&&")))
