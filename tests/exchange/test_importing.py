import os

import pytest

from tests.exchange.samples import columns, feature
from tests.support.night import story


def test_a_dry_run_shows_the_stories_and_writes_nothing(desk):
    desk.save("list.md", "- [ ] One\n")
    before = sorted(desk.root.rglob("*"))

    said = desk.night.cli("import", "list.md", "--dry-run")

    assert "One" in said.out
    assert "Would add 1 story" in said.out
    assert sorted(desk.root.rglob("*")) == before


def test_a_session_cannot_import(desk):
    desk.save("list.md", "- [x] One\n")
    os.environ["TODO_LOOP_SESSION"] = "made-up"

    assert desk.night.cli("import", "list.md").code == 2
    assert not desk.night.todo.exists()


def test_new_stories_follow_the_existing_ones_in_their_language(desk):
    before = "## S-04 — 既存 | 実装 | default | todo\r\n- 範囲: そのまま\r\n"
    desk.save("TODO.md", before)

    assert columns(desk.bring("list.md", "- [ ] One\n  - [ ] Step\n"), "id") == ["S-05"]
    text = desk.text("TODO.md")
    assert text.startswith(before)
    assert "- 手順:" in text
    assert "\n" not in text.replace("\r\n", "")


def test_importing_again_adds_only_what_is_new_after_lines_have_moved(desk):
    desk.bring(
        "list.md", "## A\n- [ ] Test\n- [ ] One\n  - [ ] Step\n## B\n- [ ] Test\n- [ ] Twin\n- [ ] Twin\n"
    )
    moved = (
        "## New\n- [ ] Test\n## B\n- [ ] Twin\n- [ ] One\n  - [ ] Step\n  - [ ] Later\n- [ ] Test\n"
        "## A\n- [ ] Twin\n- [ ] Test\n"
    )

    assert columns(desk.bring("list.md", moved), "source") == [
        "list.md#New › Test",
        "list.md#B › One › Later",
    ]
    assert desk.bring("./list.md") == []


def test_the_steps_of_a_finished_story_do_not_come_back_as_stories(desk):
    desk.bring("list.md", "- [ ] One\n  - [ ] Step\n")
    desk.night.cli("set", "S-01", "--state", "done", "--force")

    assert desk.text("list.md") == "- [x] One\n  - [ ] Step\n"
    assert desk.bring("list.md") == []


def test_a_new_feature_can_depend_on_an_earlier_import_and_reuse_a_finished_id(desk):
    desk.bring("list.json", [feature(1, passes=True), feature(2)])
    listed = [
        feature(1, description="Quite another", depends_on=["feat-2"]),
        feature(2, description="Reworded"),
    ]

    assert columns(desk.bring("list.json", listed), "title", "depends") == [("Quite another", ["S-02"])]
    assert desk.bring("list.json") == []


def test_a_box_ticked_by_hand_is_reported_and_not_taken_on_trust(desk):
    desk.bring("list.md", "- [ ] One\n")

    assert desk.bring("list.md", "- [x] One\n") == []
    assert "todo-loop set S-01 --state done" in desk.warnings[0]
    assert desk.night.states == {"S-01": "todo"}


def test_todo_md_itself_keeps_its_checklist_and_takes_boxes_typed_at_its_end(desk):
    mine = "# Mine\n\n- [ ] One\n  - [ ] Step\n\n" + story(1, "Written by hand") + "- [ ] Its own box\n"

    assert columns(desk.bring("TODO.md", mine), "title") == ["One"]
    assert desk.text("TODO.md").startswith(mine)
    assert columns(desk.bring("TODO.md", desk.text("TODO.md") + "- [ ] Two\n"), "title") == ["Two"]
    assert desk.bring("TODO.md") == []
    assert desk.tick("S-02").problems == desk.tick("S-03").problems == []
    assert "- [x] One\n" in desk.text("TODO.md")
    assert "- [x] Two\n" in desk.text("TODO.md")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_box_typed_below_any_last_story_is_imported_and_leaves_that_story(desk, newline):
    desk.night.write()
    desk.night.cli("add", "Mine", "--estimate", "5m")
    desk.save("TODO.md", (desk.text("TODO.md") + "- [ ] Typed\n").replace("\n", newline))

    assert columns(desk.bring("TODO.md"), "title") == ["Typed"]
    desk.tick("S-02")

    assert "Typed" not in desk.night.story("S-01").text
    assert f"## Inbox{newline * 2}- [x] Typed{newline}" in desk.text("TODO.md")
    assert desk.bring("TODO.md") == []


def test_our_own_task_notes_are_not_imported_as_more_stories(desk):
    desk.bring("list.md", "- [ ] One\n")
    desk.night.cli("note", "S-01", "--context", "Begun")

    assert [desk.night.cli("import", name).code for name in (".", ".local/todo-loop/progress")] == [2, 2]
