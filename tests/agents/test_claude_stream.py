"""What only Claude Code's events can say."""

import json
from datetime import UTC, datetime

import pytest

from tests.agents.dialects import HANG, Claude
from todo_loop.agents.claude_stream import ClaudeStream
from todo_loop.agents.endings import Answered, BudgetSpent, Outage, Refused, Unfinished, Unusable, UsageLimit
from todo_loop.agents.session import Quota
from todo_loop.settings import Settings

claude = Claude()
DONE = {"state": "done"}
RESET = datetime(2031, 5, 6, 7, 8, 9, tzinfo=UTC)
SPENT = {"status": "rejected", "rateLimitType": "five_hour", "resetsAt": RESET.timestamp()}


def followed(bench, *events, **changes):
    stream = ClaudeStream(bench.new_request(**changes), Settings(**bench.settings), bench.clock)
    for event in events:
        if isinstance(event, dict):
            stream.read(json.dumps(event).encode())
    return stream


def notice(kind):
    return {"type": "assistant", "error": kind, "message": {"model": "<synthetic>"}}


@pytest.mark.parametrize(
    ("events", "ending"),
    [
        ([*claude.quota(status="rejected"), *claude.fail("Slow down.", api_error_status=429)], Outage),
        (claude.fail("Später.", api_error="usage_limit_reached"), UsageLimit),
        ([notice("server_error"), *claude.fail("Upstream: usage limit reached")], UsageLimit),
        ([notice("authentication_failed"), *claude.fail("Nein.")], Unusable),
        ([notice("billing_error"), *claude.fail("Nein.")], Unusable),
        ([notice("model_not_found"), *claude.fail("Nein.")], Refused),
        (claude.fail("Nein.", stop_reason="refusal"), Refused),
        (claude.fail("Nein.", terminal_reason="prompt_too_long"), Refused),
        (claude.fail("", subtype="error_max_budget_usd"), BudgetSpent),
        (claude.fail("", subtype="error_max_structured_output_retries"), Unfinished),
        ([*claude.quota(**SPENT), *claude.run("ls"), *claude.fail("Something broke.")], Unfinished),
        ([*claude.say("Hm."), *claude.answer(DONE, origin={"kind": "task-notification"})], Unfinished),
    ],
)
def test_events_decide_how_a_failure_is_read(bench, events, ending):
    assert type(followed(bench, *events).ending(1, None)) is ending


def test_an_event_gives_the_exact_reset_and_the_limited_model(bench):
    refusal = claude.quota(**SPENT | {"rateLimitType": "seven_day_opus"})
    ending = followed(bench, *refusal, *claude.fail("Resets 7am")).ending(1, None)
    assert ending == UsageLimit("Resets 7am", RESET, exact=True, model="opus")


def test_quota_is_read_from_a_session_that_is_going_well(bench):
    windows = {"seven_day": {"utilization": 0.8, "resetsAt": RESET.timestamp()}}
    stream = followed(bench, *claude.quota(status="allowed_warning", unifiedWindows=windows))
    assert (stream.activity.quota, stream.must_stop()) == ({"seven_day": Quota(0.8, RESET)}, None)


@pytest.mark.parametrize(
    ("events", "ending"),
    [
        (claude.start(apiKeySource="apiKeyHelper"), Unusable),
        ([*claude.start(), *claude.retry(401)], Unusable),
        (claude.quota(**SPENT, isUsingOverage=True), UsageLimit),
    ],
    ids=["a key that may not pay", "a key that is refused", "paid overage"],
)
def test_a_session_that_would_cost_money_or_lead_nowhere_is_ended_at_once(bench, events, ending):
    bench.will(*events, HANG)
    assert type(bench.run().ending) is ending


def test_the_settings_can_allow_a_key_and_overage(bench):
    bench.settings = {"billing": "api", "overage": True}
    events = [*claude.start(apiKeySource="ANTHROPIC_API_KEY"), *claude.quota(**SPENT, isUsingOverage=True)]
    assert followed(bench, *events).must_stop() is None


def test_an_answer_that_overage_has_paid_for_is_kept(bench):
    handing_in = claude.reply({"type": "tool_use", "name": "StructuredOutput"})
    stream = followed(bench, *handing_in, *claude.quota(**SPENT, isUsingOverage=True))
    assert stream.must_stop() is None
    stream.read(json.dumps(claude.answer(DONE)[0]).encode())
    assert (stream.ending(0, None), stream.activity.overage.resets_at) == (Answered(DONE), RESET)


def test_a_running_total_is_charged_only_for_what_this_process_added(bench):
    stream = followed(bench, *claude.answer(DONE, total_cost_usd=1.5), resume="talk-1", spent=1.0)
    assert (stream.activity.cost, stream.activity.cost_estimated) == (0.5, False)


def test_a_session_that_is_killed_is_still_charged_an_estimate(bench):
    block = claude.reply({"type": "text"}, id="m1", model="claude-sonnet-5", usage={"input_tokens": 10**6})
    activity = followed(bench, *block, *block).activity
    assert (activity.cost, activity.cost_estimated, activity.input_tokens) == (3.0, True, 10**6)
