"""One runner on one graph, as real processes in a scratch project, timed from the agent's own log."""

import json
import os
import subprocess
import sys
import time
from collections import namedtuple
from contextlib import contextmanager, suppress
from itertools import pairwise
from pathlib import Path

import psutil

from tests.benchmarks.graphs import Job
from tests.benchmarks.scratch import scratch_night

LIMIT_SECONDS = 5
Mark = namedtuple("Mark", "what story at pid")


@contextmanager
def trial(runner, graph, seats=1):
    with scratch_night(runner.name) as night:
        os.environ["DO_NOT_TRACK"] = "1"
        made = Trial(night.root, runner, graph, seats)
        try:
            yield made
        finally:
            for process in made.survivors():
                with suppress(psutil.Error):
                    process.kill()


class Trial:
    def __init__(self, root, runner, graph, seats):
        self.root, self.runner, self.graph, self.folder = root, runner, graph, root.parent
        self.agent = Path(os.environ["PATH"], "claude")
        source = Path(__file__).with_name("scripted.py").read_text()
        self.agent.write_text(f"#!{os.path.realpath(sys.executable)} -IS\n{source}")
        self.agent.chmod(0o755)
        jobs = {number: vars(job) for number, job in graph.items() if job != Job()}
        plan = {"jobs": jobs, "commits": runner.agent_commits and seats > 1, "limit_seconds": LIMIT_SECONDS}
        self.agent.with_name("plan.json").write_text(json.dumps(plan))
        self.agent.with_name("sessions.log").touch()
        self.commands = runner.prepare(root, graph, seats)
        self.output = self.folder / "output.log"

    def start(self, command, **options):
        with self.output.open("a") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            return subprocess.Popen([*map(str, command)], cwd=self.root, **streams, **options)

    def run(self, *flags, cap=300, **options):
        """Return the seconds that the commands took. One that outlasts the cap is killed."""
        began = time.monotonic()
        for command in self.commands:
            process = self.start([*command, *flags], **options)
            try:
                process.wait(began + cap - time.monotonic())
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
                break
        return time.monotonic() - began

    def finish(self, *flags, stories=None, **options):
        """Run, where a figure would mean nothing unless all the work arrived."""
        seconds = self.run(*flags, **options)
        wanted = stories or len(self.graph)
        assert self.checked() == wanted, (
            f"{self.runner.name} did {self.checked()} of {wanted}: see {self.output}"
        )
        return seconds

    def checked(self):
        return len(list(self.root.glob("work/*")))

    def marks(self, what):
        lines = (line.split() for line in self.agent.with_name("sessions.log").read_text().split("\n")[:-1])
        return [Mark(kind, int(story), float(at), int(pid)) for kind, story, at, pid in lines if kind == what]

    def span(self):
        """From the first session's start to the last one's end."""
        return max(mark.at for mark in self.marks("end")) - min(mark.at for mark in self.marks("start"))

    def gaps(self):
        """From each session's end to the next one's start, where they ran one at a time."""
        sessions = zip(self.marks("start"), self.marks("end"), strict=True)
        return [start.at - end.at for (_, end), (start, _) in pairwise(sessions)]

    def survivors(self):
        """Only what this trial started has its scratch HOME."""
        home, found = str(self.folder / "home"), []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if process.pid != os.getpid() and process.environ().get("HOME") == home:
                    found.append(process)
        return found
