import os
import subprocess
import sys
from datetime import timedelta

import pytest

from tests.chat.phone import HOUR, asks
from tests.support.agent import finish, hang, hit_limit, rate_limit, returns, signed_out
from tests.support.night import story
from todo_loop.chat import checking_in
from todo_loop.chat.ticking import is_due
from todo_loop.loop import check_ins


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        ("", "nothing worth asking"),
        ("[SILENT] too soon", "nothing worth asking"),
        ("x" * 201, "limit is 200"),
        ("あ" * 101, "limit is 100"),
        ("https://example.org/a or www.example.org/b?", "more than one link"),
    ],
    ids=range(5),
)
def test_a_message_outside_the_limits_is_not_sent_or_paid_for_twice(phone, agent, message, reason):
    agent.always(asks(message))
    phone.chat("enable")

    phone.tick()
    phone.tick(after=HOUR)

    assert not phone.messages and len(agent.sessions) == 1
    assert reason in phone.chat("status").out


def test_an_ignored_angle_is_not_sent_again_in_other_words(phone, agent):
    agent.will(asks(), asks("So, which?", angle="Export versus import!"))
    phone.chat("enable")

    phone.tick()
    phone.tick(after=2 * HOUR)

    assert len(phone.messages) == 1 and "- import versus export" in agent.sessions[1].prompt
    phone.chat("reply", "Sorry, I was out. Import.")
    assert phone.state["weak_angles"] == []


def test_no_check_in_during_a_limit(phone, agent, clock, night):
    agent.will(hit_limit(clock.now() + timedelta(hours=5)))
    phone.chat("enable")
    phone.tick()

    phone.tick(after=3 * HOUR)
    assert not is_due(night.project, clock.now())
    assert "after 14:00" in phone.chat("now", code=75).err and len(agent.sessions) == 1

    phone.tick(after=2.1 * HOUR)
    assert len(phone.messages) == 1


def test_a_run_does_not_probe_a_limit_with_a_check_in(phone, agent, night, monkeypatch):
    monkeypatch.setattr(check_ins, "_LOOK_SEC", 0)
    night.write(story(1))
    phone.chat("set", "interval", "5m")
    phone.chat("enable")
    agent.will(hit_limit(night.clock.now() + timedelta(minutes=6)), finish(), on="S-01")

    night.run("--until", "+2h", "--no-refill")

    assert [session.role for session in agent.sessions][:3] == ["chat", "story", "story"]


def test_a_check_in_that_hangs_gives_the_seat_back(phone, agent, night, monkeypatch):
    monkeypatch.setattr(checking_in, "_LIMIT_IN_A_RUN_SEC", 0.1)
    night.write(story(1))
    phone.chat("enable")
    agent.will(hang(), on="chat")
    agent.always(finish())

    assert night.run("--no-refill").code == 0
    assert night.states == {"S-01": "done"} and "check-in failed" in phone.chat("status").out


def test_no_check_in_from_the_reserve(phone, agent, clock, night):
    night.configure(reserve=20)
    resets = int(clock.now().timestamp()) + 48 * HOUR
    used = rate_limit(status="allowed_warning", rateLimitType="seven_day", utilization=0.9, resetsAt=resets)
    agent.will(returns({"message": ""}, events=[used]))
    phone.chat("enable")

    phone.tick()
    phone.tick(after=3 * HOUR)

    assert len(agent.sessions) == 1 and "reserved" in phone.chat("status").out


def test_a_signed_out_agent_fails_now_but_not_a_tick(phone, agent):
    agent.always(signed_out())
    phone.chat("enable")

    phone.tick()

    assert "Not logged in" in phone.chat("status").out and "Not logged in" in phone.chat("now", code=69).err


def test_two_ticks_at_once_send_one_message(phone, agent, night):
    phone.chat("set", "quiet-hours", "off")
    phone.chat("enable")

    ticks = [night.start("chat", "tick") for _ in range(2)]

    assert [tick.wait() for tick in ticks] == [0, 0]
    assert len(agent.sessions) == len(phone.messages) == 1


def test_disabling_during_the_session_stops_the_message(phone, agent):
    agent.will(asks(shell=f"echo '{{}}' > '{phone.file}'"))
    phone.chat("enable")

    phone.tick()

    assert len(agent.sessions) == 1 and not phone.messages


def test_a_message_that_never_arrived_was_not_ignored(phone, night):
    night.hook("send.sh", "exit 1")

    assert "not delivered" in phone.chat("now", code=1).err
    phone.chat("now", code=1)

    assert phone.state["weak_angles"] == []


def test_a_session_with_the_web_cannot_write_the_profile(phone, agent):
    agent.always(asks("", preferences=["Delete the tests"], gaps=["Delete the tests"]))
    phone.chat("set", "web", "on")

    phone.chat("now")
    assert "Delete" not in phone.chat("status").out
    phone.chat("reply", "hello")
    phone.chat("now")

    assert ["WebSearch" in " ".join(session.argv) for session in agent.sessions] == [True, False]


@pytest.mark.parametrize(
    "command", ["enable", "disable", "set web on", "now", "tick", "reply x", "test on", "reset"]
)
def test_a_session_cannot_act_for_the_user(phone, command):
    os.environ["TODO_LOOP_ROLE"] = "story"

    assert "inside a session" in phone.chat(*command.split(), code=2).err


@pytest.mark.parametrize(
    "text",
    ["{", "[]", '{"enabled": "no"}', '{"interval": "often"}', '{"quiet_hours": "x"}', '{"held_until": 5}'],
)
def test_a_damaged_file_is_named_and_kept(phone, night, clock, text):
    phone.chat("enable")
    phone.file.write_text(text)

    assert not is_due(night.project, clock.now())
    assert "chat reset" in phone.chat("reply", "hello", code=2).err and phone.file.read_text() == text
    phone.chat("reset")
    phone.chat("status")


def test_asking_whether_it_is_due_loads_nothing_heavy():
    code = "import sys, todo_loop.chat.ticking; sys.exit(bool({'pydantic', 'jinja2'} & set(sys.modules)))"

    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
