"""The pinned Claude Code accepts our schemas and hands the result back. The model is a mock on loopback."""

import json

from tests.support.mock_api import call
from tests.support.night import story
from todo_loop.backlog.story import Field

STORIES = [{"title": "One", "key": "a", "verify": "true"}, {"title": "Two", "depends": ["a"]}]


def test_a_refill(night, real_claude):
    night.write(story(1, state="done"))
    idea = {"title": "Idea", "frequency": 8, "failures": 7, "burden": 5, "cost": 6, "chosen": True}
    result = call("StructuredOutput", stories=STORIES, ideas=[idea], reports=[{"problem": "It is slow."}])
    api = real_claude(call("Bash", command="echo $((6 * 7))th"), result)

    said = night.cli("refill", "--lens", "bugs")

    assert said.code == 0, said.text
    assert night.story("S-03").value(Field.DEPENDS) == "S-02" and "| 67 | ✓ |" in night.todo.read_text()
    last = [request for request in api.log if request.tools][-1]
    assert not {"Edit", "Write"} & set(last.tools)
    assert all(text in json.dumps(last.body) for text in ("# Bugs", "ten distinct ideas", "42th"))


def test_a_plan(night, real_claude):
    night.write()
    real_claude(call("StructuredOutput", stories=STORIES))

    said = night.cli("plan", "Export to CSV")

    assert said.code == 0, said.text
    assert night.states == {"S-01": "todo", "S-02": "todo"}
