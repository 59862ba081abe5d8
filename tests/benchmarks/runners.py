"""How each runner is set up and called. `prepare` writes its files and returns the commands to run in turn."""

import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tests.benchmarks.graphs import levels
from tests.support.git import git
from tests.support.night import story
from tests.support.programs import PLATFORM

MODULES = Path(__file__).parent / "peers" / "node_modules"
_BUN = MODULES / "@oven" / f"bun-{PLATFORM.replace('arm64', 'aarch64')}" / "bin" / "bun"
_RALPH_TUI = MODULES / "ralph-tui" / "dist" / "cli.js"
# The program itself: its npm launcher would add a Node process to its time and memory.
_RALPHY = MODULES / "ralphy-cli" / "dist" / f"ralphy-{PLATFORM}"
TODO_LOOP = Path(sys.executable).with_name("todo-loop")


@dataclass(frozen=True)
class Runner:
    name: str
    program: Path
    prepare: Callable
    # Whether its prompt leaves committing to the agent.
    agent_commits: bool = False


def _task(number):
    return f"Write the file work/{number} [job {number}]"


def _commit(root):
    git(root, "add", "-A")
    git(root, "commit", "-qm", "Plan")


def _todo_loop(root, graph, seats):
    stories = (
        story(
            number,
            scope=_task(number),
            verify=f"test -f work/{number}",
            depends=", ".join(f"S-{each:02}" for each in job.needs) or "none",
        )
        for number, job in graph.items()
    )
    (root / "TODO.md").write_text("# TODO\n\n" + "".join(stories))
    _commit(root)
    return [[TODO_LOOP, "run", "--all", "--no-report", "--jobs", seats]]


def _ralph_tui(root, graph, seats):
    stories = [
        {
            "id": f"S-{number:02}",
            "title": f"Story {number}",
            "description": _task(number),
            "passes": False,
            "dependsOn": [f"S-{each:02}" for each in job.needs],
        }
        for number, job in graph.items()
    ]
    (root / "prd.json").write_text(json.dumps({"name": "Benchmark", "userStories": stories}))
    # Its defaults skip a story that fails, and wait for ever for an agent that does not exit.
    patience = max(2 * max(job.seconds for job in graph.values()), 10)
    (root / ".ralph-tui").mkdir()
    (root / ".ralph-tui" / "config.toml").write_text(
        f'configVersion = "2.1"\nautoCommit = {json.dumps(seats > 1)}\n'
        '[errorHandling]\nstrategy = "retry"\nmaxRetries = 10\nretryDelayMs = 1000\n'
        "[rateLimitHandling]\nmaxRetries = 10\nbaseBackoffMs = 1000\n"
        f'[[agents]]\nname = "claude"\nplugin = "claude"\ndefault = true\ntimeout = {round(patience * 1000)}\n'
    )
    (root / ".gitignore").write_text(".ralph-tui/\n")
    _commit(root)
    flags = ["--headless", "--no-setup", "--no-notify", "--iterations", 0, "--delay", 0]
    mode = ["--parallel", seats, "--direct-merge"] if seats > 1 else ["--serial"]
    return [[_BUN, _RALPH_TUI, "run", "--prd", "prd.json", *flags, *mode]]


def _ralphy(root, graph, seats):
    """One call for each level: within a call it merges only at the end, so no story would see another's work."""
    flags = ["--fast", "--no-browser", "--max-retries", 10, "--retry-delay", 1]
    mode = ["--parallel", "--max-parallel", seats] if seats > 1 else []
    commands = []
    for depth, level in enumerate(levels(graph)):
        tasks = [{"title": _task(number), "completed": False, "parallel_group": 1} for number in level]
        (root / f"level-{depth}.yaml").write_text(json.dumps({"tasks": tasks}))
        commands.append([_RALPHY, "--yaml", f"level-{depth}.yaml", *flags, *mode])
    _commit(root)
    return commands


OURS = Runner("todo-loop", TODO_LOOP, _todo_loop)
PEERS = (Runner("ralph-tui", _BUN, _ralph_tui), Runner("ralphy", _RALPHY, _ralphy, agent_commits=True))
