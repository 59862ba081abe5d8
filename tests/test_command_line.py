"""What every command has in common, and what the morning's commands say."""

import os
import re
import subprocess

import pytest

from tests.grading.graders import verdict
from tests.support.agent import finish, hang
from tests.support.night import story
from todo_loop.cli.table import PANELS

COMMANDS = [name for panel in PANELS.values() for name in panel]


def test_every_command_has_help_that_shows_no_python_types(night):
    for command in ["", "goal add", "chat test", "ledger add", *COMMANDS]:
        said = night.cli(*command.split(), "-h")
        assert said.code == 0 and f"Usage: todo-loop {command}" in said.out
        assert not re.search(r"<(bool|list|str|int|float|path)", said.out), command


@pytest.mark.parametrize(
    ("command", "state"), [("list --json", "awaiting-approval"), ("approve S-01", "approved")]
)
def test_a_reader_that_has_gone_changes_nothing(night, command, state):
    night.write(story(1, state="awaiting-approval", effects="git push"))
    reading, writing = os.pipe()
    os.close(reading)

    process = night.start(*command.split(), stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)

    assert (process.stderr.read(), process.wait(), night.states) == ("", 0, {"S-01": state})


def test_a_dry_run_shows_a_repeat_that_is_due_and_writes_nothing(night):
    night.clock.starting_at("2030-05-01T08:00")
    night.write(story(1, repeat="daily", verify="true"), story(2, state="done", repeat="daily"))
    night.cli("set", "S-01", "--state", "done", "--force")
    night.clock.starting_at("2030-05-02T08:00")
    before = night.todo.read_bytes(), night.project.journal_file.read_bytes()

    said, facts = night.run("--dry-run"), night.run("--dry-run", "--json").json

    assert "pick: S-03" in said.out and "S-01 is due to repeat" in said.out
    assert (facts["pick"]["id"], facts["repeats"], facts["checks"]) == ("S-03", ["S-03"], ["true"])
    assert (night.todo.read_bytes(), night.project.journal_file.read_bytes()) == before
    assert "goes with --dry-run" in night.run("--json").err


def test_decisions_and_the_ledger_print_json(night):
    asking = {"state": "awaiting-approval", "effects": "git push"}
    night.write(story(1, **asking), story(2, **asking), story(3, state="needs-user", depends="S-02"))

    shown = night.cli("approve", "S-01", "--dry-run", "--json").json

    assert (shown["state"], shown["effects"], shown["grants"]) == ("awaiting-approval", "git push", ["push"])
    assert night.cli("approve", "S-01", "--json").json["state"] == "approved"
    assert night.cli("reject", "S-02", "--json").json["dependents"] == ["S-03"]
    assert night.cli("answer", "S-03", "blue", "--json").json == {"id": "S-03", "state": "todo"}
    assert night.states == {"S-01": "approved", "S-02": "cancelled", "S-03": "todo"}
    item = night.cli("ledger", "add", "Slow start", "--json").json
    assert night.cli("ledger", "resolve", item["id"], "--json").json == item
    assert (
        "would look through" in night.cli("refill", "--lens", "bugs", "--dry-run", "--json").json["refill"][0]
    )


def test_undo_and_redo_print_json_and_a_wrong_verb_names_the_right_one(night, agent):
    night.write(story(1))
    agent.will(finish(write={"a.txt": "a\n"}))
    night.run()

    assert "todo-loop undo S-01" in night.cli("reject", "S-01").err
    undone = night.cli("undo", "S-01", "--json").json
    assert (undone["state"], undone["files"]) == ("blocked", ["a.txt"])
    assert "todo-loop redo S-01" in night.cli("undo", "S-01").err
    assert night.cli("redo", "S-01", "--json").json["state"] == "done"
    assert "no story S-09" in night.cli("logs", "S-09").err


def test_a_mismatch_is_seen_in_the_morning_with_the_graders_reason(night, agent):
    night.write(story(1), story(2))
    agent.will(verdict("pass"), verdict("mismatch", "The count is 2."), on="grade")

    run, status = night.run("--all", "--grade").out, night.cli("status").out

    assert run.count("codex was not found") == 1 and "-> .local/todo-loop/audits/" in run
    assert "The grader found a mismatch in S-02." in status and "S-02 grade ended" in status
    assert "Stories: 2 done (2 unverified)." in status
    assert "Grade: mismatch. The count is 2." in night.cli("show", "S-02").out


def test_a_detached_run_says_each_thing_once_and_leaves_its_progress_in_the_file(night, agent):
    night.write(story(1))
    agent.will(hang())

    try:
        out, _ = night.start("run", "--detach").communicate()
    finally:
        night.cli("stop")

    assert out.startswith("Running in the background") and "S-01 started" not in out
    assert (out.count("after 1 story"), out.count("Billing:")) == (1, 1)
