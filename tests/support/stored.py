"""Writes tests/data/stored/<version>.tar.gz: a project as this version leaves it. Run it once for each release."""

import tarfile
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

from tests.benchmarks.scratch import scratch_night
from tests.support.agent import Agent, answer, finish, hit_limit, returns
from tests.support.night import story

FOLDER = Path(__file__).parents[1] / "data" / "stored"


def live_through_a_night(night, agent):
    night.write(
        story(1, "Finished", verify="test -f one"), story(2, "Asks"), story(3, "Release"), story(4, "Paused")
    )
    night.configure(check="true")
    night.cli("goal", "add", "Ship it", "--context", "Before the spring.")
    night.cli("note", "S-04", "--context", "Mind the cache.", "--minutes", 5)
    night.cli("chat", "set", "interval", "4h")
    night.cli("ledger", "add", "The build is slow.")
    report = {"problem": "There was no file.", "summary": "Now there is."}
    agent.will(finish(write={"one": "first\n"}, report=report, cost=0.25), on="S-01")
    agent.will(returns({"verdict": "pass", "findings": "It holds."}), on="grade")
    agent.will(answer("needs-user", handoff="Which colour?"), on="S-02")
    agent.will(answer("awaiting-approval", effects="make release", grants=["tag"]), on="S-03")
    agent.will(hit_limit(night.clock.now() + timedelta(hours=7), write={"half": "x\n"}), on="S-04")
    assert night.run("--all", "--grade").code == 75


def _anonymous(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with scratch_night("stored") as night:
        live_through_a_night(night, Agent(night.root.parent / "agent"))
        with tarfile.open(FOLDER / f"{version('todo-loop')}.tar.gz", "w:gz") as archive:
            archive.add(night.root, "project", filter=_anonymous)
