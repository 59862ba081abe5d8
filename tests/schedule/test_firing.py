import json
import os
from contextlib import closing
from datetime import timedelta

import pytest

from tests.support.agent import finish, hit_limit, signed_out
from tests.support.night import story
from todo_loop.books.books import Books
from todo_loop.journal.events import RunEnded, RunStarted
from todo_loop.journal.store import Journal
from todo_loop.processes import lock
from todo_loop.schedule import records
from todo_loop.schedule.firing import fire
from todo_loop.schedule.job import Timing
from todo_loop.schedule.missed import missed

LABEL = "local.todo-loop.proj"


def hours_from_now(night, hours):
    return f"{night.clock.now() + timedelta(hours=hours):%H:%M}"


def fired(night, at, times="23:00", until="06:00"):
    """The flags of the run that a job starts, if it fires at this moment."""
    argv = fire(
        Books(night.project, night.clock.starting_at(at), print), LABEL, Timing.read(times, None), until
    )
    return argv and argv[argv.index("run") + 1 :]


def missed_at(night, at):
    return "".join(missed(night.project, night.clock.starting_at(at).now()))


def test_a_job_in_its_window_works_through_the_backlog(night, scheduled):
    ran = scheduled(hours_from_now(night, -1), "--until", hours_from_now(night, 1)).fire()

    assert ran.returncode == 0, ran.stderr
    assert night.states == {"S-01": "done", "S-02": "done"}
    night.clock.suspend(600)
    assert missed(night.project, night.clock.now()) == []


def test_a_job_that_fires_after_its_window_does_nothing_and_status_says_so(night, agent, scheduled):
    plist = scheduled(hours_from_now(night, -3), "--env", f"TODO_LOOP_UNTIL={hours_from_now(night, -1)}")

    ran = plist.fire()

    assert (ran.returncode, agent.sessions, night.events(RunStarted)) == (0, [], [])
    assert "did not happen: its job fired after the window had closed" in night.cli("status").text


@pytest.mark.parametrize(
    ("at", "times", "until", "closes"),
    [
        ("2030-03-09T22:59:58", "23:00", "06:00", "2030-03-10T10:00:00+00:00"),
        ("2030-03-10T05:59", "23:00", "06:00", "2030-03-10T10:00:00+00:00"),
        ("2030-03-10T06:00:01", "23:00", "06:00", None),
        ("2030-03-10T22:00", "23:00", "06:00", None),
        ("2030-06-01T14:00", "1,13", "+2h", "2030-06-01T19:00:00+00:00"),
        ("2030-06-01T12:00", "1,13", "+2h", None),
        ("2030-03-10T03:30:01", "2:30", "06:00", "2030-03-10T10:00:00+00:00"),
    ],
)
def test_the_window_counts_from_when_the_job_was_due(night, local_zone, at, times, until, closes):
    local_zone("America/New_York")

    assert fired(night, at, times, until) == (closes and ["--until", closes])


def test_a_heartbeat_works_one_story_for_a_quarter_of_an_hour(night, agent, scheduled):
    plist = scheduled("--every", "30m")

    plist.fire()

    assert plist["StartInterval"] == 1800
    assert agent.stories == ["S-01"]
    [started] = night.events(RunStarted)
    ends = [hours_from_now(night, minutes / 60) for minutes in (14, 15)]
    assert any(f"{end})" in started.window for end in ends), started.window


@pytest.mark.parametrize("why", ["nothing is ready", "a run is going", "a limit stands"])
def test_a_heartbeat_with_nothing_to_do_is_silent(night, agent, scheduled, why):
    plist = scheduled("--every", "30m", "--env", "TODO_LOOP_LENS=speed")
    if why == "nothing is ready":
        night.write(story(1, state="done"))
    if why == "a limit stands":
        agent.will(hit_limit(night.clock.now() + timedelta(hours=2)))
        night.run()
    night.hook("send.sh", "touch sent")
    before = len(agent.sessions)

    with lock.hold(night.root if why == "a run is going" else night.state):
        ran = plist.fire()

    assert (ran.returncode, ran.stdout, ran.stderr, len(agent.sessions)) == (0, "", "", before)
    assert not (night.root / "sent").exists()


