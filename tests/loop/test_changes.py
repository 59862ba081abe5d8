"""Each story's change, apart: the project's check, undo, redo and commits."""

import os

from tests.support.agent import answer, finish
from tests.support.git import git
from tests.support.night import story
from todo_loop.backlog.story import Field

LINES = "".join(f"line {n}\n" for n in range(12))


def test_a_story_that_breaks_the_projects_check_is_not_done(night, agent):
    night.write(story(1, verify="true"))
    night.configure(check="test ! -f broken")
    agent.will(finish(write={"broken": "", "fine": ""}), finish(shell="rm broken"))

    night.run()

    assert len(agent.sessions) == 2 and night.record("S-01").proof == ["verify", "project"]


def test_a_check_that_was_red_before_is_not_held_against_a_story_and_proves_nothing(night, agent):
    night.write(story(1))
    night.configure(check="false")

    night.run()

    assert night.states == {"S-01": "done"} and night.record("S-01").proof == []


def test_a_green_check_proves_nothing_for_a_story_that_changed_nothing(night, agent):
    night.write(story(1))
    night.configure(check="true")
    agent.will(finish())

    night.run()

    assert night.record("S-01").proof == []


def test_the_projects_check_is_not_run_twice_on_the_same_files(night, agent):
    night.write(story(1), story(2), story(3))
    night.configure(check="echo >> ../runs")

    night.run("--all")

    assert (night.root.parent / "runs").read_text() == "\n" * 4


def test_a_blocked_story_that_turned_the_check_red_is_set_aside_without_the_users_edits(night, agent):
    night.write(story(1), story(2))
    night.configure(check="test ! -f broken")
    (night.root.parent / "typing.sh").write_text("echo mine > diary\n")
    agent.will(answer("blocked", handoff="Stuck.", write={"broken": "x"}, shell="sh ../typing.sh"))

    night.run("--all")

    assert night.states == {"S-01": "blocked", "S-02": "done"}
    assert not (night.root / "broken").exists() and (night.root / "diary").exists()
    assert "todo-loop redo S-01" in night.story("S-01").value(Field.HANDOFF)
    assert night.cli("redo", "S-01").code == 0 and (night.root / "broken").read_text() == "x"


def test_a_check_that_stays_red_stops_the_run(night, agent):
    night.write(story(1), story(2))
    night.configure(check="test ! -f broken")
    (night.root.parent / "indirect.sh").write_text("touch broken\n")
    agent.will(answer("blocked", shell="sh ../indirect.sh"))

    said = night.run("--all")

    assert (said.code, agent.stories) == (1, ["S-01"]) and "check red" in said.out


def test_undo_takes_back_one_story_and_keeps_later_work_and_the_users_edits(night, agent):
    shared = night.root / "shared.txt"
    shared.write_text(LINES)
    night.write(story(1, verify="true"), story(2, depends="S-01"))
    agent.will(
        finish(write={"shared.txt": LINES.replace("line 0", "first")}),
        finish(shell="echo second >> shared.txt"),
    )
    night.run("--all")
    shared.write_text(shared.read_text().replace("line 6", "mine"))
    finished = night.todo.read_text()

    said = night.cli("undo", "S-01", "wrong idea")

    assert shared.read_text() == LINES.replace("line 6", "mine") + "second\n"
    assert "shared.txt" in said.out and "S-02 (done)" in said.out
    assert night.states["S-01"] == "blocked" and "wrong idea" in night.story("S-01").value(Field.HANDOFF)

    night.cli("redo", "S-01")
    assert shared.read_text().startswith("first\n") and night.todo.read_text().startswith(finished[:60])
    assert night.states["S-01"] == "done" and "wrong idea" not in night.todo.read_text()


def test_an_undo_that_conflicts_writes_nothing(night, agent):
    night.write(story(1))
    agent.will(finish(write={"a": "one\n", "b": "one\n"}))
    night.run()
    (night.root / "b").write_text("mine\n")

    said = night.cli("undo", "S-01")

    assert said.code == 1 and " b." in said.err
    assert (night.root / "a").exists() and night.states == {"S-01": "done"}


def test_a_diff_holds_the_story_alone_and_outlives_the_state_folder(night, agent):
    night.write(story(1), story(2))
    (night.root / "unsaved.txt").write_text("mine\n")
    night.run("--all")
    night.state.rename(night.root.parent / "gone")

    assert [file["path"] for file in night.cli("diff", "S-02", "--json").json["files"]] == ["S-02.txt"]
    assert "1 file changed" in night.cli("diff", "S-02", "--stat").out


def test_an_id_that_is_used_again_does_not_inherit_the_old_storys_change(night, agent):
    night.write(story(1, "Old"))
    agent.will(finish(write={"old": ""}), finish(write={"new": ""}))
    night.run()
    night.write(story(1, "New"))
    night.run()

    night.cli("undo", "S-01")

    assert (night.root / "old").exists() and not (night.root / "new").exists()


def test_commit_takes_each_checked_story_alone_and_nothing_of_the_users(night, agent):
    night.write(story(1, "First", verify="true"), story(2, "Unchecked"), story(3, "Tangled", verify="true"))
    (night.root / "README.md").write_text("My unsaved line.\n")
    agent.will(finish(write={"README.md": "My unsaved line, changed.\n"}), on="S-03")

    said = night.run("--all", "--commit")

    assert git(night.root, "log", "--format=%s").splitlines() == ["First", "Start"]
    assert git(night.root, "show", "--name-only", "--format=") == "S-01.txt"
    assert "S-02 was not committed" in said.out and "S-03 was not committed" in said.out


def test_nothing_is_pushed_unless_the_user_set_push(night, agent, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", night.root, "remote.git")
    git(night.root, "remote", "add", "origin", tmp_path / "remote.git")
    git(night.root, "push", "-qu", "origin", "main")
    night.write(story(1, verify="true"), story(2, verify="true"))

    night.run("--commit")
    assert git(tmp_path / "remote.git", "log", "--format=%s") == "Start"

    git(night.root, "push", "-q")
    os.environ["TODO_LOOP_PUSH"] = "1"
    night.run("--commit")
    assert git(tmp_path / "remote.git", "log", "-1", "--format=%s") == "Story 2"


def test_a_done_that_changed_no_file_can_still_be_undone(night, agent):
    night.write(story(1))
    agent.will(finish())
    night.run()

    assert night.cli("undo", "S-01").code == 0 and night.states == {"S-01": "blocked"}


def test_a_story_is_not_committed_without_the_story_that_it_builds_on(night, agent):
    night.write(story(1), story(2, depends="S-01", verify="true"))

    said = night.run("--all", "--commit")

    assert "It builds on S-01" in said.out and git(night.root, "log", "--format=%s") == "Start"


def test_a_new_story_under_an_unfinished_ones_id_starts_clean(night, agent):
    night.write(story(1, "Choose a database"))
    agent.will(answer("needs-user", handoff="Which?", write={"old.txt": "x"}))
    night.run()
    night.write(story(1, "Fix login", verify="true"))

    night.run("--commit")

    assert "old.txt" not in git(night.root, "ls-files") + agent.sessions[1].prompt


def test_a_project_check_that_cannot_run_is_reported_once(night, agent):
    night.write(story(1), story(2))
    night.configure(check="no-such-program")

    assert night.run("--all").out.count("`check` cannot be run") == 1
