import json

import pytest

from tests.exchange.samples import NOTE, PROACTIVE, RALPHEX, SPEC_KIT, TASK_MASTER
from tests.support.night import story

ODD_JSON = (
    '\ufeff[ {"name":"caf\\u00e9 \\"passes\\": false","x":{"passes":false},\r\n\t"passes" :false, "n":1.0} ]'
)
BOTH = '{"schema_version": "2.0", "features": [{"title": "A", "status": "blocked", "passes": false}]}'


@pytest.mark.parametrize(
    ("content", "id", "changes"),
    [
        (
            "\ufeff* [ ] 一\r\n* [ ] Same [ ]\r\n* [ ] Same [ ]",
            "S-03",
            {"]\r\n* [ ] Same": "]\r\n* [x] Same"},
        ),
        ("- [x] Parent\n  - [ ] Child\n", "S-02", {"[ ]": "[x]"}),
        (SPEC_KIT, "S-03", {"[ ] **T003": "[x] **T003"}),
        (RALPHEX, "S-01", {"[ ] test it": "[x] test it", "[ ] name it": "[x] name it"}),
        (NOTE, "S-01", {"status: in progress": "status: done", "[status] active": "[status] done"}),
        (ODD_JSON, "S-01", {'" :false': '" :true'}),
        (BOTH, "S-01", {"blocked": "passed", "false": "true"}),
        (json.dumps(TASK_MASTER), "S-03", {"in-progress": "done"}),
        (json.dumps(TASK_MASTER), "S-02", {'"pending", "dependencies"': '"done", "dependencies"'}),
        (json.dumps(PROACTIVE), "S-01", {"in_progress": "completed"}),
    ],
    ids=range(10),
)
def test_a_tick_changes_only_its_value_and_unticking_restores_every_byte(desk, content, id, changes):
    desk.bring("odd #1 100%.txt", content)
    path, ticked = desk.root / "odd #1 100%.txt", content
    for old, new in changes.items():
        assert content.count(old) == 1
        ticked = ticked.replace(old, new)

    assert desk.tick(id).files == [path]
    assert desk.tick(id).files == []
    assert desk.text(path) == ticked
    desk.tick(id, done=False)
    assert desk.text(path) == content


def test_the_right_box_is_ticked_after_lines_have_moved(desk):
    desk.bring("list.md", "## A\n- [ ] Test\n## B\n- [ ] Test\n")
    desk.save("list.md", "## B\n- [ ] Test\n## Renamed\n- [ ] New\n- [ ] Test\n")

    desk.tick("S-01")

    assert desk.text("list.md") == "## B\n- [ ] Test\n## Renamed\n- [ ] New\n- [x] Test\n"


@pytest.mark.parametrize("now", [None, "- [ ] Other\n  - [ ] Test\n", '{"features": [', "\0"])
def test_a_source_that_is_gone_or_changed_is_a_problem_and_nothing_else_is_ticked(desk, now):
    desk.bring("list.md", "- [ ] Test\n- [ ] Other\n  - [ ] Test\n")
    desk.save("list.md", now) if now else (desk.root / "list.md").unlink()

    ticked = desk.tick("S-01")

    assert ticked.files == []
    assert ticked.problems[0].startswith("S-01 was not ticked in list.md")


@pytest.mark.parametrize("name", ["../outside.md", "link.md"])
def test_a_file_outside_the_project_is_ticked_only_once_the_user_has_imported_it(desk, name):
    outside = desk.save("../outside.md", "- [ ] One\n")
    (desk.root / "link.md").symlink_to(outside)
    desk.night.write(story(1, "One", source=f"{name}#One"))

    assert "outside the project" in desk.tick("S-01").problems[0]
    assert outside.read_text() == "- [ ] One\n"

    (added,) = desk.bring(name)
    desk.tick(added["id"])
    assert outside.read_text() == "- [x] One\n"


@pytest.mark.parametrize("source", ["a talk with support", "https://example.com/issues/7#top", "ticket #7"])
def test_a_source_written_for_people_is_left_alone(desk, source):
    desk.night.write(story(1, source=source))

    ticked = desk.tick("S-01")

    assert (ticked.files, ticked.problems) == ([], [])


@pytest.mark.parametrize(
    "content",
    [NOTE.replace("\n", "\r"), NOTE.replace("\n", "\r\n"), NOTE.replace("---\n", "---\n\n# mine\n", 1)],
    ids=["CR", "CRLF", "comment"],
)
def test_front_matter_is_read_and_ticked_however_it_was_saved(desk, content):
    (added,) = desk.bring("note.md", content)
    desk.tick("S-01")

    assert (added["title"], added["priority"]) == ("Move to Postgres: phase 1", "high")
    assert desk.text("note.md") == content.replace("in progress", "done").replace("] active", "] done")


def test_renumbered_tasks_keep_their_stories_and_the_right_one_is_ticked(desk):
    desk.bring("tasks.md", "- [ ] T001 Model\n- [ ] T002 Page\n")
    renumbered = "- [ ] T001 Schema\n- [ ] T002 Model\n- [ ] T003 Page\n"

    assert [added["title"] for added in desk.bring("tasks.md", renumbered)] == ["Schema"]
    desk.tick("S-01")
    assert desk.text("tasks.md") == renumbered.replace("[ ] T002", "[x] T002")


@pytest.mark.parametrize(
    "legend",
    [{"status_legend": {"not_started": "", "passing": ""}}, {"rules": {"valid_status": ["new", "passing"]}}],
)
def test_the_first_tick_uses_the_word_that_the_file_allows(desk, legend):
    desk.bring("features.json", legend | {"features": [{"title": "A", "status": "not_started"}]})
    desk.tick("S-01")

    assert json.loads(desk.text("features.json"))["features"][0]["status"] == "passing"


def test_importing_again_names_a_done_story_whose_task_is_open(desk):
    desk.bring("list.md", "- [x] One\n")

    assert desk.bring("list.md", "- [ ] One\n") == []
    assert "set S-01 --state todo" in desk.warnings[0]
