"""Making a PDF in a child process, so that a missing library or a crash costs only the PDF."""

import os
import platform
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from typing import Self

from todo_loop.clock import Clock, SystemClock
from todo_loop.masking import one_line
from todo_loop.reports import typeset

_TICK_SEC = 0.2
_LIMIT_SEC, _BYTES_A_SECOND = 120, 5000
_LACKING = {
    typeset.NO_LIBRARY: "Pango",
    typeset.NO_JAPANESE_FONT: "a Japanese font",
    typeset.NO_FONT: "a font",
}
# For each family of systems: its installer, and a package for each of the above.
_PACKAGES = {
    "macos": ("brew install", "pango", "--cask font-noto-sans-cjk-jp", "--cask font-noto-sans"),
    "debian": (
        "sudo apt install",
        "libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
        "fonts-noto-cjk",
        "fonts-noto-core",
    ),
    "fedora": ("sudo dnf install", "pango", "google-noto-sans-cjk-fonts", "google-noto-sans-fonts"),
    "arch": ("sudo pacman -S", "pango", "noto-fonts-cjk", "noto-fonts"),
    "suse": ("sudo zypper install", "libpango-1_0-0", "google-noto-sans-cjk-fonts", "noto-sans-fonts"),
    "alpine": ("sudo apk add", "pango", "font-noto-cjk", "font-noto"),
}
_HOMEBREW = ("/opt/homebrew", "/usr/local")


def problem(language: str) -> str | None:
    """Return the line that says why a report in this language would have no PDF."""
    sample = "報告の見本です" if language == "ja" else "A sample report"
    with Typesetter(SystemClock()) as typesetter:
        made = typesetter.pdf(f'<html lang="{language}"><p style="font-family: sans-serif">{sample}'.encode())
    return made if isinstance(made, str) else None


class Typesetter:
    """A child that makes one PDF. It is none of a run's `Children`, as they need their input to start."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._child = subprocess.Popen(
            [sys.executable, "-P", typeset.__file__, str(os.getpid())],
            cwd="/",
            env=_environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._child:
            self._child.kill()

    def pdf(self, html: bytes) -> bytes | str:
        """Return the PDF, or one line that says why there is none."""
        limit = _LIMIT_SEC + len(html) // _BYTES_A_SECOND
        deadline = self._clock.awake() + limit
        with ThreadPoolExecutor(1) as thread:
            answer = thread.submit(self._child.communicate, html)
            try:
                while not wait([answer], _TICK_SEC).done:
                    if self._clock.awake() > deadline:
                        return f"No PDF: it was not ready after {limit} s. `todo-loop report` tries again."
            finally:
                self._child.kill()
        (output, errors), code = answer.result(), self._child.returncode
        if code == 0:
            return output
        if code in _LACKING:
            return f"No PDF, for want of {_LACKING[code]}. Install it with: {_install_command(code)}"
        cause = one_line(errors.decode(errors="replace").strip().rpartition("\n")[2]) or f"exit code {code}"
        return f"No PDF: WeasyPrint failed ({cause}). `todo-loop report` tries again."


def _environment() -> dict[str, str]:
    environment = dict(os.environ)
    if sys.platform == "darwin":
        # Only Homebrew's own Python looks there, and the loader reads this once, as a process starts.
        prefixes = filter(None, (environment.get("HOMEBREW_PREFIX"), *_HOMEBREW, "/usr"))
        folders = [environment.get("DYLD_FALLBACK_LIBRARY_PATH"), *(f"{prefix}/lib" for prefix in prefixes)]
        environment["DYLD_FALLBACK_LIBRARY_PATH"] = ":".join(filter(None, folders))
    return environment


def _install_command(code: int) -> str:
    names = ["macos"] if sys.platform == "darwin" else []
    with suppress(OSError):
        release = platform.freedesktop_os_release()
        names += [release["ID"], *release.get("ID_LIKE", "").split()]
    installer, *packages = next((_PACKAGES[name] for name in names if name in _PACKAGES), _PACKAGES["debian"])
    return f"{installer} {packages[list(_LACKING).index(code)]}"
