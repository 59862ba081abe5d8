import os
import sys
import time
from contextlib import ExitStack

import pytest
from hypothesis import HealthCheck, settings

from tests.support.agent import Agent
from tests.support.clock import FastClock
from tests.support.git import make_repository
from tests.support.isolation import link_programs, real_claude_environment, scratch_environment
from tests.support.mock_api import MockAPI, script
from tests.support.night import Night
from tests.support.programs import CLAUDE, installed

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail a test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome = "failed"
    return report


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    folder = link_programs(tmp_path_factory.mktemp("bin"))
    (folder / "python3").symlink_to(sys.executable)
    return folder


@pytest.fixture(autouse=True)
def isolated(tmp_path_factory, programs):
    """Every test runs in an environment built from scratch, with no agent on its PATH."""
    outer = dict(os.environ)
    os.environ.clear()
    os.environ.update(scratch_environment(tmp_path_factory.mktemp("home"), programs))
    time.tzset()
    yield
    os.environ.clear()
    os.environ.update(outer)
    time.tzset()


@pytest.fixture
def local_zone():
    def move_to(name):
        os.environ["TZ"] = name
        time.tzset()

    return move_to


@pytest.fixture
def clock():
    return FastClock()


@pytest.fixture
def real_claude():
    """Call it with the model's replies, or with one function of the request. It returns the mock."""
    installed(CLAUDE)
    with ExitStack() as stack:

        def serve(*steps):
            api = stack.enter_context(MockAPI(steps[0] if callable(steps[0]) else script(*steps)))
            os.environ.update(real_claude_environment(api))
            return api

        yield serve


@pytest.fixture
def agent(tmp_path):
    return Agent(tmp_path / "agent")


@pytest.fixture
def night(tmp_path, clock):
    """A git repository with one commit, and no TODO.md yet."""
    night = Night(make_repository(tmp_path / "proj"), clock)
    yield night
    night.end_what_was_started()
