import json
import os
from datetime import UTC, datetime, timedelta

import psutil
import pytest

from tests.chat.phone import HOUR, asks
from tests.support.agent import returns
from tests.support.clock import eventually
from tests.support.mock_api import call
from tests.support.night import story
from todo_loop.chat.replies import signal_of
from todo_loop.cli import chat

KEYS = """
    enabled job_id deliver_target platform_context user_label interval normal_interval max_chars_zh max_chars_en
    last_agent_outreach_at last_agent_topic last_user_reply_at current_active_cluster successful_angles
    weak_angles learned_preferences profile_gaps test_mode_enabled test_mode_interval test_mode_repeat
    test_mode_duration_minutes
"""


def test_it_is_off_until_enabled(phone, agent):
    assert phone.tick().text == ""
    assert "is off" in phone.chat("status").out
    assert not agent.sessions and not phone.file.parent.exists()


def test_enabling_confirms_the_settings_and_doing_it_twice_sends_once(phone, agent):
    for _ in range(2):
        said = phone.chat("enable")
        phone.tick()

    assert all(part in said.out for part in ("every 2h", "200 characters", "send.sh", "schedule --chat"))
    assert phone.messages == ["Import or export first?"] and len(agent.sessions) == 1
    assert set(KEYS.split()) <= set(json.loads(phone.file.read_text()))
    assert "09:00: Import or export first?" in phone.chat("status").out


@pytest.mark.parametrize(
    ("url", "is_shared"),
    [
        ("slack://a/b/c/#general", True),
        ("tgram://1:abc/-1001", True),
        ("ntfy://my-topic", True),
        ("tgram://1:abc/1001", False),
        ("ntfy://me:secret@127.0.0.1:9/topic", False),
    ],
)
def test_a_shared_channel_must_be_asked_for(phone, url, is_shared):
    os.environ["TODO_LOOP_NOTIFY"] = url

    said = phone.chat("enable", code=2 if is_shared else 0)

    assert ("--shared" in said.err) == is_shared and url not in said.text
    assert phone.state["enabled"] != is_shared
    assert "is on" in phone.chat("enable", "--shared").out


def test_disabling_pauses_and_resetting_forgets(phone, agent, night):
    assert "already off" in phone.chat("disable").out
    phone.chat("enable")
    phone.chat("reply", "I like small diffs")

    phone.chat("disable")
    phone.tick(after=3 * HOUR)
    assert not agent.sessions and "small diffs" in phone.chat("status").out

    phone.chat("reset")
    assert "small diffs" not in phone.chat("status").out and not (night.state / "chat/profile.md").exists()


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("interval every 4 hours", {"interval": "every 4h", "normal_interval": "every 4h"}),
        ("interval ４時間ごと", {"interval": "every 4h"}),
        ("interval 1.5h", {"interval": "every 90m"}),
        ("max-length 80 characters", {"max_chars_en": 80, "max_chars_zh": 80}),
        ("max_length_cjk 60", {"max_chars_en": 200, "max_chars_zh": 60}),
        ("focus more on me", {"self_percent": 85}),
        ("focus 0.5", {"self_percent": 50}),
        ("web on", {"web": True}),
        ("quiet-hours 11pm to 7", {"quiet_hours": "23:00-07:00"}),
        ("quiet-hours off", {"quiet_hours": ""}),
        ("links https://example.org/Me", {"links": ["https://example.org/Me"]}),
    ],
)
def test_settings_as_people_type_them(phone, typed, expected):
    phone.chat("set", *typed.split())

    assert expected.items() <= phone.state.items()


@pytest.mark.parametrize(
    "typed", ["interval 0h", "interval -4h", "interval 4", "intervall 4h", "focus 120%", "quiet-hours 25-3"]
)
def test_a_bad_setting_changes_nothing(phone, typed):
    assert "Give" in (said := phone.chat("set", *typed.split(), code=2)).err or "`interval`?" in said.err
    assert not phone.file.exists()


def test_now_skips_every_wait_and_counts_as_a_check_in(phone, agent, clock):
    phone.chat("enable")
    phone.chat("set", "quiet-hours", "09:00-10:00")
    phone.chat("reply", "hello")

    assert phone.chat("now").out == "Import or export first?\n"
    phone.tick(after=1.5 * HOUR)

    assert len(agent.sessions) == len(phone.messages) == 1


def test_a_reply_gets_one_follow_up_and_is_distilled(phone, agent):
    follow_up = asks("Even for CSV?", preferences=["Import comes first"], gaps=["who the users are"])
    agent.will(asks(), follow_up, asks("And more?", outdated=["Import comes first"]))
    phone.chat("enable")
    phone.tick()

    phone.chat("reply", "Import, by a long way")
    assert phone.state["successful_angles"] == ["import versus export"] and len(agent.sessions) == 1
    assert phone.state["current_active_cluster"] == "importer"
    phone.tick()
    assert "Import, by a long way" in agent.sessions[1].prompt and "same topic" in agent.sessions[1].prompt
    assert phone.state["learned_preferences"] == ["Import comes first"]
    assert phone.state["profile_gaps"] == ["who the users are"]

    phone.chat("reply", "On second thoughts, export")
    phone.tick()
    phone.tick(after=1.9 * HOUR)
    assert phone.messages == ["Import or export first?", "Even for CSV?"] and len(agent.sessions) == 3
    assert phone.state["learned_preferences"] == []


