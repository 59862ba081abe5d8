"""What holds for every agent, shown with a stand-in that speaks as each of them does."""

import os
import stat
import tracemalloc
from datetime import UTC, datetime

import psutil
import pytest

from tests.agents.dialects import HANG, Claude, Codex
from todo_loop.agents import log
from todo_loop.agents.endings import (
    Answered,
    Outage,
    Refused,
    Stopped,
    Unfinished,
    Unrecognised,
    Unusable,
    UsageLimit,
)
from todo_loop.agents.session import agent_of
from todo_loop.agents.transcript import readable
from todo_loop.errors import Exit, UserError

DONE = {"state": "done"}
LIMIT = "You've hit your usage limit. Try again at 4:15 PM."


@pytest.fixture(params=[Claude(), Codex()], ids=["claude", "codex"])
def agent(request, bench):
    bench.model = request.param.model
    return request.param


@pytest.mark.parametrize(
    ("model", "name"),
    [("codex", "codex"), ("Codex:gpt-6", "codex"), ("opus", "claude"), ("codex-like", "claude")],
)
def test_the_model_chooses_the_agent(model, name):
    assert agent_of(model) == name


def test_an_answer_comes_with_what_the_session_did(agent, bench):
    bench.will(*agent.start(), *agent.run("make test"), *agent.edit("src/../a.py"), *agent.answer(DONE))

    outcome = bench.run()

    activity = outcome.activity
    assert (outcome.ending, outcome.exit_code) == (Answered(DONE), 0)
    assert (activity.conversation, activity.tool_calls, activity.cost) == ("talk-1", 2, None)
    assert (activity.recent_commands, activity.files) == (["make test"], {str(bench.root / "a.py")})
    assert bench.activities[-1] == activity
    assert (bench.replay().ending, bench.replay().activity) == (outcome.ending, activity)


ENDINGS = {
    "an answer and nothing else": (lambda a: a.answer(DONE), Answered),
    "an answer after retries": (lambda a: [*a.start(), *a.retry(), *a.answer(DONE)], Answered),
    "words in place of an answer": (lambda a: [*a.start(), *a.end("All done!")], Unfinished),
    "a limit in its prose": (lambda a: [*a.start(), *a.end(LIMIT)], Unfinished),
    "a limit in a tool's output": (lambda a: [*a.run("cat log", LIMIT), ["exit", 1]], Unfinished),
    "a limit in a torn event": (
        lambda a: [*a.say("x"), ["bytes", '{"a":"' + LIMIT, 1], ["kill"]],
        Unfinished,
    ),
    "a limit on stderr": (lambda a: [["stderr", LIMIT], ["exit", 1]], UsageLimit),
    "an outage": (lambda a: [*a.run("ls"), *a.fail("Error 503: Service Unavailable")], Outage),
    "a lapsed login": (lambda a: a.fail("Your token has expired. Please sign in again."), Unusable),
    "an unknown model": (lambda a: a.fail("The model `gtp` does not exist."), Refused),
    "a crash before the model spoke": (lambda a: [*a.start(), ["stderr", "oops"], ["exit", 3]], Unrecognised),
    "no output at all": (lambda a: [], Unrecognised),
}


@pytest.mark.parametrize("case", ENDINGS)
def test_ending(agent, bench, case):
    steps, ending = ENDINGS[case]
    bench.will(*steps(agent))
    assert type(bench.run().ending) is ending


def test_a_limit_says_when_it_resets_in_local_time(agent, bench, local_zone):
    local_zone("Asia/Tokyo")
    bench.clock.starting_at("2030-03-01T14:00")
    bench.will(*agent.start(), *agent.run("ls"), *agent.fail(LIMIT))
    assert bench.run().ending == UsageLimit(LIMIT, datetime(2030, 3, 1, 7, 15, tzinfo=UTC))


@pytest.mark.parametrize(
    ("steps", "passes", "ending"),
    [
        (lambda a: [["stderr", "marker"]], 121, Unrecognised("The agent had not started after 2m 00s.")),
        (lambda a: a.say("marker"), 901, Unfinished("it was silent for 15m 00s")),
        (lambda a: a.say("marker"), 3601, Unfinished("it reached its time limit of 1h 00m")),
        (lambda a: [*a.answer(DONE), {"type": "marker"}], 6, Answered(DONE)),
    ],
    ids=["start-up", "silence", "time", "after the result"],
)
def test_a_session_that_hangs_is_ended(agent, bench, steps, passes, ending):
    bench.will(*steps(agent), HANG)
    assert bench.run(bench.once_logged("marker", lambda: bench.clock.sleep(passes))).ending == ending
    assert not psutil.pid_exists(bench.seen["pid"])


def test_time_spent_retrying_the_service_is_an_outage(agent, bench):
    bench.will(*agent.run("ls"), *agent.retry(), {"type": "marker"}, HANG)
    assert type(bench.run(bench.once_logged("marker", lambda: bench.clock.sleep(3601))).ending) is Outage


