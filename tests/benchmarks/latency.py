"""What a person or a session waits for, against the start-up of an empty typer program."""

import json
import math
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from itertools import cycle, islice
from statistics import median

from tests.benchmarks import importing, report
from tests.benchmarks.graphs import independent
from tests.benchmarks.runners import OURS, TODO_LOOP
from tests.benchmarks.scratch import scratch_night
from tests.benchmarks.table import Row, at_most
from tests.benchmarks.trial import trial
from todo_loop.project import Project

EMPTY = [sys.executable, "-c", "import typer; typer.run(lambda: None)"]
STATUS = [TODO_LOOP, "status", "--json"]
ROUNDS = 15
SESSIONS = 20


def _medians(folder, *commands):
    """The commands take turns, so that a busy moment costs each the same."""

    def seconds(command):
        began = time.perf_counter()
        subprocess.run(command, cwd=folder, stdout=subprocess.DEVNULL, check=True)
        return time.perf_counter() - began

    rounds = [[seconds(command) for command in commands] for _ in range(ROUNDS)]
    return [median(column) for column in zip(*rounds, strict=True)]


def _ms(seconds):
    return f"{seconds * 1000:.0f} ms"


def _gap(runner, stories):
    """Less the agent's own start-up, which is the least gap that a bare loop leaves."""
    with trial(runner, independent(stories)) as tried:
        if stories > SESSIONS:
            tried.commands = [[TODO_LOOP, "run", "--no-report", "--count", SESSIONS]]
        tried.finish(stories=SESSIONS)
        gap = median(tried.gaps())
        for _ in range(SESSIONS):
            tried.start([tried.agent, "[job 1]"]).wait()
        return gap - min(tried.gaps()[SESSIONS:]), _medians(tried.root, EMPTY)[0]


def gap(options):
    (small, empty), (large, _) = _gap(OURS, 20), _gap(OURS, 10_000)
    peers = {peer.name: _ms(_gap(peer, 20)[0]) for peer in options.peers}
    start_up = f"typer's start-up ({_ms(empty)})"
    yield at_most("Gap between sessions, 20 stories", _ms(small), small / empty, start_up, 0.5, peers)
    yield at_most("Gap between sessions, 10,000 stories", _ms(large), large / small, "that at 20", 3)


def _age(project, stories, events):
    """Copy the last story that was really run, in TODO.md and in the journal, until there are this many."""
    text, last = project.todo.read_text(), f"S-{SESSIONS}"
    names = [f"S-{number}" for number in range(SESSIONS + 1, stories + 1)]
    done = text[text.index(f"## {last} ") :]
    project.todo.write_text(text + "".join(done.replace(last, name) for name in names))
    with closing(sqlite3.connect(project.journal_file)) as database, database:
        copy = """INSERT INTO events (at, run, story, session, kind, data)
            SELECT at, run, ?1, session || ?1, kind, data FROM events WHERE story = ?2"""
        there, each = database.execute("SELECT count(*), sum(story = ?) FROM events", (last,)).fetchone()
        copies = max(math.ceil((events - there) / each), len(names))
        database.executemany(copy, ((name, last) for name in islice(cycle(names), copies)))


def status(_):
    def row(measure, limit):
        ours, empty = _medians(tried.root, STATUS, EMPTY)
        return at_most(measure, _ms(ours), ours / empty, f"typer's start-up ({_ms(empty)})", limit)

    with trial(OURS, independent(SESSIONS)) as tried:
        tried.finish()
        yield row("`status --json`, 20 stories", 1.4)
        _age(Project.at(tried.root), 10_000, 100_000)
        assert json.loads(subprocess.check_output(STATUS, cwd=tried.root))["counts"]["done"] == 10_000
        yield row("`status --json`, 10,000 stories and 100,000 events", 2.2)


def pdf(_):
    with scratch_night("report"):
        *small, large = report.measure()
    for each in small:
        ratio, peak = each["to_weasyprint"], each["peak_mb"]
        yield Row(
            f"`report`, 30 stories ({each['language']})",
            f"{each['seconds']:.1f} s, {peak} MB",
            f"{ratio:.2f} × WeasyPrint alone",
            "at most 1.5 ×, under 250 MB",
            ratio <= 1.5 and peak < 250,
        )
    yield at_most(
        "`report`, 300 stories", f"{large['seconds']:.1f} s", large["to_30_stories"], "that of 30", 12
    )


def imports(_):
    with scratch_night("import"):
        took = importing.measure()
    yield at_most(
        "`import`, 10,000 checkboxes", f"{took['seconds_10000']:.2f} s", took["ratio"], "that of 1,000", 12
    )
