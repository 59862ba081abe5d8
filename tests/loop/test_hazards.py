"""Ways in which a night is known to go wrong, each tried through a whole run."""

from datetime import timedelta

from tests.support.agent import answer, fail, finish, hang, hit_limit, no_result, rate_limit, returns
from tests.support.clock import eventually
from tests.support.night import story
from todo_loop.journal.events import Paused, Settled, Waited


def interruptions(night):
    return sum(settled.interrupted for settled in night.events(Settled))


def test_an_agent_that_only_asks_and_exits_with_zero_ticks_nothing(night, agent):
    night.write(story(1, verify="true"))
    night.configure(max_resume=2)
    agent.always(no_result())

    assert night.run("--all").code == 1

    assert night.states == {"S-01": "blocked"} and len(agent.sessions) == 2


def test_an_error_after_the_result_does_not_throw_finished_work_away(night, agent):
    night.write(story(1, verify="test -f made"))
    agent.will(finish(write={"made": "x\n"}) | {"exit": 1, "stderr": "API Error: 500 Internal server error"})

    assert night.run().code == 0

    assert night.states == {"S-01": "done"} and len(agent.sessions) == 1


def test_a_job_left_in_the_background_is_not_taken_for_finished_work(night, agent):
    night.write(story(1, verify="test -f built"))
    agent.will(no_result(shell="(sleep 600; touch built) &"), finish(write={"built": "x\n"}))

    night.run()

    first, second = agent.sessions
    assert first.env["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"] == "1" and second.resumed
    assert night.states == {"S-01": "done"} and interruptions(night) == 1


def test_a_file_that_speaks_of_a_limit_does_not_turn_a_crash_into_one(night, agent):
    read = {"type": "tool_result", "tool_use_id": "call", "content": "You've hit your limit · resets 3pm"}
    night.write(story(1))
    agent.will({"shell": "true", "events": [{"type": "user", "message": {"content": [read]}}], "exit": 1})

    assert night.run().code == 0

    assert not night.events(Paused) and interruptions(night) == 1


def test_overage_that_is_merely_switched_off_is_no_limit(night, agent, clock):
    resets = int(clock.now().timestamp()) + 3600
    healthy = rate_limit(
        status="allowed", overageStatus="rejected", rateLimitType="five_hour", resetsAt=resets
    )
    night.write(story(1))
    agent.will({"shell": "true", "events": [healthy], "exit": 1}, finish(events=[healthy]))

    assert night.run().code == 0

    assert night.states == {"S-01": "done"} and not night.events(Paused)


def test_a_reset_that_has_just_passed_is_not_waited_for_until_tomorrow(night, agent, clock, local_zone):
    local_zone("America/New_York")
    clock.starting_at("2031-03-04T15:03:00+09:00")
    night.write(story(1))
    agent.will(fail("You've hit your limit · resets 3pm (Asia/Tokyo)", "rate_limit", 429))

    assert night.run("--all").code == 0

    assert night.states == {"S-01": "done"}
    assert sum(wait.seconds for wait in night.events(Waited)) < 120


def test_a_refused_command_is_listed_and_halts_nothing(night, agent):
    refused = {
        "type": "system",
        "subtype": "permission_denied",
        "tool_use_id": "call",
        "tool_name": "Bash",
        "tool_input": {"command": "gh pr list | head"},
    }
    night.write(story(1), story(2))
    agent.will(answer("needs-user", handoff="May I use gh?", events=[refused]))

    assert night.run("--all").code == 0

    assert night.states == {"S-01": "needs-user", "S-02": "done"}
    assert "gh pr list | head" in night.cli("show", "S-01").out


def test_a_file_without_stories_costs_no_session(night, agent):
    night.write("Some thoughts, and no story yet.\n\n```\n" + story(1) + "```\n")

    night.run("--until", "+8h")

    assert not agent.sessions and not night.events(Waited)


def test_an_agent_that_hangs_at_its_start_blames_no_story(night, agent):
    night.write(story(1))
    night.configure(startup_sec=0.1)
    before = night.todo.read_bytes()
    agent.always(hang() | {"init": False})

    assert night.run("--all").code == 69

    assert night.todo.read_bytes() == before and not interruptions(night)


def test_an_approved_effect_waits_for_the_effect_that_it_depends_on(night, agent):
    night.write(
        story(1, state="awaiting-approval", effects="git push origin main", evidence="Ready."),
        story(2, state="approved", effects="gh release create v1", depends="S-01"),
    )

    night.run("--all")

    assert not agent.sessions and night.states["S-02"] == "approved"


def test_an_approval_shows_every_line_of_a_diff_that_looks_like_the_backlog(night, agent):
    lines = [
        "Apply this:",
        "---",
        "- name: deploy",
        "## S-09 Heading",
        "- handoff: x",
        "git push origin main",
    ]
    night.write(story(1))
    agent.will(answer("awaiting-approval", effects="\n".join(lines)))
    night.run()

    shown = night.cli("approve", "S-01").out

    assert all(line in shown for line in lines) and night.states == {"S-01": "approved"}


def test_a_limit_that_cuts_an_approved_session_does_not_repeat_the_effect(night, agent, clock):
    night.write(story(1, state="approved", effects="./send.sh"))
    agent.will(hit_limit(clock.now() + timedelta(minutes=1), shell="echo sent >> ../sent"))

    night.run("--all")

    assert night.states == {"S-01": "needs-user"} and len(agent.sessions) == 1


def test_a_story_too_long_for_a_command_line_reaches_any_model_whole(night, agent):
    scope = "\ufffd" + "word " * 40_000 + "END"
    night.write(story(1, model="some-new-model", scope=scope))

    night.run()

    (session,) = agent.sessions
    assert scope in session.prompt and session.model == "some-new-model"


def test_a_run_killed_during_a_refill_leaves_no_unchecked_backlog(night, agent):
    night.write(story(1, state="blocked"))
    (night.root / "TODO-lens.md").write_text("Find bugs.\n")
    before = night.todo.read_text()
    agent.will(hang(shell=": > TODO.md; touch ../reached"), returns({"stories": []}), on="refill")
    run = night.start("run")
    eventually((night.root.parent / "reached").exists)
    run.kill()
    run.wait()

    night.run()

    assert night.todo.read_text().startswith(before) and night.states == {"S-01": "blocked"}