@pytest.mark.parametrize(
    ("last", "ending"), [(lambda a: [["kill"]], Outage), (lambda a: a.answer(DONE), Answered)]
)
def test_a_sleeping_machine_is_not_held_against_the_session(agent, bench, last, ending):
    bench.will(*agent.say("Working."), *last(agent))
    assert type(bench.run(lambda: bench.clock.suspend(8 * 3600)).ending) is ending


def test_a_stopped_session_keeps_its_conversation_also_in_a_replay(agent, bench):
    bench.will(*agent.start(), *agent.run("make marker"), HANG)

    outcome = bench.run(bench.once_logged("marker", lambda: "Ctrl-C"))

    assert (outcome.ending, outcome.activity.conversation) == (Stopped("Ctrl-C"), "talk-1")
    assert (type(bench.replay().ending), bench.replay().activity) == (Stopped, outcome.activity)


def test_a_session_that_left_no_log_replays_as_stopped(agent, bench):
    bench.new_request()
    assert type(bench.replay().ending) is Stopped


def test_garbage_and_long_lines_do_not_hide_the_answer(agent, bench):
    odd = [
        [1],
        None,
        {"type": 7},
        {"type": "assistant", "message": 3},
        {"type": "item.completed", "item": []},
    ]
    noise = [["bytes", "\xff\0\x1b[2J\n", 3], ["bytes", "[", 100_000], ["bytes", "\n", 1]]
    bench.will(*odd, *noise, *agent.say("\ud800" + "x" * 2**20), *agent.answer(DONE))

    assert bench.run().ending == Answered(DONE)
    assert "= state: done" in readable(log.read_lines(bench.request.log))


def test_a_flood_fills_neither_memory_nor_disk_and_its_log_keeps_the_answer(agent, bench, monkeypatch):
    monkeypatch.setattr(log, "LARGEST_LOG", 2**20)
    bench.will(["bytes", "x" * 2**16 + "\n", 1500], *agent.answer(DONE))

    tracemalloc.start()
    ending = bench.run().ending
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()

    assert ending == bench.replay().ending == Answered(DONE)
    assert max(peak, bench.request.log.stat().st_size) < 4 * 2**20


@pytest.mark.parametrize("billing", ["subscription", "api"])
def test_a_session_is_told_who_it_is_and_gets_a_key_only_if_that_may_pay(agent, bench, billing):
    os.environ[agent.key] = os.environ["CODEX_API_KEY"] = "made-up"
    bench.settings["billing"] = billing
    bench.will(*agent.answer(DONE))

    bench.run(prompt="写真 $(x)")

    environment = bench.seen["environment"]
    assert (agent.key in environment) == ("CODEX_API_KEY" in environment) == (billing == "api")
    identity = [environment[f"TODO_LOOP_{name}"] for name in ("ROLE", "STORY", "SESSION")]
    assert (identity, bench.seen["prompt"]) == (["story", "S-01", bench.request.id], "写真 $(x)")


def test_a_missing_program_is_named_with_its_fix(agent, bench):
    with bench.launcher() as launcher, pytest.raises(UserError) as raised:
        assert not launcher.installed(agent.model)
        launcher.require(agent.model)
    assert (raised.value.code, "npm install" in raised.value.fix) == (Exit.AGENT_UNUSABLE, True)
    assert bench.run().ending == Unusable(raised.value.cause, raised.value.fix)


def test_a_program_that_cannot_be_run_is_unusable(agent, bench):
    bench.will()
    with open(os.environ["TODO_LOOP_CLAUDE"], "w") as program:  # noqa: PTH123
        program.write("#!/no/such/node\n")
    assert "could not be started" in bench.run().ending.cause


@pytest.mark.parametrize(
    ("model", "complaint"),
    [
        ("opus", "error: unknown option '--json-schema'"),
        ("codex", "error: unexpected argument '--json' found"),
    ],
)
def test_a_program_too_old_for_our_flags_gets_the_upgrade_command(bench, model, complaint):
    bench.will(["stderr", complaint], ["exit", 2])
    assert "@latest" in bench.run(model=model).ending.fix


@pytest.mark.parametrize("model", ["--dangerously-skip-permissions", "codex:--oss", "a\0b", ""])
def test_a_model_name_cannot_be_a_flag(bench, model):
    assert type(bench.run(model=model).ending) is Refused


def test_the_log_is_private_and_reads_as_text_without_secrets(agent, bench):
    secret = "sk-" + "a" * 30
    bench.will(
        *agent.start(), *agent.say("Looking."), *agent.run("env", f"KEY={secret}"), *agent.answer(DONE)
    )

    bench.run()

    session, *rest = readable(log.read_lines(bench.request.log))
    assert session.startswith("Session talk-1")
    assert rest == ["Looking.", "> Bash: env", "    KEY=[masked]", "= state: done", "Ended."]
    assert stat.S_IMODE(bench.request.log.stat().st_mode) == 0o600
