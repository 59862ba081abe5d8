import os
import subprocess
from contextlib import ExitStack

import pytest

from tests.support.git import git, make_repository
from todo_loop.guards.guard import Guards
from todo_loop.project import Project
from todo_loop.settings import Settings


@pytest.fixture
def repository(tmp_path):
    """With a remote that it is ahead of, and with unsaved work."""
    root = make_repository(tmp_path / "it's my [own] project")
    git(tmp_path, "init", "-q", "--bare", "--template=", "remote.git")
    git(root, "remote", "add", "origin", str(tmp_path / "remote.git"))
    git(root, "commit", "-q", "--allow-empty", "-m", "Second")
    (root / "README.md").write_text("Unsaved.\n")
    (root / "untracked").write_text("Unsaved.\n")
    return root


@pytest.fixture
def guarded():
    """Call it with a project's folder. It returns a function that runs a script under the guards."""
    with ExitStack() as stack:

        def start(root, **settings):
            guards = stack.enter_context(Guards(Project.at(root), Settings(**settings)))

            def run(script, *grants, cwd=root):
                return subprocess.run(
                    ["bash", "-c", script],
                    cwd=cwd,
                    env=guards.guard(frozenset(grants), cwd).environment("story", "session", "S-01"),
                    stdin=subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    check=False,
                )

            return run

        yield start


@pytest.fixture
def stand_ins(tmp_path):
    """Put programs on PATH that only say that they ran."""
    folder = tmp_path / "stand-ins"
    folder.mkdir()
    os.environ["PATH"] = f"{folder}:{os.environ['PATH']}"

    def install(*names):
        for name in names:
            (folder / name).write_text(f'#!/bin/sh\necho ran {name} "$@"\n')
            (folder / name).chmod(0o755)

    return install
