"""Limits, outages, lapsed logins and money: none of them is ever a story's fault."""

import os
import threading
from datetime import datetime, timedelta

import pytest

from tests.support.agent import fail, finish, hang, hit_limit, no_result, outage, rate_limit, signed_out
from tests.support.clock import eventually
from tests.support.night import story
from todo_loop.backlog.story import Field
from todo_loop.journal.events import Paused, Settled, Waited


def soon(clock, **span):
    return clock.now() + timedelta(**span)


def waited(night):
    return sum(wait.seconds for wait in night.events(Waited))


def flag(session, name):
    return session.argv[session.argv.index(name) + 1]


def test_a_limit_is_waited_out_and_the_same_conversation_goes_on(night, agent, clock):
    night.write(story(1, verify="test -f half"), story(2))
    agent.will(hit_limit(soon(clock, minutes=20), write={"half": ""}))

    assert night.run("--until", "+2h").code == 0

    assert agent.stories == ["S-01", "S-01", "S-02"]
    assert agent.sessions[1].resumed and agent.sessions[1].conversation == agent.sessions[0].conversation
    assert 1190 < waited(night) < 1205
    assert not any(settled.interrupted for settled in night.events(Settled))


def test_limits_can_repeat_without_costing_the_story_anything(night, agent, clock):
    night.write(story(1))
    agent.will(*(hit_limit(soon(clock, minutes=n), shell="true") for n in range(1, 7)))

    assert night.run("--all").code == 0
    assert night.states == {"S-01": "done"} and len(agent.sessions) == 7


@pytest.mark.parametrize(("flags", "hours"), [([], 1), (["--until", "+1h"], 2), (["--all"], 7)])
def test_a_limit_that_the_window_cannot_wait_for_ends_the_run_and_outlives_it(
    night, agent, clock, flags, hours
):
    night.write(story(1))
    reset = soon(clock, hours=hours)
    agent.will(hit_limit(reset))

    assert night.run(*flags).code == 75
    assert night.run().code == 75

    status = night.cli("status", "--json").json
    assert len(agent.sessions) == 1 and night.states == {"S-01": "doing"}
    assert (status["running"], status["phase"]) == (False, "idle")
    assert abs((datetime.fromisoformat(status["resume_at"]) - reset).total_seconds()) < 5
    assert night.run("--retry-now").code == 0


def test_a_limit_with_no_time_is_probed_at_growing_intervals(night, agent):
    night.write(story(1))
    agent.will(*[hit_limit()] * 4)

    night.run("--until", "+3h")

    assert [round(wait.seconds / 15) for wait in night.events(Waited)] == [1, 2, 4, 8]
    assert night.states == {"S-01": "done"}


def test_a_limit_on_one_model_lets_the_others_go_on(night, agent, clock):
    night.write(story(1, model="opus"), story(2, model="opus"), story(3, model="sonnet"))
    agent.will(hit_limit(soon(clock, days=3), "seven_day_opus"))

    assert night.run("--all").code == 75
    assert agent.stories == ["S-01", "S-03"]


def test_the_fallback_model_takes_over_from_a_limited_one(night, agent, clock):
    night.write(story(1, model="opus"))
    night.configure(fallback_model="sonnet")
    agent.will(hit_limit(soon(clock, days=3), "seven_day_opus"))

    assert night.run().code == 0
    assert [session.model for session in agent.sessions] == ["opus", "sonnet"]


def test_prose_about_limits_in_a_good_session_is_no_limit(night, agent):
    night.write(story(1))
    agent.will(finish(handoff="You've hit your 5-hour limit · resets 3pm (UTC)"))

    assert night.run().code == 0 and not night.events(Paused)


def test_an_outage_blocks_no_story(night, agent):
    night.write(story(1), story(2))
    agent.will(*[outage()] * 6)

    assert night.run("--all").code == 0
    assert set(night.states.values()) == {"done"}


def test_an_outage_is_given_up_on_after_half_an_hour_without_until(night, agent):
    night.write(story(1), story(2))
    agent.always(outage())

    assert night.run("--all").code == 75
    assert 20 * 60 < waited(night) <= 30 * 60
    assert night.states == {"S-01": "doing", "S-02": "todo"}


@pytest.mark.parametrize(
    "heading", ["## S-01 — A | build | opus | todo", "## S-1: Short", "## S-01 A|Build|x|TODO "]
)
def test_a_lapsed_login_stops_after_one_session_and_leaves_the_same_bytes(night, agent, heading):
    night.todo.write_bytes(f"\ufeff{heading}\r\n- scope: x\r\n\r\n## S-02 B\r\n".encode())
    before = night.todo.read_bytes()
    agent.always(signed_out())

    said = night.run("--until", "+8h")

    assert (said.code, len(agent.sessions)) == (69, 1)
    assert "/login" in said.err and night.todo.read_bytes() == before


def test_an_unknown_failure_before_any_output_is_retried_twice_then_stops_the_run(night, agent):
    night.write(story(1))
    before = night.todo.read_bytes()
    agent.always({"init": False, "stderr": "Segmentation fault", "exit": 1})

    said = night.run("--all")

    assert (said.code, len(agent.sessions)) == (69, 3)
    assert "Segmentation fault" in said.err and night.todo.read_bytes() == before


