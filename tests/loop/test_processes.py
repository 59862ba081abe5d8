"""A run as a process: stopped, detached, watched and killed."""

import os
import resource
import signal

import psutil
import pytest

from tests.loop.test_trust import PUSH, edit, held_until, reached
from tests.support.agent import answer, finish, hang, hit_limit
from tests.support.clock import eventually
from tests.support.night import story
from todo_loop.processes.lock import is_held


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def kill(run, agent):
    run.kill()
    run.wait()
    eventually(lambda: is_gone(agent.sessions[-1].pid))


@pytest.mark.parametrize(("how", "code"), [("stop", 0), (signal.SIGINT, 130), (signal.SIGHUP, 0)])
def test_a_stopped_story_stays_doing_and_is_resumed_at_no_cost(night, agent, how, code):
    night.write(story(1))
    agent.will(hang(shell="touch ../reached"))
    run = night.start("run", preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    reached(night)

    night.cli("stop") if how == "stop" else run.send_signal(how)

    assert run.wait() == code and is_gone(agent.sessions[0].pid)
    assert night.states == {"S-01": "doing"} and night.record("S-01").attempt.interruptions == 0
    night.run()
    assert agent.sessions[1].resumed


def test_stop_after_current_lets_the_story_finish(night, agent):
    night.write(story(1), story(2))
    agent.will(finish(shell=held_until("go")))
    run = night.start("run", "--all")
    reached(night)

    night.cli("stop", "--after-current")
    eventually(lambda: night.cli("status", "--json").json["stopping"])
    (night.root.parent / "go").touch()

    assert run.wait() == 0 and night.states == {"S-01": "done", "S-02": "todo"}


def test_a_detached_run_is_going_when_the_command_returns_and_can_be_watched(night, agent):
    night.write(story(1, "Slow"))
    agent.will(finish(shell=held_until("go"), handoff="All well."))

    try:
        out, _ = night.start("run", "--detach", "--until", "+1h").communicate()
        status = night.cli("status", "--json").json
        assert status["running"] and os.getsid(status["pid"]) == status["pid"]
        assert all(text in out for text in (f"pid {status['pid']}", "S-01 Slow", "Ends:", "todo-loop stop"))
        eventually(lambda: "Bash: touch" in night.cli("status").out)
        logs, watch = night.start("logs", "-f"), night.start("watch")
        assert "S-01" in logs.stdout.readline() and "S-01 working" in watch.stdout.readline()
    finally:
        (night.root.parent / "go").touch()
        eventually(lambda: not is_held(night.root))

    assert "handoff: All well." in logs.stdout.read() and "1 done" in watch.stdout.read()


def test_a_detached_run_that_cannot_start_says_so(night):
    night.write(story(1))

    said = night.run("--detach")

    assert said.code == 69 and "TODO_LOOP_CLAUDE" in said.err


def test_status_shows_a_limit_wait(night, agent, clock):
    from datetime import timedelta

    night.write(story(1))
    agent.will(hit_limit(clock.now() + timedelta(minutes=30)))
    run = night.start("run", "--all")

    status = eventually(lambda: (s := night.cli("status", "--json").json)["phase"] == "waiting" and s)

    assert status["pid"] == run.pid and status["resume_at"].endswith("+00:00")
    assert night.cli("stop").out == "The run has stopped.\n" and run.wait() == 0


def test_a_killed_runs_work_is_kept_resumed_and_still_in_its_diff(night, agent):
    night.write(story(1))
    agent.will(hang(write={"half": "x\n"}, shell="nohup sleep 600 & echo $! > ../child; touch ../reached"))
    run = night.start("run")
    reached(night)
    eventually(lambda: "Bash" in night.cli("logs").out)
    kill(run, agent)
    eventually(lambda: is_gone(int((night.root.parent / "child").read_text())))
    assert "it was killed" in night.cli("status").out

    assert night.run().code == 0

    assert agent.sessions[1].resumed and night.states == {"S-01": "done"}
    assert [file["path"] for file in night.cli("diff", "S-01", "--json").json["files"]] == [
        "S-01.txt",
        "half",
    ]


def test_a_result_that_arrived_before_the_kill_is_checked_without_another_session(night, agent):
    night.write(story(1, verify=held_until("go")))
    run = night.start("run")
    reached(night)
    kill(run, agent)
    (night.root.parent / "go").touch()

    night.run()

    assert night.states == {"S-01": "done"} and len(agent.sessions) == 1


def test_what_a_session_forged_before_a_crash_is_still_put_back(night, agent):
    night.write(story(1, state="awaiting-approval", effects="git push"), story(2), story(3))
    agent.will(
        hang(shell=f"{edit('awaiting-approval', 'approved')}; {edit('.*S-03.*', '')}; touch ../reached")
    )
    run = night.start("run")
    reached(night)
    kill(run, agent)

    night.run("--all")

    assert night.states == {"S-01": "awaiting-approval", "S-02": "done", "S-03": "done"}


def test_an_approved_session_that_a_crash_cut_off_asks_the_user(night, agent):
    night.write(story(1))
    agent.will(answer("awaiting-approval", **PUSH), hang(shell="touch ../reached"))
    night.run()
    night.cli("approve", "S-01")
    run = night.start("run")
    reached(night)
    kill(run, agent)

    night.run("--all")

    assert night.states == {"S-01": "needs-user"} and len(agent.sessions) == 2


def test_a_damaged_journal_is_set_aside_and_the_run_goes_on(night, agent):
    night.write(story(1), story(2))
    night.run()
    night.project.journal_file.write_bytes(b"not a database" * 999)

    assert night.run().code == 0
    assert agent.stories == ["S-01", "S-02"] and any(night.project.backups.glob("*journal.db"))


@pytest.mark.parametrize("kilobytes", [0, 40, 90, 130, 170, 220])
def test_a_disk_that_fills_up_at_any_point_loses_nothing(night, agent, kilobytes):
    night.write(story(1, verify="true"), story(2, verify="true"))
    size = kilobytes * 1024
    run = night.start(
        "run", "--all", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))
    )
    out, _ = run.communicate()

    assert "Traceback" not in out and run.returncode != 0
    assert night.run("--all").code == 0 and set(night.states.values()) == {"done"}
    assert agent.stories == ["S-01", "S-02"]


