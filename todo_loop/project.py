"""Where a project's files are."""

import fcntl
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from todo_loop.errors import UserError


@dataclass(frozen=True)
class Project:
    root: Path
    state: Path

    @classmethod
    def at(cls, folder: Path) -> "Project":
        root = folder.expanduser().resolve()
        if not root.is_dir():
            raise UserError(f"{folder} is not a folder.", fix="Give -C the folder that holds TODO.md.")
        root = _as_on_disk(root)
        state = Path(os.environ.get("TODO_LOOP_STATE") or ".local/todo-loop").expanduser()
        return cls(root, (root / state).resolve())

    @property
    def todo(self) -> Path:
        return self.root / "TODO.md"

    @property
    def settings_file(self) -> Path:
        return self.root / "todo-loop.toml"

    @property
    def journal_file(self) -> Path:
        return self.state / "journal.db"

    @property
    def runs(self) -> Path:
        return self.state / "runs"

    @property
    def history_file(self) -> Path:
        return self.runs / "history.log"

    @property
    def live_file(self) -> Path:
        """What the run is doing. Its time of change is the run's last sign of life."""
        return self.runs / "live.json"

    @property
    def backups(self) -> Path:
        return self.state / "backups"

    def note(self, story: str) -> Path:
        return self.state / "progress" / f"{story}.md"

    def folder(self, path: Path) -> Path:
        """Make a folder within the state folder, which is private and ignores itself in git."""
        ignore = self.state / ".gitignore"
        if not ignore.exists() or not ignore.stat().st_size:
            self.state.mkdir(parents=True, exist_ok=True)
            self.state.chmod(0o700)
            ignore.write_text("*\n")
        path.mkdir(parents=True, exist_ok=True)
        return path

    def short(self, path: Path) -> str:
        """A path as the user would type it from the project's folder."""
        return str(path.relative_to(self.root) if path.is_relative_to(self.root) else path)


def _as_on_disk(folder: Path) -> Path:
    """A Mac opens `~/app` for `~/App`, but git and the guards compare paths letter by letter."""
    if sys.platform == "darwin":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            folder = Path(os.fsdecode(fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024)).split(b"\0")[0]))
        finally:
            os.close(descriptor)
    return folder
