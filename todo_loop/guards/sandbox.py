"""Confining a check with Anthropic's sandbox-runtime."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from todo_loop import files
from todo_loop.errors import UserError
from todo_loop.masking import one_line
from todo_loop.settings import private_places

_LINUX_PACKAGES = {"bwrap": "bubblewrap", "socat": "socat", "rg": "ripgrep"}
_TRIAL_SEC = 60
# srt exits with 0 when its command dies of one of these signals, which would pass a check.
_KEEP_FAILURE = 'trap "exit 130" INT; trap "exit 143" TERM; "$@"; exit $?'


def find_srt(name: str) -> Path:
    """Return the program, having seen that all it needs is installed."""
    if not (srt := shutil.which(Path(name).expanduser())):
        raise UserError(
            f"`sandbox` is on, but {name} was not found.",
            fix="Install it: npm install -g @anthropic-ai/sandbox-runtime",
        )
    missing = [program for program in _LINUX_PACKAGES if not shutil.which(program)]
    if sys.platform == "linux" and missing:
        raise UserError(
            f"`sandbox` is on, but it needs {' and '.join(missing)}.",
            fix=f"Install with: sudo apt install {' '.join(_LINUX_PACKAGES[each] for each in missing)}",
        )
    return Path(srt).absolute()


@dataclass(frozen=True)
class Sandbox:
    srt: Path
    folder: Path
    """Holds the rules, out of a check's reach."""
    scratch: Path
    """A check's TMPDIR."""

    def try_out(self, environment: Mapping[str, str]) -> None:
        """A sandbox that cannot start would fail every check, and the stories would be blamed."""
        try:
            trial = subprocess.run(
                self.confine(["true"], self.scratch, []),
                cwd=self.scratch,
                env=environment,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_TRIAL_SEC,
                check=False,
            )
            if trial.returncode == 0:
                return
            reason = one_line(trial.stderr.decode(errors="replace"), 400)
        except subprocess.TimeoutExpired:
            reason = "it gave no answer"
        raise UserError(
            f"`sandbox` is on, but {self.srt} cannot start one: {reason}",
            fix="Make `srt true` work (on Linux it needs user namespaces), or turn `sandbox` off.",
        )

    def confine(self, argv: Sequence[str], cwd: Path, read_only: Sequence[Path]) -> list[str]:
        # srt would leave a placeholder for a missing one.
        denied = [str(path) for path in read_only if path.exists()]
        hidden = [str(path) for path in private_places() if path.exists()]
        rules = {
            "network": {"allowedDomains": [], "deniedDomains": [], "allowLocalBinding": True},
            "filesystem": {
                "denyRead": hidden,
                "allowWrite": [str(cwd), str(self.scratch)],
                "denyWrite": denied,
            },
        }
        file = self.folder / f"sandbox-{hashlib.sha256(os.fsencode(cwd)).hexdigest()[:12]}.json"
        files.replace(file, json.dumps(rules).encode(), durable=False)
        self.scratch.mkdir(mode=0o700, exist_ok=True)
        srt = ["env", f"CLAUDE_CODE_TMPDIR={self.scratch}", str(self.srt), "--settings", str(file)]
        return [*srt, "--", "/bin/sh", "-c", _KEEP_FAILURE, "sh", *argv]
