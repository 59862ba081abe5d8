"""The docs stay in step with the product."""

import os
import re
import shlex
from pathlib import Path

import pytest

from tests.support import reference
from tests.support.agent import finish
from todo_loop.cli.table import PANELS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_readmes_commands_work_in_the_order_given(night, agent):
    agent.will(finish(write={"CHANGELOG.md": "# Changelog\n"}))
    commands = re.findall(r"(?m)^todo-loop (.*)", (ROOT / "README.md").read_text())

    said = {command.split()[0]: night.cli(*shlex.split(command, comments=True)) for command in commands}

    assert {name: each.err for name, each in said.items() if each.code} == {}
    assert "1 done and checked" in said["run"].out and "+# Changelog" in said["diff"].out
    assert not (night.root / "CHANGELOG.md").exists()


def test_the_reference_matches_the_help_and_the_settings():
    assert reference.PAGE.read_text() == reference.page(), "run: python -m tests.support.reference"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_exist(page):
    text = page.read_text()
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+)", re.sub(r"`[^`]*`", "", text))
    commands = set(re.findall(r"(?m)(?:^|`)todo-loop ([a-z]+)", "\n".join(re.findall(r"`+[^`]+`+", text))))

    assert [link for link in links if not (page.parent / link).exists()] == []
    assert commands <= {name for panel in PANELS.values() for name in panel}


def test_the_demo_shows_a_whole_night_whatever_the_user_has_set(night):
    os.environ.update(TODO_LOOP_CLAUDE="/nowhere", TODO_LOOP_BILLING="api")

    said = night.cli("demo")

    shown = (
        "SCRIPTED",
        "Billing: nothing is spent.",
        "  PATH=",
        "S-02 interrupted",
        "usage limit resets",
        "todo-loop approve S-04",
        "added S-05",
        ".pdf",
    )
    assert said.code == 0 and [text for text in shown if text not in said.out] == []
    assert "4 done and checked" in said.out
    assert Path(re.search(r"The project is in (.*)\. Try", said.out)[1], "shout.sh").exists()
