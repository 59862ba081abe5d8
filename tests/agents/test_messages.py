from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from todo_loop.agents.endings import Outage, Refused, Unusable, UsageLimit
from todo_loop.agents.messages import read_failure, read_limit

# A Wednesday.
NOW = datetime(2030, 10, 23, 14, 10, tzinfo=UTC)


def read(text, **more):
    return read_failure(text, NOW, sign_in="Sign in.", **more)


KINDS = {
    UsageLimit: [
        "You’ve reached your weekly usage limit.",
        "SESSION LIMIT REACHED",
        "You have exceeded your team's monthly spending cap",
        "\x1b[31m5‑hour limit reached\x1b[0m",
        "You are out of usage for now",
        "Quota used up, resets at 9pm",
        'API Error: 429 {"error":{"type":"usage_limit_reached"}}',
    ],
    Outage: [
        "API Error: 502 Bad Gateway",
        "This request would exceed your rate limit. Try again in 20s.",
        "Requests are being throttled (this is not your usage limit)",
        "getaddrinfo EAI_AGAIN api.example.invalid",
        "Request timed out.",
        "error sending request for url (https://example.invalid/v1/responses)",
    ],
    Unusable: [
        "You have been logged out",
        "API Error: 401 authentication_error",
        "Insufficient credits",
        "This account has been suspended",
        "To use Codex with your ChatGPT plan, upgrade to Plus.",
    ],
    Refused: [
        "Input is too long for this model",
        "The 'gtp' model is not supported when using a ChatGPT account",
        "Codex ran out of room in the model's context window.",
    ],
    type(None): ["", "TypeError at cli.js:429:500", "RangeError: the call stack limit was exceeded"],
}


@pytest.mark.parametrize(("text", "kind"), [(text, kind) for kind, texts in KINDS.items() for text in texts])
def test_kind_of_message(text, kind):
    assert type(read(text)) is kind


def test_the_user_can_name_more_limits():
    assert type(read("Kontingent erschöpft", limit_patterns=["kontingent"])) is UsageLimit


@pytest.mark.parametrize(
    ("words", "moment"),
    [
        ("resets 6pm", "2030-10-23T18:00+02:00"),
        ("resets 3 a.m.", "2030-10-24T03:00+02:00"),
        ("will reset at 23:30 (Asia/Saigon)", "2030-10-23T23:30+07:00"),
        ("resets 11am (US/Eastern)", "2030-10-23T11:00-04:00"),
        ("resets 9am (America/Argentina/Buenos_Aires)", "2030-10-24T09:00-03:00"),
        ("resets at 5 PM PDT", "2030-10-23T17:00-07:00"),
        ("resets 10pm (UTC+5:30)", "2030-10-23T22:00+05:30"),
        ("resets 10pm (Etc/GMT+3)", "2030-10-23T22:00-03:00"),
        ("resets tomorrow at noon", "2030-10-24T12:00+02:00"),
        ("resets on Friday at 8:15am", "2030-10-25T08:15+02:00"),
        ("resets Wed 9am", "2030-10-30T09:00+01:00"),
        ("resets Sun, 27 October, 9am", "2030-10-27T09:00+01:00"),
        ("resets Jan 2 at 1am", "2031-01-02T01:00+01:00"),
        ("try again at Nov 3rd, 2030 12:05 AM.", "2030-11-03T00:05+01:00"),
        ("until 2030-10-24T01:02:03Z", "2030-10-24T01:02:03Z"),
        ("try again in 1 day, 2 hours and 5 minutes", "2030-10-24T16:15Z"),
        ("resets in 2h 5m", "2030-10-23T16:15Z"),
        ("try again in less than a minute", "2030-10-23T14:11Z"),
        ("|1919000000", "2030-10-23T15:33:20Z"),
        # It has just passed, which must not mean a day's wait.
        ("resets 4pm", "2030-10-23T16:00+02:00"),
        ("resets soon", None),
        ("resets 25pm", None),
        ("resets Feb 30, 1am", None),
        ("resets 6pm (Mars/Olympus)", None),
    ],
)
def test_reset(words, moment, local_zone):
    local_zone("Europe/Berlin")
    assert read(f"Usage limit reached · {words}").resets_at == (moment and datetime.fromisoformat(moment))


@pytest.mark.parametrize(
    ("text", "model"),
    [
        ("Opus weekly limit reached", "opus"),
        ("You've hit your Sonnet 5.5 limit", "sonnet"),
        ("You've hit your usage limit for GPT-6-Mini. Switch model.", "gpt-6-mini"),
        ("You've hit your weekly limit. Opus uses it up faster.", None),
    ],
)
def test_limited_model(text, model):
    assert read(text).model == model


WORDS = "resets at in Mon Feb 29 31st 0 99 9999 12:30 pm (UTC) +99 (a/b) 999999999 weeks , / - | tomorrow"


@given(st.lists(st.sampled_from(WORDS.split()), max_size=8))
def test_no_wording_of_a_reset_raises(words):
    moment = read_limit("resets " + " ".join(words), NOW).resets_at
    assert moment is None or moment.tzinfo
