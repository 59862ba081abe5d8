import os

import pytest

from tests.chat.phone import asks
from tests.support.agent import answer, finish
from tests.support.clock import eventually
from tests.support.night import story
from tests.support.ntfy import PASSWORD, TOPIC
from todo_loop.journal.events import Approved, Heard


@pytest.fixture
def server(ntfy):
    server = ntfy(private=True)
    # A token spares each request the hashing of a password.
    url = f"ntfy://{server.token()}@{server.address}/{TOPIC}"
    os.environ["TODO_LOOP_INBOX"] = os.environ["TODO_LOOP_NOTIFY"] = url
    return server


def requests(server):
    return [message for message in server.messages() if "awaits" in message.get("title", "")]


def problems(night):
    night.cli("chat", "tick")
    return "\n".join(night.cli("status", "--json").json["problems"])


def test_a_run_waits_for_the_button_and_the_effect_runs_once(night, agent, server):
    night.write(story(1), story(2, state="needs-user", handoff="Which region?"))
    agent.will(answer("awaiting-approval", effects="git push"), finish(shell="echo ran >> effect"))
    run = night.start("run", "--until", "+1h", "--no-refill")
    [request] = eventually(lambda: requests(server))
    eventually(lambda: night.cli("status", "--json").json["phase"] == "waiting")
    approve, reject = request["actions"]

    server.press(approve)
    server.press(approve)
    eventually(lambda: night.states["S-01"] == "done")
    server.press(reject)
    server.post("stop")
    said = run.communicate()[0]

    assert (approve["label"], reject["label"]) == ("Approve", "Reject")
    assert (night.root / "effect").read_text() == "ran\n"
    assert (run.returncode, night.states["S-01"], len(requests(server))) == (0, "done", 1)
    heard = [(each.verb, bool(each.refusal)) for each in night.events(Heard)]
    assert heard == [("approve", False), ("approve", True), ("reject", True), ("stop", False)]
    assert "The run is stopping." in [message["message"] for message in server.messages()]
    seen = said + repr(agent.sessions)
    assert approve["body"].split()[-1] not in seen
    assert approve["headers"]["Authorization"].split()[-1] not in seen


def test_a_topic_that_others_can_read_or_write_gets_no_code_and_gives_no_command(night, server):
    night.write(story(1, state="awaiting-approval", effects="git push"))
    assert problems(night) == ""
    [request] = requests(server)

    for access in ("read-only", "write-only"):
        server.allow_everyone(access)
        server.press(request["actions"][0])
        assert "can be read or written without credentials" in problems(night)
    night.write(story(1, state="awaiting-approval", effects="git push --tags"))
    problems(night)
    assert "reject" not in str(requests(server)[-1])
    server.allow_everyone("deny")

    assert problems(night) == ""
    assert (night.events(Heard), night.events(Approved)) == ([], [])
    assert "actions" in requests(server)[-1]


def test_a_huge_message_a_wrong_login_and_a_dead_server_are_reported(night, agent, server):
    night.write(story(1))
    os.environ["TODO_LOOP_INBOX"] = server.url()
    problems(night)

    server.post("x" * 1_000_000)
    assert "over 4 KB" in problems(night)
    os.environ["TODO_LOOP_INBOX"] = server.url(password="mistyped")
    assert "refuses the credentials" in problems(night)
    server.stop()

    assert night.run("--all").code == 0
    assert "cannot be reached" in (said := problems(night))
    assert not any(secret in said for secret in (TOPIC, PASSWORD, "mistyped"))


def test_a_run_does_not_wait_on_an_inbox_that_names_no_topic(night, agent):
    night.write(story(1, state="needs-user"))
    os.environ["TODO_LOOP_INBOX"] = "my-topic"

    assert "nothing is ready" in night.run("--until", "+1h", "--no-refill").text
    assert "names no ntfy topic" in problems(night)


def test_the_first_check_in_is_answered_from_the_phone_in_japanese(night, agent, server):
    night.cli("init", "--lang", "ja")
    agent.will(asks("どちらが先？"), asks("CSV でも？"))
    night.cli("chat", "set", "quiet-hours", "off")
    night.cli("chat", "enable")
    night.cli("chat", "now")

    server.post("輸入です")
    night.cli("chat", "tick")

    noted = "記録しました。次の補充と計画に使います。"
    said = [message["message"] for message in server.messages()]
    assert said == ["どちらが先？", "輸入です", noted, "CSV でも？"]
