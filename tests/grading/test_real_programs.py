"""The pinned real programs as graders, and codex as a worker in a whole run."""

import json
import os
import re
from datetime import timedelta

from tests.grading.graders import audits, graded, verdict, verdicts
from tests.support import mock_openai
from tests.support.agent import hit_limit
from tests.support.mock_api import call
from tests.support.mock_openai import Error, answer, shell, usage_limit
from tests.support.night import story
from todo_loop.journal.events import SessionStarted

SIGNED_OUT = Error(401, {"message": "Your access token could not be refreshed. Please log in again."})


def in_an_hour(night):
    return int((night.clock.now() + timedelta(hours=1)).timestamp())


def test_codex_gives_each_verdict_from_a_copy(night, agent, real_codex):
    night.write(*(story(number, state="done") for number in (1, 2, 3)))
    words = ["pass", "mismatch", "undecidable"]
    look = shell(f"cat README.md; rm README.md; rm {night.root}/TODO.md")
    api = real_codex(look, *(answer(verdict=word, findings="Seen.") for word in words))
    os.environ["TODO_LOOP_GRADE_CODEX"] = os.environ.pop("TODO_LOOP_CODEX")

    codes = [night.cli("grade", name).code for name in ("S-01", "S-02", "S-03")]

    assert (codes, list(verdicts(night).values()), agent.sessions) == ([0, 1, 2], words, [])
    assert "A project." in json.dumps(api.log[1]["input"]) and (night.root / "README.md").exists()
    assert re.search(r"- Grader: codex \(\d+\.\d+", audits(night)[0].read_text())


def test_claude_grades_from_a_copy_and_has_no_tool_to_edit_with(night, real_claude):
    night.write(story(1, state="done", model="opus"))
    api = real_claude(
        call("Bash", command="cat README.md; rm README.md"),
        call("StructuredOutput", verdict="mismatch", findings="It is a stub."),
    )

    said = night.cli("grade", "S-01")

    last = [request for request in api.log if request.tools][-1]
    assert (said.code, "It is a stub." in said.out, "sonnet" in last.model) == (1, True, True)
    assert "A project." in json.dumps(last.messages) and (night.root / "README.md").exists()
    assert not {"Edit", "Write"} & set(last.tools)


def test_a_signed_out_codex_is_tried_once_and_claude_grades(night, agent, real_codex):
    night.write(story(1), story(2))
    real_codex(SIGNED_OUT)
    agent.will(verdict("pass"), verdict("pass"), on="grade")

    said = night.run("--all", "--grade")

    assert (said.code, verdicts(night)) == (0, {"S-01": "pass", "S-02": "pass"})
    assert [each.model for each in night.events(SessionStarted)].count("codex") == 1
    assert all("Why not codex" in audit.read_text() for audit in audits(night))


def test_a_codex_grader_at_its_limit_holds_up_no_story(night, agent, real_codex):
    night.write(story(1), story(2))
    api = real_codex(usage_limit(in_an_hour(night)))
    night.run("--count", "2", "--grade")
    assert (set(night.states.values()), graded(agent), len(api.log)) == ({"done"}, [], 1)
    assert "pass" not in verdicts(night).values()


def test_a_codex_story_is_resumed_after_its_limit_and_claude_works_meanwhile(night, agent, real_codex):
    night.write(story(1, model="codex", verify="test -f half.txt"), story(2))
    reset = in_an_hour(night)
    api = real_codex(shell("echo x > half.txt"), usage_limit(reset), mock_openai.answer(state="done"))

    said = night.run("--all")

    sessions = [(each.model, bool(each.resume)) for each in night.events(SessionStarted)]
    assert sessions == [("codex", False), ("default", False), ("codex", True)], said.text
    assert (said.code, set(night.states.values())) == (0, {"done"})
    assert night.clock.now().timestamp() >= reset and "echo x > half.txt" in json.dumps(api.log[-1])
    assert night.record("S-01").proof == ["verify"]


def test_claudes_limit_does_not_hold_up_a_codex_story(night, agent, real_codex):
    night.write(story(1), story(2, model="codex"))
    agent.always(hit_limit(night.clock.now() + timedelta(days=2)))
    real_codex(answer(state="done"))
    assert (night.run("--all").code, night.states) == (75, {"S-01": "doing", "S-02": "done"})
