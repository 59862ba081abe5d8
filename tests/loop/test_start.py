"""What a run does before its first session."""

import os

import pytest

from tests.support.agent import finish
from tests.support.night import story
from todo_loop.processes import lock


def everything_in(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize(
    ("todo", "settings", "flags", "cause"),
    [
        (None, "", [], "todo-loop init"),
        ("## S-01 — A | build | opus | tood\n", "", [], "TODO.md:1"),
        (story(1, depends="S-02") + story(2, depends="S-01"), "", [], "S-02"),
        (story(1) + story(1), "", [], "S-01"),
        *(
            (f"{story(1)}{start}S-02 — B | build | opus | todo\n", "", [], "TODO.md:3")
            for start in ("＃＃ ", "\u3000## ", "**", "- ", "- [ ] ", "1. ")
        ),
        (story(1).encode("utf-16-le").replace(b"\x14 ", b"-\0"), "", [], "UTF-8"),
        (f"\t{story(1)}", "", [], "at the margin"),
        ("- [ ] a checkbox\n", "", [], "todo-loop import"),
        ("## S-01 — 直す\n".encode("shift_jis", "replace"), "", [], "UTF-8"),
        (story(1), "", ["--until", "25:00"], "is not a time"),
        (story(1), "", ["--count", "0"], "--count"),
        (story(1), "", ["--all", "--count", "2"], "contradict"),
        (story(1), 'chek = "true"', [], "`check`"),
        (story(1), "check = make test", [], "not valid TOML"),
        (story(1), 'billing = "api"', [], "gets committed and cloned"),
    ],
)
@pytest.mark.parametrize("detach", [[], ["--detach"]])
def test_bad_input_gets_one_message_and_changes_nothing(night, agent, todo, settings, flags, cause, detach):
    if todo:
        night.todo.write_bytes(todo if isinstance(todo, bytes) else todo.encode())
    night.project.settings_file.write_text(settings)
    before = everything_in(night.root)

    said = night.run(*flags, *detach)

    assert (said.code, said.out) == (2, "")
    assert cause in said.err
    assert everything_in(night.root) == before and not agent.sessions


def test_a_missing_claude_is_named_with_its_fix_and_changes_nothing(night):
    night.write(story(1))
    before = everything_in(night.root)

    said = night.run()

    assert said.code == 69 and "TODO_LOOP_CLAUDE" in said.err
    assert everything_in(night.root) == before


def test_a_dry_run_shows_the_pick_and_why_the_others_wait_and_writes_nothing(night, agent):
    night.write(story(1, depends="S-02"), story(2, "Second", state="doing"), story(3, state="blocked"))
    night.hook("pre-run.sh", "touch ran")
    before = everything_in(night.root)

    said = night.run("--dry-run")

    assert "pick: S-02 (build / default / doing) Second" in said.out
    assert "S-01 Story 1: it waits for S-02 (doing)" in said.out and "it is blocked" in said.out
    assert everything_in(night.root) == before and not agent.sessions


def test_a_second_run_is_told_to_try_later(night, agent):
    night.write(story(1))

    with lock.hold(night.root):
        assert night.run().code == 75
    assert not agent.sessions


def test_a_stale_pid_file_blocks_nothing(night, agent):
    night.write(story(1))
    night.project.folder(night.state).joinpath("running.pid").write_text(f"{os.getppid()}\n")

    assert night.cli("status", "--json").json["running"] is False
    assert night.run().code == 0 and agent.stories == ["S-01"]


def test_pre_run_is_run_once_and_its_failure_stops_nothing(night, agent):
    night.write(story(1), story(2))
    night.hook("pre-run.sh", "echo once >> count; echo no network >&2; exit 3")

    said = night.run("--count", 2)

    assert (night.root / "count").read_text() == "once\n"
    assert "no network" in said.out and len(agent.sessions) == 2


def test_a_stray_api_key_is_withheld_and_the_run_says_who_pays(night, agent):
    night.write(story(1), story(2))
    os.environ["ANTHROPIC_API_KEY"] = "made-up-key"

    assert "your subscription pays" in night.run().out
    os.environ["TODO_LOOP_BILLING"] = "api"
    assert "your API key pays. The budget is $20.00" in night.run().out

    assert ["ANTHROPIC_API_KEY" in session.env for session in agent.sessions] == [False, True]


def test_the_state_folder_is_private_and_ignores_itself(night, agent):
    from tests.support.git import git

    night.write(story(1))

    night.run()

    assert night.state.stat().st_mode & 0o777 == 0o700
    assert git(night.root, "status", "--porcelain").splitlines() == ["?? S-01.txt", "?? TODO.md"]


def test_old_logs_and_finished_stories_snapshots_are_pruned(night, agent, clock):
    night.write(story(1))
    night.run()
    clock.suspend(31 * 24 * 3600)

    night.run()

    assert [path.name for path in night.project.runs.glob("*.log")] == ["history.log"]
    assert "No change is kept" in night.cli("diff", "S-01").out


def test_from_a_subfolder_the_error_names_the_projects_folder(night):
    night.write(story(1))
    (night.root / "src").mkdir()

    assert f"todo-loop -C {night.root}" in night.cli("-C", night.root / "src", "run").err


def test_the_run_says_what_it_cannot_promise(night, agent):
    night.write(story(1), story(2, model="codex"))
    agent.will(finish(cost=None))

    said = night.run("--budget", 5)

    assert "a closed lid still" in said.out and "codex gives no cost" in said.out
    assert "The agent gave no cost figures" in said.out


def test_adding_a_story_keeps_the_session_state_current(night):
    night.write()

    night.cli("add", "Mine")

    assert "Start S-01: Mine" in (night.state / "SESSION-STATE.md").read_text()
