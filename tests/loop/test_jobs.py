"""Several stories at once, each in a worktree."""

import os
import sys
from datetime import timedelta

import pytest

from tests.loop.test_processes import is_gone
from tests.support.agent import answer, finish, hang, hit_limit, rate_limit
from tests.support.clock import eventually
from tests.support.git import git
from tests.support.night import story
from tests.workspace.checkout import die, killed

LINES = "".join(f"line {n}\n" for n in range(12))


def until_there_is(path):
    return f"while [ ! -e '{path}' ]; do sleep 0.02; done"


def together(tmp_path, *names):
    """A command that returns only once the sessions of all these stories are running."""
    return f'touch "{tmp_path}/$TODO_LOOP_STORY"; ' + "; ".join(
        until_there_is(tmp_path / name) for name in names
    )


def test_jobs_run_at_once_from_the_users_tree_and_leave_no_trace_in_git(night, agent, tmp_path):
    night.write(
        story(1), story(2), story(3, depends="S-01, S-02", verify="cat S-01.txt S-02.txt unsaved .env ready")
    )
    (night.root / "unsaved").write_text("mine\n")
    (night.root / ".env").write_text("A=1\n")
    (night.root / ".gitignore").write_text(".env\n")
    night.configure(worktree_copy=[".env"], worktree_setup="touch ready")
    agent.always(finish(write={"{story}.txt": ""}, shell=together(tmp_path, "S-01", "S-02")))
    refs = git(night.root, "for-each-ref"), git(night.root, "worktree", "list")

    assert night.run("--all", "--jobs", 2).code == 0

    assert set(night.states.values()) == {"done"} and not (night.root / "ready").exists()
    assert refs == (git(night.root, "for-each-ref"), git(night.root, "worktree", "list"))
    assert not any(os.path.exists(session.cwd) for session in agent.sessions)  # noqa: PTH110
    assert night.cli("undo", "S-02").code == 0
    assert sorted(path.name for path in night.root.glob("S-*")) == ["S-01.txt", "S-03.txt"]


def test_a_story_starts_when_its_dependency_lands_not_when_the_wave_ends(night, agent):
    night.write(story(1), story(2), story(3, depends="S-02"))
    agent.will(finish(shell=until_there_is(night.root / "S-03.txt")), on="S-01")

    assert night.run("--all", "--jobs", 2).code == 0 and set(night.states.values()) == {"done"}


def test_the_longest_chain_goes_first(night, agent):
    night.write(
        story(1),
        story(2),
        story(3),
        story(4, depends="S-03"),
        story(5, estimate="3h"),
        story(6, estimate="5m"),
    )

    night.run("--count", 2, "--jobs", 2)

    assert sorted(agent.stories) == ["S-03", "S-05"]


def test_two_stories_that_edit_one_line_are_merged_by_the_second_session(night, agent, tmp_path):
    (night.root / "a").write_text("start\n")
    night.write(story(1), story(2))
    both = together(tmp_path, "S-01", "S-02")
    agent.will(finish(write={"a": "one\n", "landed": ""}, shell=both), on="S-01")
    agent.will(
        finish(write={"a": "two\n"}, shell=f"{both}; {until_there_is(night.root / 'landed')}"),
        finish(shell=f"cp {night.root}/a {tmp_path}/users; cp a {tmp_path}/marked; echo one two > a"),
        on="S-02",
    )

    night.run("--all", "--jobs", 2)

    assert (night.root / "a").read_text() == "one two\n" and agent.sessions[-1].resumed
    assert (tmp_path / "users").read_text() == "one\n" and "<<<<<<<" in (tmp_path / "marked").read_text()


def test_two_stories_that_pass_apart_and_fail_together_never_both_land(night, agent, tmp_path):
    night.write(story(1), story(2))
    night.configure(check="test ! -f S-01.txt || test ! -f S-02.txt", max_resume=2)
    agent.always(finish(write={"{story}.txt": "x\n"}, shell=together(tmp_path, "S-01", "S-02")))

    night.run("--all", "--jobs", 2)

    assert sorted(night.states.values()) == ["blocked", "done"] and len(list(night.root.glob("S-*"))) == 1
    blocked = next(name for name, state in night.states.items() if state == "blocked")
    assert f"{blocked}.txt" in night.cli("diff", blocked).out

    night.cli("set", blocked, "--state", "todo")
    assert "fails before" not in night.run("--jobs", 2).out and night.states[blocked] != "done"
    assert agent.sessions[2].resumed and agent.sessions[2].cwd in agent.sessions[2].prompt


