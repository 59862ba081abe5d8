"""A project to spend a night in. The `night` and `agent` fixtures are in conftest.py."""

import io
import json
import os
import subprocess
import sys
from contextlib import closing, redirect_stderr, redirect_stdout
from dataclasses import dataclass

from todo_loop.backlog.parser import parse
from todo_loop.cli.main import main
from todo_loop.journal.record import Record
from todo_loop.journal.store import Journal
from todo_loop.project import Project


@dataclass
class Said:
    code: int
    out: str
    err: str

    @property
    def text(self):
        return self.out + self.err

    @property
    def json(self):
        return json.loads(self.out)


def story(number, title=None, state="todo", kind="build", model="default", **fields):
    """One story's Markdown. `verify` is a bare command."""
    if "verify" in fields:
        fields["verify"] = f"`{fields['verify']}`"
    lines = [f"- {name.replace('_', ' ')}: {value}\n" for name, value in fields.items()]
    return f"## S-{number:02} — {title or f'Story {number}'} | {kind} | {model} | {state}\n{''.join(lines)}\n"


class Night:
    """Reports are off, as a PDF takes a second. `del os.environ["TODO_LOOP_NO_REPORT"]` turns them on."""

    def __init__(self, root, clock):
        self.root, self.clock = root, clock
        self.project = Project.at(root)
        self.todo, self.state = self.project.todo, self.project.state
        self._started = []
        os.environ["TODO_LOOP_NO_REPORT"] = "1"

    def write(self, *stories):
        self.todo.write_text("# TODO\n\n" + "".join(stories))

    def configure(self, **settings):
        with self.project.settings_file.open("a") as file:
            file.writelines(f"{name} = {json.dumps(value)}\n" for name, value in settings.items())

    def hook(self, name, script):
        path = self.project.folder((self.state / name).parent) / (self.state / name).name
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path

    def cli(self, *arguments):
        """Run a command in this process, on the fast clock."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
        with redirect_stdout(out), redirect_stderr(err):
            code = main(["-C", str(self.root), *map(str, arguments)], self.clock)
        return Said(code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())

    def run(self, *arguments):
        return self.cli("run", *arguments)

    def start(self, *arguments, **options):
        """Start a command as a process of its own, on the real clock."""
        argv = [sys.executable, "-m", "todo_loop", "-C", str(self.root), *map(str, arguments)]
        streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        self._started.append(subprocess.Popen(argv, text=True, **streams | options))
        return self._started[-1]

    def end_what_was_started(self):
        for process in self._started:
            process.kill()
            with process:
                pass

    def story(self, name):
        return parse(self.todo.read_text()).require(name)

    @property
    def states(self):
        return {story.id: story.state.value for story in parse(self.todo.read_text()).stories}

    def record(self, name):
        with closing(Journal(self.project, self.clock)) as journal:
            return Record.of(journal, name)

    def events(self, kind):
        with closing(Journal(self.project, self.clock)) as journal:
            return [entry.event for entry in journal.find(kind)]

    @property
    def history(self):
        return (self.project.runs / "history.log").read_text().splitlines()
