"""The demo's scratch project, and an environment in which none of the user's settings or accounts take part."""

import os
import shlex
import sys
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from todo_loop.rendering import render
from todo_loop.schedule.environment import only
from todo_loop.workspace.git import Git

_KEPT = (
    "PATH",
    "HOME",
    "TMPDIR",
    "TERM",
    "COLORTERM",
    "NO_COLOR",
    "COLUMNS",
    "LANG",
    "LC_ALL",
    "TZ",
    "PYTHONPATH",
)


def set_up(folder: Path) -> Path:
    root = folder / "greeter"
    root.mkdir()
    (root / "TODO.md").write_text(render("templates", "demo-TODO.md"), "utf-8")
    (root / "TODO-lens.md").write_text("What would a first-time user of this script stumble over?\n")
    (root / "todo-loop.toml").write_text('check = "sh -n greet.sh"\n')
    (root / "greet.sh").write_text("#!/bin/sh\n")
    with suppress(FileNotFoundError):
        Git(root).attempt("init", "-q")
    agent = folder / "scripted-agent"
    script = Path(__file__).with_name("agent.py")
    agent.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-I", str(script)])} "$@"\n')
    agent.chmod(0o755)
    return root


def environment(root: Path) -> AbstractContextManager[None]:
    kept = {name: os.environ[name] for name in _KEPT if name in os.environ}
    ours = {"TODO_LOOP_CLAUDE": str(root.parent / "scripted-agent"), "XDG_CONFIG_HOME": str(root.parent)}
    return only(kept | ours)