def test_the_users_edit_to_the_same_file_meanwhile_is_merged(night, agent):
    (night.root / "a").write_text(LINES)
    night.write(story(1, verify="grep mine a"))
    agent.will(finish(write={"a": "theirs\n" + LINES}, shell=f"echo mine >> {night.root}/a"))

    night.run("--jobs", 2)

    assert (night.root / "a").read_text() == f"theirs\n{LINES}mine\n" and len(agent.sessions) == 1


def test_work_that_waits_for_the_user_is_kept_and_restored_even_for_one_job(night, agent):
    night.write(story(1, verify="test -f half"))
    agent.will(answer("needs-user", handoff="Which?", write={"half": "x\n"}))

    night.run("--jobs", 2)
    assert not (night.root / "half").exists() and "half" in night.cli("diff", "S-01").out

    night.cli("answer", "S-01", "That one.")
    night.run()
    assert night.states == {"S-01": "done"} and (night.root / "half").exists()


def test_one_limit_pauses_every_job_and_one_probe_resumes_them(night, agent, clock, tmp_path):
    night.write(story(1), story(2), story(3))
    first = hit_limit(clock.now() + timedelta(minutes=1), shell=together(tmp_path, "S-01", "S-02", "S-03"))
    agent.will(first, first, first, hit_limit(clock.now() + timedelta(minutes=2)))

    night.run("--all", "--jobs", 3)

    assert len(agent.sessions) == 7 and set(night.states.values()) == {"done"}
    assert agent.stories[3:5] == ["S-01", "S-01"]


def test_jobs_are_never_promised_more_than_the_budget(night, agent, tmp_path):
    night.write(story(1), story(2), story(3))
    agent.always(finish(cost=0.5, shell=together(tmp_path, "S-01", "S-02")))

    night.run("--all", "--jobs", 2, "--budget", 1)

    assert [s.argv[s.argv.index("--max-budget-usd") + 1] for s in agent.sessions] == ["0.5", "0.5"]


def test_an_approved_effect_runs_in_the_users_own_repository(night, agent):
    night.write(story(1, state="approved", effects="git tag v1"))
    agent.will(finish(shell="git tag v1"))

    night.run("--jobs", 2)

    assert git(night.root, "tag") == "v1"


def test_a_kill_loses_no_jobs_work(night, agent, tmp_path):
    night.write(story(1, verify="test -f S-01.half"), story(2, verify="test -f S-02.half"))
    agent.will(*[hang(write={"{story}.half": ""}, shell=together(tmp_path, "S-01", "S-02"))] * 2)
    run = night.start("run", "--all", "--jobs", 2)
    eventually(lambda: (tmp_path / "S-01").exists() and (tmp_path / "S-02").exists())
    eventually(lambda: len(night.cli("status", "--json").json["tasks"]) == 2)
    run.kill()
    run.wait()
    eventually(lambda: all(is_gone(session.pid) for session in agent.sessions))

    assert night.run("--all", "--jobs", 2).code == 0
    assert len(list(night.root.glob("*.half"))) == 2


def test_a_kill_in_the_middle_of_a_landing_is_finished_by_the_next_run(night, agent):
    def die_between_the_files(event, arguments):
        if event == "os.rename" and str(arguments[1]) == str(night.root / "b"):
            die()

    def doomed_run():
        sys.addaudithook(die_between_the_files)
        night.run("--jobs", 2)

    (night.root / "b").write_text(LINES)
    night.write(story(1, verify="test -f a && grep theirs b"))
    agent.will(finish(write={"a": "new\n", "b": "theirs\n" + LINES}))

    assert killed(doomed_run)
    assert (night.root / "a").exists() and (night.root / "b").read_text() == LINES
    (night.root / "b").write_text(LINES + "mine\n")

    assert night.run("--jobs", 2).code == 0 and night.states == {"S-01": "done"}
    assert (night.root / "b").read_text() == f"theirs\n{LINES}mine\n" and len(agent.sessions) == 1
    assert night.cli("undo", "S-01").code == 0 and (night.root / "b").read_text() == LINES + "mine\n"
    assert sorted(path.name for path in night.root.iterdir()) == [
        ".git",
        ".local",
        "README.md",
        "TODO.md",
        "b",
    ]


