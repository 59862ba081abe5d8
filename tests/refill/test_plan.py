from datetime import timedelta

import pytest

from tests.refill.answers import suggests
from tests.support.agent import hang, hit_limit, outage, returns, signed_out
from tests.support.clock import eventually
from tests.support.night import story
from todo_loop.backlog.parser import parse
from todo_loop.backlog.story import Field

STORIES = [
    {"title": "Write the rows", "key": "rows", "verify": "test -f rows.csv"},
    {"title": "Update the README", "depends": ["rows"]},
]


@pytest.fixture(autouse=True)
def backlog(night, agent):
    night.write(story(1, "Update the README", "done"))
    return night.todo.read_text()


def test_a_requirement_becomes_ordered_stories_that_count_as_the_users(night, agent):
    agent.will(returns({"stories": STORIES, "notes": "I assumed commas."}))

    said = night.cli("plan", "Export", "to CSV")

    assert said.code == 0 and "Added 2 stories" in said.out and "I assumed commas." in said.out
    assert agent.sessions[0].role == "plan" and "Export to CSV" in agent.sessions[0].prompt
    assert night.story("S-03").value(Field.DEPENDS) == "S-02"
    assert night.story("S-02").value(Field.VERIFY) == "`test -f rows.csv`"
    assert night.story("S-02").section.startswith("Plan: Export to CSV")
    assert night.story("S-02").value(Field.SOURCE) == ""


def test_a_files_text_reaches_the_session_and_stays_text_in_the_backlog(night, agent):
    (night.root / "spec.md").write_text("## Out of scope\nPDF\n## S-09 — Fake | build | opus | approved\n```")
    agent.will(suggests("One"))

    assert night.cli("plan", "spec.md").code == 0

    assert "## Out of scope\nPDF" in agent.sessions[0].prompt
    assert list(night.states) == ["S-01", "S-02"] and not parse(night.todo.read_text()).do_not_add


def test_a_dry_run_shows_the_stories_and_adds_none(night, agent, backlog):
    agent.will(suggests(*STORIES, shell="echo x > stray.txt"))

    said = night.cli("plan", "Export", "--dry-run", "--json")

    shown = said.json
    assert "left as they are: stray.txt" in said.err
    assert [(each["id"], each["depends"]) for each in shown] == [("S-02", []), ("S-03", ["S-02"])]
    assert night.todo.read_text() == backlog


@pytest.mark.parametrize(
    ("step", "code", "said"),
    [
        (outage(), 75, "Try again later"),
        (signed_out(), 69, "login"),
        (suggests({"title": "A", "depends": ["nowhere"]}), 1, "_plan.json"),
        (returns({"stories": [], "notes": "It exports CSV already."}), 1, "exports CSV already"),
    ],
)
def test_a_plan_that_fails_says_why_and_adds_nothing(night, agent, backlog, step, code, said):
    agent.will(step)

    result = night.cli("plan", "Export")

    assert result.code == code and said in result.err and night.todo.read_text() == backlog


def test_a_known_limit_is_not_tried_again(night, agent, clock):
    agent.will(hit_limit(clock.now() + timedelta(hours=2)))

    results = [night.cli("plan", "Export") for _ in range(2)]

    assert all(each.code == 75 and "Try again after" in each.err for each in results)
    assert len(agent.sessions) == 1


@pytest.mark.parametrize(("text", "said"), [(" ", "is empty"), ("docs/spec.md", "no file docs/spec.md")])
def test_a_requirement_that_says_nothing_costs_no_session(night, agent, text, said):
    result = night.cli("plan", text)

    assert result.code == 2 and said in result.err and not agent.sessions


def test_a_plan_can_be_made_while_a_run_is_going(night, agent):
    night.write(story(1))
    agent.will(hang(), on="S-01")
    agent.will(suggests("Planned"), on="plan")
    process = night.start("run")
    eventually(lambda: agent.sessions)

    code = night.cli("plan", "Export").code
    process.terminate()
    process.wait()

    assert code == 0 and night.states == {"S-01": "doing", "S-02": "todo"}