def test_a_lost_conversation_is_started_afresh_at_no_cost(night, agent):
    night.write(story(1))
    lost = {
        "is_error": True,
        "subtype": "error_during_execution",
        "errors": ["No conversation found with session ID"],
    }
    agent.will(no_result(), {"init": False, "result": lost, "exit": 1})

    night.run()

    assert [session.resumed for session in agent.sessions] == [False, True, False]
    assert sum(settled.interrupted for settled in night.events(Settled)) == 1


def test_a_session_that_hangs_is_cut_at_its_time_limit_and_resumed(night, agent):
    night.write(story(1))
    night.configure(limit_sec=1)
    agent.will(hang(shell="true"))

    assert night.run().code == 0
    assert "time limit" in agent.sessions[1].prompt


def test_the_end_time_cuts_a_session_and_charges_nothing(night, agent):
    night.write(story(1))
    agent.will(hang(shell="true"))

    assert night.run("--end", "+2s").code == 0
    assert night.states == {"S-01": "doing"} and night.record("S-01").attempt.interruptions == 0


def test_six_in_the_morning_given_at_night_means_tomorrow_across_a_clock_change(
    night, agent, clock, local_zone
):
    local_zone("America/New_York")
    clock.starting_at("2027-03-13T23:00")
    night.write(story(1))
    agent.will(hit_limit(soon(clock, hours=6, minutes=30)))

    said = night.run("--until", "06:00")

    assert "at 06:00 tomorrow" in said.out
    assert said.code == 75, "the night is six hours long, so this limit resets too late"


def test_waking_past_the_end_stops_at_once(night, agent, clock):
    night.write(story(1))
    agent.will(hit_limit(soon(clock, minutes=10)))
    clock.sleep = lambda _: clock.suspend(9 * 3600)

    night.run("--until", "+1h")

    assert len(agent.sessions) == 1


def test_paid_overage_pauses_the_run_and_is_never_probed(night, agent, clock):
    night.write(story(1), story(2))
    reset = int(soon(clock, hours=2).timestamp())
    agent.always(finish(events=[rate_limit(status="rejected", isUsingOverage=True, resetsAt=reset)]))

    said = night.run("--until", "+1h")

    assert (said.code, len(agent.sessions)) == (75, 1)
    assert "paid overage has begun" in said.out


def test_the_budget_ends_the_run_and_each_session_gets_only_what_is_left(night, agent):
    night.write(*map(story, range(1, 6)))
    agent.always(finish(cost=0.4))

    said = night.run("--all", "--budget", 1)

    assert [flag(session, "--max-budget-usd") for session in agent.sessions] == ["1", "0.6", "0.2"]
    assert said.code == 0 and "budget of $1.00 was spent" in said.out


def test_a_storys_cap_counts_a_resumed_conversations_running_total_once(night, agent):
    night.write(story(1, verify="false"), story(2))
    night.configure(story_budget=1, resplit_at=9, max_resume=9)
    agent.will(finish(cost=0.4), finish(cost=0.7), finish(cost=1.1))

    night.run("--all")

    assert [flag(session, "--max-budget-usd") for session in agent.sessions] == ["1", "0.6", "0.3", "1"]
    assert night.states == {"S-01": "blocked", "S-02": "done"}
    assert "story_budget" in night.story("S-01").value(Field.HANDOFF)


def test_api_billing_is_capped_for_any_24_hours_across_runs(night, agent, clock):
    os.environ["TODO_LOOP_BILLING"] = "api"
    night.write(story(1), story(2))
    agent.will(finish(cost=20))
    night.run()

    assert "budget" in night.run().out and len(agent.sessions) == 1
    clock.suspend(25 * 3600)
    night.run()
    assert len(agent.sessions) == 2


def test_the_reserve_leaves_part_of_the_week_unused(night, agent, clock):
    night.write(story(1), story(2), story(3))
    week = int(soon(clock, days=3).timestamp())
    for used in (0.7, 0.85):
        windows = {"seven_day": {"utilization": used, "resetsAt": week}}
        agent.will(finish(events=[rate_limit(status="allowed", unifiedWindows=windows)]))

    said = night.run("--all", "--reserve", 20)

    assert len(agent.sessions) == 2
    assert "unknown so far" in said.out and "85% of the weekly quota" in said.out


def test_a_monthly_spend_message_is_probed_not_taken_as_fatal(night, agent):
    night.write(story(1))
    agent.will(fail("You've hit your monthly spend limit", "rate_limit", 429))

    assert night.run("--until", "+1h").code == 0 and night.states == {"S-01": "done"}


def test_an_outage_that_follows_every_tool_call_is_still_given_up_on(night, agent):
    night.write(story(1))
    agent.always(outage(shell="true"))

    assert night.run().code == 75 and len(agent.sessions) < 15


def test_a_cloned_project_cannot_raise_the_api_budget(night, agent):
    os.environ["TODO_LOOP_BILLING"] = "api"
    night.write(story(1))
    night.configure(budget=5000)

    assert "The budget is $20.00" in night.run().out


def test_a_check_that_fails_after_the_machine_slept_is_run_again(night, agent, clock):
    night.write(
        story(1, verify="test -e slept || { touch asleep; until test -e slept; do sleep 0.02; done; false; }")
    )

    def sleep_through_the_check():
        eventually((night.root / "asleep").exists)
        clock.suspend(7200)
        (night.root / "slept").touch()

    threading.Thread(target=sleep_through_the_check).start()
    night.run()

    assert night.states == {"S-01": "done"} and len(agent.sessions) == 1
