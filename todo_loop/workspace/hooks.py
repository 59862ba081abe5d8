"""Running the user's own hooks. They are the user's, so they run without the guards."""

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from todo_loop.clock import Clock
from todo_loop.masking import masked, one_line, printable
from todo_loop.processes.capture import Capture
from todo_loop.processes.children import Children, Command, Reader
from todo_loop.processes.shell import CANNOT_EXECUTE, NOT_FOUND, ScriptRun, run_script, shell
from todo_loop.project import Project
from todo_loop.settings import Settings
from todo_loop.times import duration

_OUTPUT_BYTES = 8_000_000
_ERROR_BYTES = 4_000
_LOG_BYTES = 1_000_000
# A scheduler starts us with a bare PATH.
_USUAL_FOLDERS = ("~/.local/bin", "/opt/homebrew/bin", "/usr/local/bin")


@dataclass(frozen=True)
class HookRun:
    exit_code: int
    output: str
    """Stdout as it was printed. It may be data, so it is not masked."""
    errors: str
    timed_out: bool
    problem: str
    """One line that names the hook and says what went wrong, or nothing."""


class Hooks:
    def __init__(
        self,
        children: Children,
        project: Project,
        clock: Clock,
        settings: Settings,
        held: Callable[[Path], bool],
        should_stop: Callable[[], str | None],
    ) -> None:
        self._children, self._project, self._clock, self._settings = children, project, clock, settings
        self._held, self._should_stop = held, should_stop

    def run(
        self,
        path: Path,
        *args: str,
        stdin: str = "",
        limit_sec: float | None = None,
        log: Path | None = None,
    ) -> HookRun | None:
        """Return None if the hook is missing, is not executable or is held. `log` gets both streams."""
        if not (path.is_file() and os.access(path, os.X_OK)) or self._held(path):
            return None
        output, errors, both = Capture(_OUTPUT_BYTES), Capture(_ERROR_BYTES), Capture(_LOG_BYTES)
        limit_sec = limit_sec or self._settings.hook_limit_sec
        # Through the shell, which also runs a script that has no #! line.
        argv = shell('exec "$@"', str(path.absolute()), *args)
        run = run_script(
            self._children,
            Command(argv, self._project.root, _environment(), stdin.encode(errors="replace")),
            self._clock,
            limit_sec=limit_sec,
            on_stdout=_tee(output, both),
            on_stderr=_tee(errors, both),
            should_stop=lambda: self._should_stop() is not None,
        )
        if log:
            with suppress(OSError):
                self._project.folder(log.parent)
                log.write_text(masked(printable(both.text())), encoding="utf-8")
        said = masked(printable(errors.text()))
        fault = _fault(path, run, limit_sec, said)
        problem = fault and one_line(f"{self._project.short(path)} {fault}", 400)
        return HookRun(run.exit_code, output.text(), said, run.timed_out, problem)


def _environment() -> dict[str, str]:
    folders = [*os.get_exec_path(), *map(os.path.expanduser, _USUAL_FOLDERS)]
    return {**os.environ, "PATH": os.pathsep.join(folders)}


def _tee(first: Capture, second: Capture) -> Reader:
    def add(chunk: bytes) -> None:
        first.add(chunk)
        second.add(chunk)

    return add


def _fault(path: Path, run: ScriptRun, limit_sec: float, errors: str) -> str:
    if run.timed_out:
        return f"reached its time limit of {duration(limit_sec)}"
    if run.stopped:
        return "was cut short, because the run is stopping"
    if run.exit_code == 0:
        return ""
    if run.exit_code < 0:
        return f"was ended by signal {-run.exit_code}"
    if run.exit_code in (CANNOT_EXECUTE, NOT_FOUND) and _has_crlf(path):
        return "has Windows line endings. Save it with LF line endings."
    last_line = errors.strip().rpartition("\n")[2]
    return f"exited with code {run.exit_code}" + (f": {last_line}" if last_line else "")


def _has_crlf(path: Path) -> bool:
    with suppress(OSError), path.open("rb") as file:
        return file.readline(1000).endswith(b"\r\n")
    return False