def test_status_tells_apart_the_ways_in_which_a_run_did_not_happen(night, scheduled):
    night.clock.starting_at("2030-06-01T12:00")
    scheduled("23:00", "--until", "06:00")

    assert missed_at(night, "2030-06-01T23:02") == ""
    assert "has never fired" in missed_at(night, "2030-06-02T08:00")

    assert fired(night, "2030-06-02T23:00")
    assert "fired, but no run began" in missed_at(night, "2030-06-03T08:00")
    assert "off or asleep" in missed_at(night, "2030-06-04T08:00")

    with lock.hold(night.root):
        assert not fired(night, "2030-06-04T23:00")
    assert "another run was working" in missed_at(night, "2030-06-05T08:00")


def test_a_time_that_falls_within_the_jobs_own_run_is_not_missed(night, scheduled):
    night.clock.starting_at("2030-06-01T12:00")
    scheduled("23:00,1:00", "--until", "06:00")
    fired(night, "2030-06-01T23:00", "23:00,1:00")

    with closing(Journal(night.project, night.clock)) as journal:
        journal.append(RunStarted(1, "mark", "at 06:00", "subscription"))
        night.clock.suspend(7 * 3600)
        journal.append(RunEnded("the time was up", 0))

    assert missed_at(night, "2030-06-02T08:00") == ""
    assert "off or asleep" in missed_at(night, "2030-06-02T23:30")


def test_a_heartbeat_is_missed_only_after_two_beats(night, scheduled):
    night.clock.starting_at("2030-06-01T12:00")
    scheduled("--every", "30m")

    assert missed_at(night, "2030-06-01T13:00") == ""
    assert "did not happen" in missed_at(night, "2030-06-01T14:00")


def test_a_rehearsal_finds_that_the_shells_token_is_not_the_jobs(night, real_claude):
    api = real_claude(lambda request: pytest.fail("a rehearsal spends no quota"))
    night.write(story(1))
    names = ("ANTHROPIC_BASE_URL", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "PATH")
    variables = [word for name in names for word in ("--env", f"{name}={os.environ[name]}")]
    closed = [hours_from_now(night, -3), "--until", hours_from_now(night, -1), "--format", "launchd"]

    night.cli("schedule", *closed, *variables, "--env", "ANTHROPIC_API_KEY=made-up")
    without = night.cli("schedule", "--rehearse")
    given = night.cli(
        "schedule", *closed, *variables, "--env", "CLAUDE_CODE_OAUTH_TOKEN=made-up", "--rehearse"
    )

    assert (without.code, given.code) == (69, 0)
    assert "pick: S-01" in without.out
    assert "not signed in" in without.err
    assert "is signed in (oauth_token)" in given.out
    assert (api.log, night.states, missed(night.project, night.clock.now())) == ([], {"S-01": "todo"}, [])


def test_a_rehearsal_shows_why_the_command_fails(night, scheduled):
    scheduled("23:00")
    night.write(story(1, depends="S-09"))

    said = night.cli("schedule", "--rehearse")

    assert said.code == 2
    assert "S-09" in said.out


def test_the_chat_job_is_one_job_that_ticks_and_starts_no_story(night, agent, scheduled):
    night.hook("inbox.sh", "touch polled")
    scheduled("--chat", "--every", "10m")

    plist = scheduled("--chat")

    assert (plist.fire().returncode, plist["StartInterval"], agent.sessions) == (0, 300, [])
    assert (night.root / "polled").exists()
    assert [job.label for job in records.jobs(night.project)] == [f"{LABEL}.chat"]
    assert night.cli("schedule", "--chat", "--label", "second").code == 2


def test_a_heartbeat_tells_of_a_signed_out_agent_once_and_goes_on_after_a_sign_in(night, agent, tmp_path):
    def beat(*, signed_in):
        probe = tmp_path / "claude"
        probe.write_text(f"#!/bin/sh\necho '{json.dumps({'loggedIn': signed_in})}'\n")
        probe.chmod(0o755)
        os.environ["TODO_LOOP_CLAUDE"] = str(probe)
        started = fire(Books(night.project, night.clock, print), LABEL, Timing([], 30), None)
        os.environ["TODO_LOOP_CLAUDE"] = str(agent.program)
        return started and night.run().code

    night.write(story(1))
    agent.always(signed_out())

    assert [beat(signed_in=False) for _ in range(3)] == [69, None, None]
    assert [beat(signed_in=True) for _ in range(2)] == [69, None]
    night.clock.suspend(3 * 3600)
    agent.always(finish())
    assert beat(signed_in=True) == 0