def killed_a_minute_ago(night, agent):
    agent.will(hang(shell="touch ../reached"))
    run = night.start("run")
    reached(night)
    kill(run, agent)
    then = night.project.live_file.stat().st_mtime - 60
    os.utime(night.project.live_file, (then, then))


def test_a_file_written_after_the_crash_is_the_users(night, agent):
    night.write(story(1, verify="true"))
    killed_a_minute_ago(night, agent)
    (night.root / "mine.txt").write_text("private\n")

    night.run()

    assert "mine.txt" not in night.cli("diff", "S-01").out


def test_a_story_that_went_missing_long_after_the_crash_is_kept_but_not_run(night, agent):
    night.write(story(1), story(2))
    killed_a_minute_ago(night, agent)
    night.write(story(1, state="doing"))

    night.run("--all")

    assert night.states == {"S-01": "done", "S-02": "needs-user"}


def test_a_verify_that_is_mended_after_a_stop_is_the_one_that_runs(night, agent):
    night.write(story(1, verify="touch ../reached; sleep 600"))
    run = night.start("run")
    reached(night)
    night.cli("stop")
    run.wait()
    night.cli("set", "S-01", "--verify", "true")

    night.run()

    assert night.states == {"S-01": "done"} and len(agent.sessions) == 1


def test_what_a_killed_refill_cost_counts_against_the_day(night, agent):
    os.environ["TODO_LOOP_BILLING"] = "api"
    night.write(story(1))
    message = {"id": "m", "model": "claude-opus-4-5", "usage": {"input_tokens": 5_000_000}, "content": []}
    agent.will(hang(events=[{"type": "assistant", "message": message}, "the end"]))
    run = night.start("refill", "--lens", "bugs")
    eventually(lambda: "the end" in night.cli("logs").out)
    kill(run, agent)

    assert "budget of $20.00 was spent" in night.run().out and agent.stories == []