@pytest.mark.parametrize(
    "text", ["That was not very good", "これはあまり良くなかった", "Why would I care, eh"]
)
def test_a_complaint_drops_the_angle(phone, agent, text):
    agent.will(asks(), asks("Sorry, and why?", complaint="eh" in text))
    phone.chat("enable")
    phone.tick()

    phone.chat("reply", text)
    phone.tick()
    phone.tick(after=2 * HOUR)

    assert len(agent.sessions) == 3 and len(phone.messages) == 1
    assert phone.state["weak_angles"] == ["import versus export"] and not phone.state["successful_angles"]


@pytest.mark.parametrize(
    ("text", "minutes", "signal"),
    [
        ("Import, by a long way", 5, "strong"),
        ("Import. Why do you ask?", 60, "strong"),
        ("ok", 5, "unclear"),
        ("ok", 200, "weak"),
        ("The importer is not very good", 60, "unclear"),
        ("Stop asking about the importer", 5, "complaint"),
    ],
)
def test_speed_and_length_are_the_signal(text, minutes, signal):
    assert signal_of(text, timedelta(minutes=minutes)) == signal


def test_no_reply_is_dropped_in_silence_before_it_is_learned_from(phone, agent):
    for text in ["leave billing alone", *"abcdef"]:
        phone.chat("reply", text)

    phone.chat("now")

    assert "New replies, oldest first:\n- leave billing alone" in agent.sessions[0].prompt
    assert len(phone.state["recent_replies"]) == 5
    said = [phone.chat("reply", f"{n} {'x' * 990}").out for n in range(6)]
    assert ["forgotten" in each for each in said] == [False] * 5 + [True] and "0 xxx" in said[-1]


def test_a_reply_is_in_the_next_refill_and_plan(phone, agent, night):
    agent.always(returns({"stories": []}))

    phone.chat("reply", "leave billing alone")
    night.cli("refill", "--lens", "bugs")
    night.cli("plan", "Export to CSV")

    assert {s.role for s in agent.sessions if "leave billing alone" in s.prompt} == {"refill", "plan"}


def test_a_tick_reads_the_inbox_even_when_the_check_in_is_off(phone, agent, night):
    night.hook("inbox.sh", "true")
    phone.tick()
    night.hook("inbox.sh", """echo '{"id": 1, "text": "leave billing alone"}'""")

    phone.tick()
    phone.tick()

    assert [reply["text"] for reply in phone.state["recent_replies"]] == ["leave billing alone"]
    assert phone.messages[-1].startswith("Noted") and not agent.sessions


def test_the_session_is_told_of_the_project_and_the_user(phone, agent, night):
    night.write(story(1, "Mend it", state="blocked", handoff="No sample file"), story(2, "Export"))
    assert night.cli("goal", "add", "Ship by June").code == 0
    phone.chat("reply", "My blog is https://example.org/blog.")
    phone.chat("set", "name", "Kim")

    phone.chat("now")

    for part in (
        "No sample file",
        "S-02 [todo] Export",
        "Ship by June",
        "- https://example.org/blog\n",
        "Kim",
    ):
        assert part in agent.sessions[0].prompt


def test_test_mode_sends_ten_in_ten_minutes_and_ends(phone, agent, monkeypatch):
    monkeypatch.setattr(chat, "_start_ticking", lambda _: None)
    phone.chat("set", "interval", "4h")
    phone.chat("test", "on")
    assert phone.state["interval"] == "every 1m"

    phone.chat("tick", "--through-test")

    assert len(phone.messages) == 10
    expected = {"test_mode_enabled": False, "enabled": False, "interval": "every 4h", "weak_angles": []}
    assert expected.items() <= phone.state.items()


def test_test_mode_ticks_by_itself_until_it_is_turned_off(phone, night):
    started = night.start("chat", "test", "on")
    assert started.wait() == 0
    night.clock.starting_at(datetime.now(UTC).isoformat())
    try:
        eventually(lambda: phone.messages)
        ticker = psutil.Process(int(phone.state["job_id"].split()[1]))
    finally:
        assert "every 2h" in phone.chat("test", "off").out

    eventually(lambda: not ticker.is_running() or ticker.status() == psutil.STATUS_ZOMBIE)
    assert phone.messages == ["Import or export first?"]


def test_the_real_claude_reads_only_and_rewrites_a_long_message(phone, real_claude):
    api = real_claude(call("StructuredOutput", message="x" * 201), call("StructuredOutput", message="Why?"))

    assert phone.chat("now").out == "Why?\n"
    tools = set([request for request in api.log if request.tools][-1].tools)
    assert "Read" in tools and not tools & {"Bash", "Edit", "Write", "WebFetch", "WebSearch"}
