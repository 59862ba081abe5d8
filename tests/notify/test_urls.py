import json
import os
import socket
from datetime import timedelta
from types import SimpleNamespace

import pytest
import requests

from tests.support.agent import answer, finish, hit_limit, signed_out
from tests.support.night import story
from tests.support.ntfy import PASSWORD, TOPIC
from todo_loop.journal.events import Delivered
from todo_loop.notify import services
from todo_loop.notify.message import Message, inert


def titles(server):
    """Each without the project and the time."""
    return [message["title"].split(" ", 4)[4] for message in server.messages()]


def test_a_night_sends_what_needs_the_user_and_no_routine_progress(night, agent, ntfy):
    server = ntfy()
    night.write(story(1, verify="true"), story(2), story(3))
    agent.will(hit_limit(night.clock.now() + timedelta(minutes=1)), on="S-01")
    agent.will(answer("needs-user", handoff="Which region, @everyone?"), on="S-02")
    agent.will(finish(urgent="The backups are empty."), on="S-03")

    night.run("--all")

    wait, question, urgent, end = server.messages()
    assert "waiting for a usage limit until" in wait["title"]
    assert question["title"].endswith("S-02 needs your answer")
    assert "Which region, @\u200beveryone?" in question["message"]
    assert question["message"].endswith('todo-loop answer S-02 "TEXT"')
    assert "The backups are empty." in urgent["message"]
    assert end["title"].endswith("ran 3 stories: 1 checked, 1 needs-user, 1 unverified")
    assert not any("icon" in message for message in server.messages())


def test_a_question_is_sent_once_and_again_when_it_is_asked_anew(night, agent, ntfy):
    server = ntfy()
    night.write(story(1))
    agent.always(answer("needs-user", handoff="Which region?"))

    night.run("--all")
    night.run("--all")
    assert titles(server).count("S-01 needs your answer") == 1

    night.cli("answer", "S-01", "Any.")
    night.run("--all")
    assert titles(server).count("S-01 needs your answer") == 2


def test_a_long_queue_of_requests_is_no_flood(night, agent, ntfy):
    server = ntfy()
    night.write(*(story(number, state="awaiting-approval", effects="git push") for number in range(1, 31)))

    night.run("--all")
    night.run("--all")

    assert titles(server)[4:] == [
        "S-05 awaits your approval",
        "25 more stories wait for you",
        "ran 0 stories",
        "ran 0 stories",
    ]


def test_a_signed_out_agent_is_reported_once_with_its_fix(night, agent, ntfy):
    server = ntfy()
    night.write(story(1))
    agent.always(signed_out())

    assert [night.run().code, night.run().code] == [69, 69]

    assert titles(server) == ["stopped: the agent cannot be used"]
    assert "login" in server.messages()[0]["message"]


def test_a_wrong_password_harms_nothing_and_no_credential_is_kept_or_passed_on(night, agent, ntfy):
    server = ntfy(private=True)
    os.environ["TODO_LOOP_NOTIFY"] = f"{server.url(password='wrong-password')},{server.url()}"
    night.write(story(1))

    run = night.start("run")
    said, status = run.communicate()[0], night.cli("status").text

    assert run.returncode == 0
    assert len(server.messages()) == 1
    assert "notify URL 1 (ntfy) failed" in status
    assert "unauthorized" in status.lower()
    assert "URL 2" not in status
    kept = b"".join(path.read_bytes() for path in night.root.rglob("*") if path.is_file())
    for secret in ("wrong-password", PASSWORD, TOPIC):
        assert secret not in said + status + str(agent.sessions)
        assert secret.encode() not in kept


def test_a_question_that_a_dead_server_lost_is_sent_by_the_next_run(night, agent, ntfy):
    ntfy().stop()
    night.write(story(1, state="needs-user", handoff="Which region?"))

    assert night.run("--all").code == 0
    assert "was not delivered" in night.cli("status").text

    server = ntfy()
    night.run("--all")
    assert titles(server) == ["S-01 needs your answer", "ran 0 stories"]
    assert "was not delivered" not in night.cli("status").text


def test_no_notify_sends_nothing(night, agent, ntfy):
    server = ntfy()
    night.write(story(1))
    night.configure(no_notify=True)

    night.run()

    assert night.states == {"S-01": "done"}
    assert server.messages() == night.events(Delivered) == []


@pytest.mark.parametrize("attachments", [True, False])
def test_a_long_japanese_message_arrives_with_its_pdf_where_the_server_takes_one(ntfy, tmp_path, attachments):
    server = ntfy(attachments=attachments)
    pdf = tmp_path / "50% #1?" / "todo-run.pdf"
    pdf.parent.mkdir()
    pdf.write_bytes(b"%PDF-1.7 \xff")
    message = Message("run", "実行 2 件", ["最初", "あ" * 1_000_000, "最後"], pdf)

    assert services.deliver(server.url(), message, 30) == ""

    [got] = server.messages()
    assert got["title"] == "実行 2 件"
    assert got["message"].startswith("最初\nあ")
    assert got["message"].endswith("あ\n最後")
    if attachments:
        assert got["attachment"]["name"] == "todo-run.pdf"
        assert server.get(got["attachment"]["url"]) == pdf.read_bytes()
    else:
        assert "attachment" not in got


def test_a_server_that_never_answers_is_given_up_on():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"ntfy://127.0.0.1:{silent.getsockname()[1]}/topic"

        assert services.deliver(url, Message("run", "title", ["text"]), 0.2) == "gave no answer in 0.2 s"


def test_a_mistyped_url_is_named_by_its_place_alone():
    found = services.problems(["ntfy://127.0.0.1/topic", "nfty://secret", "secret"])

    assert [line.partition(" is no URL")[0] for line in found] == ["notify URL 2 (nfty)", "notify URL 3"]
    assert "secret" not in str(found)


@pytest.mark.parametrize(
    "live",
    ["@everyone", "x@here", "は@owner", "<!channel>", "<@U123>", "<@&1>", "<https://a.invalid|b>", "[a](b)"],
)
def test_a_mention_or_a_disguised_link_is_parted_and_reads_the_same(live):
    assert live not in inert(live)
    assert inert(live).replace("\u200b", "") == live


def test_an_address_stays_whole_and_a_secret_does_not():
    assert inert("git@example.invalid ghp_" + "a" * 30) == "git@example.invalid [masked]"


def test_discord_shows_effects_as_they_are_and_all_of_them(monkeypatch):
    posted = []

    def accept(*_, data, **__):
        posted.append(json.loads(data)["content"])
        return SimpleNamespace(status_code=200, content=b"", headers={})

    monkeypatch.setattr(requests.Session, "request", accept)
    lines = ["rm *tmp* ||a_b|| https://a.invalid/_b_", *["git push origin main"] * 110]

    assert services.deliver("discord://1/made-up", Message("request", "Title", lines, whole=True), 30) == ""

    assert r"rm \*tmp\* \|\|a_b\|\| https://a.invalid/_b_" in posted[0]
    assert "".join(posted).count("git push origin main") == 110
