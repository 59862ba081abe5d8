"""The workflows that proactive-tasks describes, through our commands."""

import pytest

from tests.goals.samples import ids
from tests.support.agent import answer, finish

GOAL, RESEARCH, COMPARE = "Build a weather station", "Survey the sensors", "Compare the boards"


@pytest.fixture(autouse=True)
def quick_start(night):
    night.cli("init")
    night.cli("goal", "add", GOAL, "--priority", "high", "--context", "It runs on a battery.")
    night.cli("add", RESEARCH, "--goal", GOAL, "--kind", "research", "--estimate", "60")
    night.cli("add", COMPARE, "--goal", GOAL, "--depends", RESEARCH)


def test_a_goal_is_broken_down_and_worked_through_by_hand(night):
    first = night.cli("next", "--json").json
    assert (first["title"], first["priority"]) == (RESEARCH, "high")
    night.cli("set", "S-01", "--state", "done", "--evidence", "One sensor will do.")
    assert night.cli("next", "--json").json["title"] == COMPARE
    night.cli("set", "S-02", "--state", "done")
    closed = night.cli("goal", "done", GOAL, "--json").json
    assert (closed["state"], closed["done"], closed["remaining"]) == ("done", 2, 0)


def test_a_question_holds_a_story_until_it_is_answered(night):
    night.cli("set", "S-01", "--state", "needs-user", "--handoff", "May I buy one?")
    assert night.cli("next", "--json").json is None and "May I buy one?" in night.cli("brief").out
    night.cli("answer", "S-01", "Yes.")
    assert night.cli("next", "--json").json["id"] == "S-01"


def test_progress_and_time_are_found_again_after_a_compaction(night):
    night.cli("set", "S-01", "--state", "doing")
    night.cli("note", "S-01", "--progress", "75", "--minutes", "45")
    for view in (night.cli("brief").out, (night.state / "SESSION-STATE.md").read_text()):
        assert RESEARCH in view and "75%" in view
    assert ids(night.cli("list", "--goal", GOAL, "--json")) == ["S-01", "S-02"]
    night.cli("set", "S-01", "--state", "done")
    assert "45m 00s of 1h 00m" in night.cli("stats").out


def test_the_buffer_is_flushed_to_a_daily_memory_file(night):
    night.cli("note", "S-01", "--minutes", "15")
    night.cli("brief", "--flush")
    [daily] = night.root.rglob(f"memory/{night.clock.now():%Y-%m-%d}.md")
    assert "logged 15m" in daily.read_text()


def test_the_health_check_mends_what_is_safe_and_reports_the_rest(night):
    night.cli("note", "S-01", "--minutes", "900")
    night.todo.write_text(night.todo.read_text().replace("default | todo\n- scope:\n", "default | done\n"))
    levels = {
        each["check"]: each["level"] for each in night.cli("doctor", "--fix", "--json").json["findings"]
    }
    assert (levels["completion"], levels["estimate"]) == ("fixed", "warning")


def test_done_is_verified_before_it_is_reported(night):
    night.cli("set", "S-01", "--verify", "test -f sensors.md")
    assert night.cli("set", "S-01", "--state", "done").code == 1
    (night.root / "sensors.md").write_text("")
    assert night.cli("set", "S-01", "--state", "done", "--json").json["verified"]


def test_each_heartbeat_does_one_story_and_hands_on_what_it_found(night, agent):
    agent.will(finish(handoff="One sensor will do."))
    assert [night.run().code for _ in range(3)] == [0, 0, 0]
    assert agent.stories == ["S-01", "S-02"]
    assert all(words in agent.sessions[1].prompt for words in ("on a battery", "One sensor will do."))


def test_a_story_that_grows_is_split_within_its_goal(night, agent):
    agent.will(answer("doing", split=[{"title": "Wind"}, {"title": "Rain"}]))
    night.run()
    assert ids(night.cli("list", "--goal", GOAL, "--json")) == ["S-01", "S-03", "S-04", "S-02"]
    assert night.cli("next", "--json").json["title"] == "Wind"
