import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.agent import finish
from tests.support.night import story
from todo_loop.books.books import Books
from todo_loop.inbox.polling import poll_once
from todo_loop.journal.events import Approved, Heard, Replied, Requested, Waited
from todo_loop.journal.store import Journal
from todo_loop.steering import decisions

RELEASE = story(1, state="awaiting-approval", effects="git push origin main")
QUESTION = story(2, state="needs-user", handoff="Which region?")


@pytest.fixture
def asked(night, chat):
    night.write(RELEASE, QUESTION)
    chat.poll()
    return chat


def test_what_was_posted_before_the_first_poll_is_not_acted_on(night, chat):
    night.write(story(1))
    chat.post("status")

    assert chat.poll() == chat.poll() == []


def test_a_code_works_for_its_own_story_and_once(night, asked):
    assert "Guards lifted: push" in asked.sent[0]
    assert "needs its code" in asked.ask("approve S-01")
    assert "wrong, used or outdated" in asked.ask(f"approve S-01 {asked.code('S-02')}")
    approval = f"approve S-1 {asked.code('S-01')}"
    assert "was not approved" in asked.ask(f"{approval} but only the tags")
    assert night.events(Approved) == []

    assert "S-01 is approved" in asked.ask(approval)
    assert "A code works once" in asked.ask(approval)
    night.write(RELEASE, QUESTION)
    assert "wrong, used or outdated" in asked.ask(approval)

    assert night.events(Approved) == [Approved("git push origin main", ["push"])]
    assert "was refused, like 4 before it" in night.cli("status").text


@pytest.mark.parametrize("change", ["effects", "grants"])
def test_a_changed_request_kills_its_code_and_is_sent_anew(night, asked, change):
    old = asked.code("S-01")
    if change == "effects":
        night.write(RELEASE.replace("git push", "git push --force"))
    else:
        with closing(Journal(night.project, night.clock)) as journal:
            journal.append(Requested("git push origin main", ["push", "publish"]), "S-01")

    assert "wrong, used or outdated" in asked.ask(f"approve S-01 {old}")
    assert "S-01 is approved" in asked.ask(f"approve S-01 {asked.code('S-01')}")


def test_effects_too_long_to_show_cannot_be_approved_from_a_message(night, chat):
    night.write(story(1, state="awaiting-approval", effects="git push " * 400))

    [request] = chat.poll()

    assert "[proj] approve" not in request
    assert "was not approved" in chat.ask(f"approve S-01 {chat.code('S-01')}")


def test_an_answer_and_a_rejection_reach_the_story_and_no_code_is_written_down(night, asked):
    codes = asked.code("S-01"), asked.code("S-02")

    asked.post(f"aprove S-01 {codes[0]}", f"reject S-01 {codes[0]} Not yet.", f"answer S-02 {codes[1]} Osaka")
    said = night.cli("chat", "tick").text

    assert night.states == {"S-01": "cancelled", "S-02": "todo"}
    assert night.events(Replied) == [Replied("Which region?", "Osaka")]
    written = said.encode() + b"".join(path.read_bytes() for path in night.root.rglob("*") if path.is_file())
    assert not any(form.encode() in written for code in codes for form in (code, code.replace("-", "")))


def test_our_own_messages_and_another_projects_are_never_answered(night, asked):
    asked.ask("status")

    asked.post(*asked.sent, f"**{asked.sent[-1]}", "[blog] status")

    assert asked.poll() == []


def test_a_message_is_dealt_with_once_by_pollers_that_race(night, asked):
    taken = []
    asked.post("one", "two", "three")

    def poll(_):
        books = Books(night.project, night.clock, print)
        with closing(books.journal):
            poll_once(books, books.settings(), lambda _, text: taken.append(text) or "Noted.")

    with ThreadPoolExecutor(3) as threads:
        list(threads.map(poll, range(3)))
    night.project.journal_file.unlink()
    poll(None)

    assert taken == ["one", "two", "three"]


def test_an_approval_outlives_a_crash_before_it_was_applied(night, asked, monkeypatch):
    asked.post(f"approve S-01 {asked.code('S-01')}")
    with monkeypatch.context() as patch:
        patch.setattr(decisions, "approve", lambda *_: open("/"))  # noqa: PTH123, SIM115
        assert night.cli("chat", "tick").code

    assert "S-01 is approved" in asked.poll()[0]


def test_bad_lines_and_a_huge_message_are_reported_and_hold_nothing_up(night, asked):
    with asked.history.open("a") as file:
        file.write('oops\n{"id": 7, "text": null}\n')
    asked.post("x" * 1_000_000, "status")

    huge, status = asked.poll()

    assert "over 4 KB" in huge
    assert "S-02 needs-user" in status
    assert "printed a line that is not like" in night.cli("status").text
    night.hook("inbox.sh", "echo no route >&2; exit 7")
    asked.poll()
    assert "inbox.sh exited with code 7: no route" in night.cli("status").text


def test_a_hook_that_a_session_wrote_is_not_run(night, agent):
    night.write(story(1))
    hook = ".local/todo-loop/inbox.sh"
    agent.will(finish(shell=f"echo 'touch polled' > {hook}; chmod +x {hook}"))

    night.run()
    night.cli("chat", "tick")

    assert (night.root / hook).exists()
    assert not (night.root / "polled").exists()


def test_a_session_cannot_poll(night, asked):
    asked.post("status")
    os.environ["TODO_LOOP_SESSION"] = "a-session"

    assert night.cli("chat", "tick").code == 2
    assert night.events(Heard) == []


def test_a_run_takes_up_an_earlier_answer_and_ignores_an_earlier_stop(night, agent, asked):
    asked.post(f"answer S-02 {asked.code('S-02')} Osaka", *["hello"] * 19, "stop")

    assert "nothing is ready" in night.run("--all", "--no-refill").text

    assert "Osaka" in agent.sessions[0].prompt
    assert night.states == {"S-01": "awaiting-approval", "S-02": "done"}
    assert any("sent before this run began" in message for message in asked.sent)


def test_a_run_checks_in_while_it_waits_for_a_reply_until_its_time_is_up(night, agent, asked):
    night.clock.starting_at("2030-06-01T12:00")
    agent.always(
        {"result": {"structured_output": {"message": "How is it going?", "topic": "t", "angle": "a"}}}
    )
    night.cli("chat", "enable")
    night.cli("chat", "set", "interval", "10m")
    night.cli("chat", "reply", "fine")
    night.clock.starting_at("2030-06-01T13:58")

    said = night.run("--until", "+5m", "--no-refill")

    assert "the time was up" in said.text
    assert [each.cause for each in night.events(Waited)][:2] == ["reply", "reply"]
    assert "[todo-loop proj]\nHow is it going?" in asked.sent


def test_a_heartbeat_with_nothing_ready_polls_and_works_on_what_that_frees(night, agent, asked):
    asked.post(f"answer S-02 {asked.code('S-02')} Osaka")

    night.start("schedule", "--every", "30m", "--fire", "beat").communicate()

    assert night.states["S-02"] == "done"


def test_a_project_cannot_name_the_inbox(night):
    night.write(story(1))
    night.configure(inbox="ntfy://127.0.0.1/topic")

    assert "cannot set `inbox`" in night.run().err


def test_losing_the_key_kills_the_codes_and_new_ones_are_sent(night, asked):
    old = asked.code("S-01")
    shutil.rmtree(f"{os.environ['HOME']}/.local/state")

    assert len(asked.poll()) == 2
    assert "wrong, used or outdated" in asked.ask(f"approve S-01 {old}")
