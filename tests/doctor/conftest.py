import os

import pytest

from tests.support.night import story


@pytest.fixture
def program(tmp_path):
    """Stands in for a Claude Code that only answers questions about itself."""
    path = tmp_path / "claude"

    def answering(usage="Usage: claude --permission-prompts", status='{"loggedIn": true}'):
        cases = f"--version) echo 2.1.0;; --help) echo '{usage}';; auth) echo '{status}';;"
        path.write_text(f'#!/bin/sh\necho "$*" >> {path}.asked\ncase $1 in {cases} esac\n')
        path.chmod(0o755)
        os.environ["TODO_LOOP_CLAUDE"] = str(path)
        return path.with_suffix(".asked")

    answering()
    return answering


@pytest.fixture
def patient(night, program):
    night.write(story(1))
    return night


def faults(night, *flags):
    """The level of each check that has something to say."""
    said = night.cli("doctor", "--json", *flags)
    found = {each["check"]: each["level"] for each in said.json["findings"] if each["level"] != "ok"}
    assert said.code == int("problem" in found.values())
    return found
