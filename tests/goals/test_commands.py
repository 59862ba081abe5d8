import json
import os
import subprocess

import pytest

from tests.goals.samples import goal, ids
from tests.support.agent import finish
from tests.support.mock_api import say
from tests.support.night import story
from todo_loop.journal.events import Graded
from todo_loop.journal.store import Journal


def test_only_its_own_goals_context_reaches_a_story_and_it_is_bounded(night, agent):
    night.write(
        goal(1, context="Local only. " + "x" * 50_000), goal(2, context="Other"), story(1, goal="G-01")
    )
    night.run()
    prompt = agent.sessions[0].prompt
    assert "G-01 Goal 1: Local only." in prompt and "Other" not in prompt and len(prompt) < 3000


def test_a_story_is_not_shown_the_boxes_of_an_imported_checklist(night, agent):
    night.write("Use tabs.\n\n- [ ] Another task\n\n", story(1))
    night.run()
    assert "Use tabs." in agent.sessions[0].prompt and "Another task" not in agent.sessions[0].prompt


def test_a_paused_goal_waits_and_a_lost_one_only_warns(night, agent):
    night.write(goal(1), story(1, goal="Goal 1"), story(2, goal="G-09"))
    assert "Its open story waits" in night.cli("goal", "pause", "goal 1").out
    lint = night.cli("lint")
    assert lint.code == 0 and "S-02 has the goal 'G-09'" in lint.out
    assert night.run("--all").code == 0 and agent.stories == ["S-02"]
    assert "its goal, G-01, is paused" in night.cli("next").out
    night.cli("goal", "resume", "G-1")
    assert night.cli("next", "--json").json["id"] == "S-01"


def test_a_goal_that_a_session_deletes_comes_back(night, agent):
    night.write(goal(1, context="Keep me."), story(1))
    agent.will(finish(shell="grep -v -e G-01 -e context TODO.md > new; mv new TODO.md"))
    assert "damaged" in night.run().text
    assert night.cli("goal", "list", "--json").json[0]["context"] == "Keep me."


def test_add_and_set_take_the_same_fields(night):
    night.write(goal(1, priority="high"), story(1))
    flags = [
        "--goal",
        "goal 1",
        "--estimate",
        "1.5h",
        "--repeat",
        "毎週",
        "--step",
        "a",
        "--step",
        "1. [x] b",
    ]
    for arguments in (["add", "New"], ["set", "S-01"]):
        shown = night.cli(*arguments, *flags, "--json").json
        fields = [shown[key] for key in ("goal", "priority", "estimate", "repeat", "steps")]
        assert fields == ["G-01", "high", "1.5h", "weekly", "- [ ] a\n- [x] b"]
    cleared = night.cli("set", "S-01", "--goal", "none", "--repeat", "", "--step", "", "--json").json
    assert [cleared[key] for key in ("goal", "priority", "repeat", "steps")] == ["", "medium", "", ""]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["add", "x", "--goal", "ship"], "Did you mean G-01"),
        (["add", "x", "--estimate", "soon"], "45m"),
        (["set", "S-01", "--estimate=-5m"], "45m"),
        (["set", "S-01", "--repeat", "weakly"], "`weekly`"),
        (["next", "--max-estimate", "0"], "45m"),
        (["stats", "--goal", "G-02"], "goal list"),
        (["goal", "add", "ship IT"], "G-01 is already called"),
        (["goal", "add", " "], "needs a title"),
        (["goal", "done", ""], "no goal"),
    ],
)
def test_bad_input_gets_its_fix_and_changes_nothing(night, arguments, words):
    night.write(goal(1, "Ship it"), story(1))
    before = night.todo.read_bytes()
    said = night.cli(*arguments)
    assert (said.code, said.out, night.todo.read_bytes()) == (2, "", before) and words in said.err


def test_a_session_cannot_resume_a_goal(night):
    night.write(goal(1, state="paused"))
    os.environ["TODO_LOOP_SESSION"] = "1"
    assert night.cli("goal", "resume", "G-01").code == 2 and "paused" in night.todo.read_text()


def test_list_and_next_filter_by_goal_and_estimate(night):
    night.write(goal(1), story(1, estimate="5m"), story(2, goal="G-01"), story(3, goal="G-01", estimate="1h"))
    assert ids(night.cli("list", "--goal", "G-01", "--json")) == ["S-02", "S-03"]
    assert night.cli("next", "--goal", "G-01", "--max-estimate", "60", "--json").json["id"] == "S-03"
    said = night.cli("next", "--goal", "G-01", "--max-estimate", "30m").out
    assert "S-02: it has no estimate" in said and "S-03: its estimate is 1h" in said and "S-01" not in said


def test_list_shows_grades(night):
    night.write(story(1, state="done"), story(2))
    journal = Journal(night.project, night.clock)
    journal.append(Graded("mismatch", "", "opus", ""), "S-01")
    journal.close()
    assert [each["grade"] for each in night.cli("list", "--json").json] == ["mismatch", None]
    assert "done (unverified, graded mismatch)" in night.cli("list").out


def test_lint_warns_of_drifted_notes_and_of_unknown_repeats(night):
    night.write(story(1))
    night.cli("note", "S-01", "--step", "a")
    night.write(story(1, "Renamed", repeat="yearly", estimate="soon"))
    said = night.cli("lint", "--json")
    causes = " ".join(each["cause"] for each in said.json["warnings"])
    assert said.code == 0 and all(
        words in causes for words in ("S-01.md", "will not repeat", "not an estimate")
    )


def test_init_on_a_checklist_names_the_import_and_writes_a_lens(night):
    night.todo.write_text("- [ ] one\n")
    assert night.cli("init", "--refill").out.endswith("todo-loop import TODO.md\n")
    assert (night.root / "TODO-lens.md").exists()


def test_the_real_claude_lists_the_skill_and_an_edited_one_is_kept(night, real_claude):
    real_claude(say("Hello."))
    night.cli("init", "--skill")
    argv = [os.environ["TODO_LOOP_CLAUDE"], "-p", "--output-format", "stream-json", "--verbose"]
    output = subprocess.run(
        argv, input="hi", cwd=night.root, capture_output=True, text=True, check=True
    ).stdout
    start = next(event for event in map(json.loads, output.splitlines()) if event.get("subtype") == "init")
    assert "todo-loop" in start["skills"]

    skill = night.root / ".claude/skills/todo-loop/SKILL.md"
    skill.write_text("mine")
    assert "SKILL.md exists already" in night.cli("init", "--skill").out and skill.read_text() == "mine"


def test_import_makes_real_goals_once(night):
    goals = [
        {"id": "g1", "title": "Voice", "priority": "high", "context": "No cloud", "status": "paused"},
        {"id": "g2", "title": "Later", "status": "completed"},
    ]
    tasks = [{"id": "t1", "goal_id": "g1", "title": "Listen", "status": "pending"}]
    (source := night.root / "tasks.json").write_text(json.dumps({"goals": goals, "tasks": tasks}))
    night.cli("import", source)
    night.todo.write_text(night.todo.read_text().replace("— Voice", "— Speech"))
    night.cli("import", source)
    listed = night.cli("goal", "list", "--json").json
    assert [(each["title"], each["state"], each["context"], each["stories"]) for each in listed] == [
        ("Speech", "paused", "No cloud", ["S-01"]),
        ("Later", "done", "", []),
    ]
    assert night.cli("list", "--json").json[0]["priority"] == "high"
