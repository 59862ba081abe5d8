"""A process that outlives a killed supervisor just long enough to end its children."""

import os
import subprocess
import sys
from collections.abc import Iterable
from contextlib import suppress

from todo_loop.processes import sweep

# The pipe closes when the supervisor dies, however it dies. Until then the warden costs one small shell.
# Its command line does not name us, so it survives a `pkill -9 -f todo-loop`.
_SCRIPT = """trap "" HUP INT TERM; last=; while read -r line; do last=$line; done
exec "$WARDEN_PYTHON" -P "$WARDEN_SWEEP" "$1" $last"""


class Warden:
    def __init__(self, mark: str) -> None:
        self._mark = mark
        self._process: subprocess.Popen[bytes] | None = None

    def watch(self, sessions: Iterable[int]) -> None:
        """Name the sessions that are running now, since macOS hides the environment of its own programs."""
        if self._process is None or self._process.poll() is not None:
            self.dismiss()
            self._process = subprocess.Popen(
                ["/bin/sh", "-c", _SCRIPT, "warden", self._mark],
                env={**os.environ, "WARDEN_PYTHON": sys.executable, "WARDEN_SWEEP": sweep.__file__},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                cwd="/",
                start_new_session=True,
            )
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(f"{' '.join(map(str, sessions))}\n".encode())

    def dismiss(self) -> None:
        if self._process:
            with self._process:
                self._process.kill()
            self._process = None
