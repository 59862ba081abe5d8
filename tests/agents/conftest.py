import json
import os
import shlex
import sys
import uuid
from contextlib import contextmanager
from pathlib import Path
from typing import Literal

import pytest
from pydantic import BaseModel

from tests.support.codex_fixture import real_codex  # noqa: F401
from tests.support.git import make_repository
from todo_loop.agents.launcher import Launcher
from todo_loop.agents.schema import schema_of
from todo_loop.agents.session import Ability, Request
from todo_loop.guards.guard import Guards
from todo_loop.processes.children import Children
from todo_loop.project import Project
from todo_loop.settings import SettingsFiles, combine


class Result(BaseModel):
    state: Literal["done", "blocked"]
    evidence: str = ""


class Bench:
    """A project, and the launcher as a run would use it."""

    def __init__(self, folder, clock, children):
        self.root = make_repository(folder / "my project")
        (self.root / "TODO.md").write_text("## S-01 A story\n")
        self.project, self.clock, self.model = Project.at(self.root), clock, "default"
        self.settings, self.activities = {}, []
        self._children, self._stand_in = children, folder / "stand-in"

    def will(self, *steps):
        """Both agents become a stand-in that plays these steps."""
        words = [sys.executable, "-IS", str(Path(__file__).with_name("stand_in.py")), str(self._stand_in)]
        self._stand_in.write_text(f'#!/bin/sh\nexec {shlex.join(words)} "$@"\n')
        self._stand_in.chmod(0o755)
        self._stand_in.with_suffix(".steps").write_text(json.dumps(steps))
        os.environ["TODO_LOOP_CLAUDE"] = os.environ["TODO_LOOP_CODEX"] = str(self._stand_in)

    @property
    def seen(self):
        return json.loads(self._stand_in.with_suffix(".seen").read_text())

    @contextmanager
    def launcher(self):
        settings = combine(SettingsFiles({}, {}), self.settings)
        with Guards(self.project, settings) as guards:
            yield Launcher(self._children, guards, self.clock, settings)

    def new_request(self, **changes):
        name = str(uuid.uuid4())
        usual = {
            "role": "story",
            "story": "S-01",
            "model": self.model,
            "instructions": "Standing orders.",
            "schema": schema_of(Result),
            "prompt": "Do the story.",
            "abilities": frozenset({Ability.READ, Ability.RUN, Ability.EDIT}),
            "cwd": self.root,
            "log": self.project.runs / f"{name}.jsonl",
            "limit_sec": 3600,
        }
        self.request = Request(id=name, **usual | changes)
        return self.request

    def run(self, should_stop=lambda: None, **changes):
        self.activities.clear()
        with self.launcher() as launcher:
            request = self.new_request(**changes)
            return launcher.run(request, should_stop=should_stop, on_activity=self.activities.append)

    def replay(self):
        with self.launcher() as launcher:
            return launcher.replay(self.request)

    def once_logged(self, text, action):
        """A `should_stop` that does `action` once the session has printed `text`."""
        return lambda: action() if text in self.request.log.read_text() else None


@pytest.fixture(scope="module")
def children():
    with Children() as children:
        yield children


@pytest.fixture
def bench(tmp_path, clock, children):
    return Bench(tmp_path, clock, children)
