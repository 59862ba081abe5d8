"""Imported and exported stories, through `run`, `undo` and `--commit`."""

import json

from tests.exchange.samples import columns
from tests.support.agent import answer
from tests.support.git import git
from tests.support.night import story


def commit_all(desk):
    git(desk.root, "add", "-A")
    git(desk.root, "commit", "-qm", "Plan")


def test_a_plain_checklist_is_imported_worked_through_and_ticked(desk, agent):
    desk.save("TODO.md", "- [ ] One\n- [ ] Two\n")
    assert "todo-loop import TODO.md" in desk.night.run().err
    desk.bring("TODO.md")
    agent.will(answer("blocked", handoff="No way"), on="S-02")

    desk.night.run("--all")
    assert desk.text("TODO.md").startswith("- [x] One\n- [ ] Two\n")

    assert desk.night.cli("undo", "S-01").code == 0
    assert desk.text("TODO.md").startswith("- [ ] One\n- [ ] Two\n")


def test_an_earlier_story_can_be_undone_though_the_next_line_was_ticked_since(desk, agent):
    desk.bring("list.md", "- [ ] One\n- [ ] Two\n")
    desk.night.run("--all")

    said = desk.night.cli("undo", "S-01")
    assert (said.code, desk.text("list.md")) == (0, "- [ ] One\n- [x] Two\n"), said.text

    desk.night.cli("redo", "S-01")
    assert desk.text("list.md") == "- [x] One\n- [x] Two\n"


def test_the_harness_workflow_puts_each_feature_and_its_log_entry_in_one_commit(desk, agent):
    desk.night.write(story(1, verify="test -f S-01.txt"), story(2, verify="test -f S-02.txt"))
    desk.night.cli("export", "harness")
    commit_all(desk)

    assert desk.night.run("--all", "--commit").code == 0

    for revision, id, passes in (("HEAD~", "S-01", [True, False]), ("HEAD", "S-02", [True, True])):
        changed = git(desk.root, "show", "--name-only", "--format=", revision).split()
        assert changed == [f"{id}.txt", "feature_list.json", "progress.txt"]
        listed = json.loads(git(desk.root, "show", f"{revision}:feature_list.json"))
        assert columns(listed["features"], "passes") == passes

    said = desk.night.cli("undo", "S-01")
    assert said.code == 0, said.text
    assert columns(json.loads(desk.text("feature_list.json"))["features"], "passes") == [False, True]


def test_a_story_is_committed_even_if_its_source_never_was(desk, agent):
    desk.night.configure(check="true")
    desk.bring("list.md", "- [ ] One\n")

    said = desk.night.run("--commit")

    assert "S-01.txt" in git(desk.root, "show", "--name-only", "--format="), said.text
    assert desk.text("list.md") == "- [x] One\n"


def test_stories_that_run_side_by_side_each_commit_their_own_tick(desk, agent):
    desk.night.configure(check="true")
    desk.bring("list.md", "- [ ] One\n- [ ] Two\n- [ ] Three\n")
    desk.night.cli("export", "harness")
    commit_all(desk)

    said = desk.night.run("--all", "--jobs", "3", "--commit")

    assert git(desk.root, "status", "--porcelain").split() == ["M", "TODO.md"], said.text
    titles = {"S-01.txt": "One", "S-02.txt": "Two", "S-03.txt": "Three"}
    for revision in ("HEAD~2", "HEAD~", "HEAD"):
        own, *ticked = git(desk.root, "show", "--name-only", "--format=", revision).split()
        assert ticked == ["feature_list.json", "list.md", "progress.txt"]
        changes = git(desk.root, "show", "--format=", revision, "--", "list.md").splitlines()
        assert [line for line in changes if line.startswith("+- ")] == [f"+- [x] {titles.pop(own)}"]
