"""Confining a check with Anthropic's sandbox-runtime."""

import hashlib
import json
import os
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from todo_loop import files
from todo_loop.errors import UserError

_LINUX_PACKAGES = {"bwrap": "bubblewrap", "socat": "socat", "rg": "ripgrep"}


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

    def confine(self, argv: Sequence[str], cwd: Path, read_only: Sequence[Path]) -> list[str]:
        cwd = cwd.resolve()
        # A job's worktree may lie within one of these, and srt would leave a placeholder for a missing one.
        denied = [str(path) for path in read_only if path.exists() and not cwd.is_relative_to(path)]
        rules = {
            "network": {"allowedDomains": [], "deniedDomains": [], "allowLocalBinding": True},
            "filesystem": {"denyRead": [], "allowWrite": [str(cwd), str(self.scratch)], "denyWrite": denied},
        }
        file = self.folder / f"sandbox-{hashlib.sha256(os.fsencode(cwd)).hexdigest()[:12]}.json"
        files.replace(file, json.dumps(rules).encode(), durable=False)
        self.scratch.mkdir(mode=0o700, exist_ok=True)
        return [
            "env",
            f"CLAUDE_CODE_TMPDIR={self.scratch}",
            str(self.srt),
            "--settings",
            str(file),
            "--",
            *argv,
        ]
