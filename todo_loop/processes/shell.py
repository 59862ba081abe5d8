"""Running a shell script under a time limit."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace

from todo_loop.clock import Clock
from todo_loop.processes.children import Children, Command, Reader

CANNOT_EXECUTE, NOT_FOUND = 126, 127


@dataclass(frozen=True)
class ScriptRun:
    exit_code: int
    seconds: float
    timed_out: bool
    stopped: bool


def shell(script: str, *arguments: str) -> list[str]:
    """The command line for `run_script`."""
    # The first line of stdin comes once the shell has all its marks, so whatever it starts inherits them.
    return [shutil.which("bash") or "/bin/sh", "-c", f"read -r _; {script}", "bash", *arguments]


def run_script(
    children: Children,
    command: Command,
    clock: Clock,
    *,
    limit_sec: float,
    on_stdout: Reader,
    on_stderr: Reader | None,
    should_stop: Callable[[], bool],
) -> ScriptRun:
    began = clock.awake()
    timed_out = stopped = False

    def is_over() -> bool:
        nonlocal timed_out, stopped
        stopped = should_stop()
        timed_out = not stopped and clock.awake() - began >= limit_sec
        return stopped or timed_out

    released = replace(command, stdin=b"\n" + command.stdin)
    try:
        code = children.run(released, on_stdout=on_stdout, on_stderr=on_stderr, should_stop=is_over)
    except (OSError, ValueError) as error:
        code = CANNOT_EXECUTE
        (on_stderr or on_stdout)(f"It could not be started: {error}".encode(errors="replace"))
    return ScriptRun(code, clock.awake() - began, timed_out, stopped)
