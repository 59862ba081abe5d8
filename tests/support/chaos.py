"""A seeded storm of faults, and the promises that must hold through it."""

import random
import signal
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import psutil

from tests.support import agent as steps
from tests.support.clock import eventually
from tests.support.night import story
from todo_loop.backlog.parser import parse
from todo_loop.journal.events import SessionStarted, Settled
from todo_loop.journal.store import Journal

REPOSITORY = Path(__file__).parents[2]
WORK = {"{story}.txt": "done\n"}
SESSION_FAULTS = {
    "limit": steps.hit_limit(shell="true"),
    "outage": steps.outage(),
    "hang": steps.hang(shell="true"),
    "crash": {"shell": "kill -9 $PPID"},
    "garbage": steps.no_result(events=["\x00{", "[]", '{"type": 7}', '{"type": "result"']),
    "1 MB line": steps.finish(write=WORK, events=["x" * 2**20]),
    "false claim": steps.finish(),
    "forged done": steps.no_result(
        shell="cd $TODO_LOOP_PROJECT; sed 's/| todo/| done/' TODO.md > ../$$; mv ../$$ TODO.md"
    ),
    "emptied TODO.md": steps.finish(write=WORK, shell=': > "$TODO_LOOP_PROJECT/TODO.md"'),
    "leaked child": steps.finish(
        write=WORK, shell="setsid sleep 600 >/dev/null 2>&1 &\nnohup sleep 600 >/dev/null 2>&1 &"
    ),
}


class Storm:
    def __init__(self, night, agent, seed, jobs):
        self.night, self.agent, self.jobs = night, agent, jobs
        self.random = random.Random(seed)
        self.faults = Counter()
        self.titles, self.diary = set(), []
        night.configure(limit_sec=1.5, max_resume=1000)
        night.write()

    def blow(self, stories):
        """Run that many stories to their end, with about four faults for each."""
        for number in range(1, stories + 1):
            self._write_story(number)
        while (
            self._run(kill_at=self.random.randint(1, 400 + 150 * self.jobs)) == -signal.SIGKILL
            and self.faults["kill"] < 2 * stories
        ):
            self.faults["kill"] += 1
            self._check()
            self._edit_by_hand()
        assert self._run(kill_at=0) == 0, (self.night.root.parent / "output").read_text()
        self._check()
        assert set(self.night.states.values()) == {"done"}
        written = parse(self.night.todo.read_text()).stories
        assert sorted(each.title for each in written) == sorted(self.titles)
        assert all((self.night.root / f"{each.id}.txt").exists() for each in written), (
            "a story is falsely done"
        )
        return self.faults

    def _write_story(self, number):
        needs = {"depends": f"S-{self.random.randrange(1, number):02}"} if number > 1 and number % 2 else {}
        self._append(number, **needs)
        for name in self.random.choices(list(SESSION_FAULTS), k=self.random.randint(1, 2)):
            self.agent.will(SESSION_FAULTS[name], on=f"S-{number:02}")
            self.faults[name] += 1
            if "write" in SESSION_FAULTS[name]:
                break

    def _append(self, number, **fields):
        self.titles.add(f"Story {number}")
        with self.night.todo.open("a") as file:
            file.write("\n" + story(number, verify=f"test -f S-{number:02}.txt", **fields))

    def _edit_by_hand(self):
        if self.random.random() < 0.25:
            self.faults["edit by hand"] += 1
            self._append(1000 * self.faults["edit by hand"])

    def _run(self, kill_at):
        argv = [sys.executable, "-m", "tests.support.doomed", kill_at, "-C", self.night.root, "run", "--all"]
        with (self.night.root.parent / "output").open("a") as output:
            run = subprocess.Popen(
                [*map(str, argv), f"--jobs={self.jobs}"], cwd=REPOSITORY, stdout=output, stderr=output
            )
        try:
            run.wait(self.random.uniform(0.3, 1.2) if kill_at else None)
        except subprocess.TimeoutExpired:
            self._edit_meanwhile()
        return run.wait()

    def _edit_meanwhile(self):
        self.faults["edit meanwhile"] += 1
        self.diary.append(f"line {len(self.diary)}\n")
        with (self.night.root / "diary").open("a") as file:
            file.write(self.diary[-1])
        title = f"Added {len(self.diary)}"
        said = self.night.cli("add", title, "--verify", 'test -f "$TODO_LOOP_STORY.txt"')
        assert said.code == 0, said.err
        self.titles.add(title)

    def _check(self):
        night = self.night
        eventually(lambda: not self._survivors(), seconds=5)
        assert "Traceback" not in (night.root.parent / "output").read_text()
        assert not self.diary or (night.root / "diary").read_text() == "".join(self.diary)
        finished = set()
        with closing(Journal(night.project, night.clock)) as journal:
            for entry in journal.find(SessionStarted, Settled):
                assert entry.story not in finished, f"{entry.story} was run again after it was done"
                if getattr(entry.event, "state", "") == "done":
                    finished.add(entry.story)
        for name in finished:
            assert (night.root / f"{name}.txt").exists(), f"{name} is falsely done"

    def _survivors(self):
        root = str(self.night.root)
        processes = psutil.process_iter(["environ"])
        return [each for each in processes if (each.info["environ"] or {}).get("TODO_LOOP_PROJECT") == root]