def test_the_parts_of_a_split_build_on_the_work_before_it(night, agent):
    night.write(story(1, verify="test -f whole"))
    rest = {"title": "The rest", "verify": "test -f whole"}
    agent.will(answer("doing", split=[rest], write={"half": "x\n"}), finish(shell="cp half whole"), finish())

    assert night.run("--all", "--jobs", 2).code == 0 and agent.stories == ["S-01", "S-02", "S-01"]


@pytest.mark.parametrize(
    ("meanwhile", "work", "state"),
    [("rm {root}/broken", "touch also", "blocked"), ("touch {root}/broken", "touch fine", "done")],
    ids=["mended meanwhile", "broken meanwhile"],
)
def test_a_red_project_check_is_judged_by_the_files_that_the_work_lands_on(
    night, agent, meanwhile, work, state
):
    if state == "blocked":
        (night.root / "broken").touch()
    night.write(story(1))
    night.configure(check="test ! -f broken && test ! -f also", max_resume=1)
    agent.will(finish(shell=f"{meanwhile.format(root=night.root)}; {work}"))

    night.run("--jobs", 2)

    assert night.states == {"S-01": state} and not (night.root / "also").exists()


def test_a_story_that_turned_the_check_red_in_place_is_not_excused_in_a_worktree(night, agent):
    night.write(story(1))
    night.configure(check="test ! -f broken", max_resume=1)
    agent.will(answer("needs-user", handoff="Which?", write={"broken": ""}))
    night.run()
    night.cli("answer", "S-01", "That one.")

    night.run("--jobs", 2)

    assert night.states == {"S-01": "blocked"} and not (night.root / "broken").exists()


def test_ignored_files_that_a_story_names_reach_the_user_and_overwrite_nothing(night, agent):
    (night.root / ".gitignore").write_text("out/\n.env\n")
    (night.root / ".env").write_text("mine\n")
    night.write(story(1, verify="test -f out/data.csv"))
    agent.will(
        finish(write={".env": "theirs\n", "make": "mkdir out; touch out/data.csv out/cache"}, shell="sh make")
    )

    said = night.run("--jobs", 2)

    assert [path.name for path in (night.root / "out").iterdir()] == ["data.csv"]
    assert (night.root / ".env").read_text() == "mine\n" and ".env" in said.out
    assert [path.read_text() for path in night.project.backups.glob("*/.env")] == ["theirs\n"]


def test_where_isolation_cannot_work_it_says_why_and_runs_in_place(night, agent):
    night.write(story(1))
    (night.root / ".git/MERGE_HEAD").write_text(git(night.root, "rev-parse", "HEAD"))

    said = night.run("--jobs", 4)

    assert "one story at a time" in said.out and "merge" in said.out
    assert agent.sessions[0].cwd == str(night.root)


def test_logs_and_stop_work_with_several_jobs(night, agent, tmp_path):
    night.write(story(1), story(2))
    agent.will(*[hang(write={"{story}.half": "x\n"}, shell=together(tmp_path, "S-01", "S-02"))] * 2)
    run = night.start("run", "--all", "--jobs", 2)
    eventually(lambda: all(f"{name}.half" in night.cli("logs", name).out for name in ("S-01", "S-02")))
    eventually(lambda: (tmp_path / "S-01").exists() and (tmp_path / "S-02").exists())

    night.cli("stop")

    assert run.wait() == 0 and set(night.states.values()) == {"doing"}
    assert all(f"{name}.half" in night.cli("diff", name).out for name in night.states)


def test_the_reserve_holds_across_jobs(night, agent, clock, tmp_path):
    night.write(story(1), story(2), story(3))
    week = {"utilization": 0.9, "resetsAt": int((clock.now() + timedelta(days=3)).timestamp())}
    quota = rate_limit(status="allowed", unifiedWindows={"seven_day": week})
    agent.always(finish(events=[quota], shell=together(tmp_path, "S-01", "S-02")))

    night.run("--all", "--jobs", 2, "--reserve", 20)

    assert night.states == {"S-01": "done", "S-02": "done", "S-03": "todo"}


def test_a_failing_worktree_setup_stops_the_run_before_any_session(night, agent):
    night.write(story(1))
    night.configure(worktree_setup="echo no such package; exit 3")

    said = night.run("--jobs", 2)

    assert said.code == 1 and "no such package" in said.err
    assert not agent.sessions and night.states == {"S-01": "todo"}
