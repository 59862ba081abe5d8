"""`run --detach`: the same command again, in a session of its own."""

import os
import re
import subprocess
import time
from collections.abc import Mapping, Sequence
from itertools import takewhile
from typing import IO

from todo_loop.books.books import Books
from todo_loop.cli.context import say, warn
from todo_loop.processes import lock
from todo_loop.runs import live
from todo_loop.schedule.job import own_command

_CHILD = "TODO_LOOP_DETACHED"
_PROGRESS = re.compile(r"\d\d:\d\d:\d\d ")


def is_the_child() -> bool:
    return os.environ.pop(_CHILD, None) is not None


def spawn(
    arguments: Sequence[str], output: IO[bytes], environment: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    """Start a command of ours that outlives this one and its terminal."""
    return subprocess.Popen(
        own_command(*arguments),
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        start_new_session=True,
    )


def detach(books: Books, arguments: Sequence[str]) -> int:
    """Return once the run is going, or with its exit code if it ended first."""
    project = books.project
    with lock.hold(project.root):
        books.sound()
    output = project.folder(project.state) / "drive.out"
    with output.open("ab") as file:
        start = file.tell()
        child = spawn(arguments, file, {**os.environ, _CHILD: "1"})
    while not ((now := live.read(project)) and now.pid == child.pid) and child.poll() is None:
        time.sleep(0.01)
    with output.open("rb") as file:
        file.seek(start)
        said = file.read().decode(errors="replace").rstrip()
    if not now or now.pid != child.pid:
        (warn if child.returncode else say)(said)
        return child.wait()
    say(f"Running in the background, as pid {now.pid}.")
    say(f"  First:  {now.first or 'no story is ready'}")
    say(f"  Ends:   {now.ends}")
    say(f"  Follow: todo-loop watch, or {project.short(output)}")
    say("  Stop:   todo-loop stop")
    # What it said before it set to work may need an answer while someone is still there.
    for line in takewhile(lambda line: not _PROGRESS.match(line), said.splitlines()):
        if now.ends not in line:
            say(line)
    return 0
