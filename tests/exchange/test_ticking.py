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


@pytest.mark.parametrize("source", ["a talk with support", "https://example.com/issues/7#top", "issue #7"])
def test_a_source_written_for_people_is_left_alone(desk, source):
    desk.night.write(story(1, source=source))

    ticked = desk.tick("S-01")

    assert (ticked.files, ticked.problems) == ([], [])
