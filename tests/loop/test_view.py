"""The live view, in a real terminal."""

import os
import pty
from datetime import timedelta

import pytest

from tests.support.agent import finish, hang, hit_limit
from tests.support.clock import eventually
from tests.support.night import story


@pytest.fixture
def on_screen(night):
    """Start a command in a terminal, and return once all of these texts have been drawn."""
    os.environ.update(TERM="xterm", COLUMNS="100")
    screen, terminal = pty.openpty()

    def show(command, *texts):
        night.start(*command, stdout=terminal, stderr=terminal)
        drawn = b""
        while not all(text.encode() in drawn for text in texts):
            drawn += os.read(screen, 65536)
        return drawn.decode(errors="replace")

    yield show
    os.close(screen)
    os.close(terminal)


def test_run_shows_the_story_its_time_limit_its_tool_call_and_the_cost(night, agent, on_screen):
    night.write(story(1), story(2, "Slow one"))
    agent.will(finish(cost=0.25), hang(shell="ls -d ."))

    assert "S-02 Slow one" in on_screen(["run", "--all"], "/ 1h 00m", "Bash: ls -d .", "$0.25 so far")


def test_watch_counts_down_to_a_limits_reset(night, agent, clock, on_screen):
    night.write(story(1))
    agent.will(hit_limit(clock.now() + timedelta(minutes=30, seconds=50)))
    night.start("run", "--all")
    eventually(lambda: night.cli("status", "--json").json["phase"] == "waiting")

    assert "a usage limit resets at" in on_screen(["watch"], "Goes on in 30m")
