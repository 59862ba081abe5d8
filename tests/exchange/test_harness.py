import json
import subprocess

from tests.exchange.samples import columns, feature
from tests.support.night import Night, story

BACKLOG = (
    "## Core\n\n",
    story(1, "Base", "done", evidence="It ran."),
    story(2, 'Say "hi" | $(touch pwned)', model="opus", scope="a\n  b", verify="make", depends="S-04"),
    "## Later\n\n",
    story(3, "調べる", "blocked", "research", handoff="No key", estimate="2h", assignee="claude"),
    story(4, "Urgent", priority="high", done_when="It works.", steps="\n  - [x] One\n  - [ ] Two"),
    story(5, "Dropped", "cancelled"),
)


def export(desk):
    said = desk.night.cli("export", "harness", "--json")
    assert said.code == 0, said.text
    return said.json


def features(desk):
    return json.loads(desk.text("feature_list.json"))["features"]


def test_export_then_import_gives_the_same_stories(desk, tmp_path, clock):
    desk.night.write(*BACKLOG)
    export(desk)
    (tmp_path / "other").mkdir()
    other = Night(tmp_path / "other", clock)

    other.cli("import", desk.root / "feature_list.json")

    ours, theirs = (
        [s | {"source": ""} for s in each.cli("list", "--json").json] for each in (desk.night, other)
    )
    assert len(ours) == 5
    assert theirs == ours
    assert desk.bring("feature_list.json") == []


def test_an_approval_does_not_travel_in_an_export(desk):
    listed = [feature(1, todo_loop={"state": "approved"}), feature(2, todo_loop={"state": "doing"})]

    assert columns(desk.bring("list.json", listed), "state") == ["awaiting-approval", "todo"]


def test_init_sh_shows_what_to_do_next_from_any_folder(desk, tmp_path):
    desk.night.write(*BACKLOG)
    export(desk)

    ran = subprocess.run([desk.root / "init.sh"], cwd=tmp_path, capture_output=True, text=True, check=True)

    assert ran.stdout.splitlines()[-4:] == [
        "1/4 done, 3 left",
        "  S-04  Urgent  [ready]",
        '  S-02  Say "hi" | $(touch pwned)  [waits for S-04]',
        "  S-03  調べる  [blocked]",
    ]


def test_exporting_again_adds_new_stories_and_follows_a_new_title(desk):
    desk.night.write(story(1))
    assert set(export(desk).values()) == {"created"}
    assert set(export(desk).values()) == {"unchanged"}
    desk.night.write(story(1, "Reworded", "done"), story(2, depends="S-01"))

    assert export(desk)["task.json"] == "updated"
    assert columns(features(desk), "id", "passes", "depends_on") == [
        ("S-01", True, []),
        ("S-02", False, ["S-01"]),
    ]
    assert (
        desk.text("feature_list.json")
        == json.dumps(json.loads(desk.text("feature_list.json")), indent=2) + "\n"
    )


def test_export_never_overwrites_what_a_person_wrote(desk):
    listed = '{"features":[{"id":"feat-1","description":"Mine","passes":false}\n], "x":1}'
    theirs = {"init.sh": "echo mine\n", "progress.txt": "notes\n", "task.json": "{}", "AGENTS.md": "# Rules"}
    for name, text in theirs.items():
        desk.save(name, text)
    desk.bring("feature_list.json", listed)
    desk.night.cli("add", "Ours", "--depends", "S-01")

    export(desk)
    export(desk)

    assert [desk.text(name) for name in list(theirs)[:3]] == list(theirs.values())[:3]
    assert desk.text("AGENTS.md").startswith("# Rules\n\n<!-- todo-loop")
    assert desk.text("AGENTS.md").count("## Task Management System") == 1
    assert desk.text("feature_list.json").startswith(listed.partition("\n")[0])
    assert [each.get("depends_on") for each in features(desk)] == [None, ["feat-1"]]


def test_an_overview_that_a_person_has_edited_is_kept(desk):
    desk.night.write(story(1))
    export(desk)
    edited = desk.save("task.json", desk.text("task.json").replace("1.0", "2.0")).read_text()
    desk.night.write(story(1), story(2))

    assert export(desk)["task.json"] == "kept"
    assert desk.text("task.json") == edited


def test_a_feature_list_that_cannot_be_read_stops_the_export_before_any_file(desk):
    desk.night.write(story(1))
    desk.save("feature_list.json", '{"features": [')

    assert desk.night.cli("export", "harness").code == 2
    assert not (desk.root / "init.sh").exists()


def test_the_log_gains_one_entry_however_often_a_tick_is_repeated(desk):
    desk.bring("feature_list.json", {"features": [feature(1)]})
    desk.save("progress.txt", "会话 #7 - feat-0\r\n")

    for done in (False, True, True, False, False):
        desk.tick("S-01", done)

    lines = [
        line for line in desk.text("progress.txt").split("\r\n") if line.startswith(("Session", "Result"))
    ]
    assert lines == [
        "Session #8 - S-01: Feature 1",
        "Result: S-01 is done (todo-loop)",
        "Session #9 - S-01: Feature 1",
        "Result: S-01 is reopened (todo-loop)",
    ]


def test_a_goal_travels_with_its_stories_and_init_sh_holds_back_what_a_run_would(desk):
    goal = "## G-07 — Offline | high | paused\n- context: No signal\n\n"
    desk.night.write(goal, story(1, goal="G-07"), story(2, assignee="ops"))
    desk.night.cli("export", "harness")
    shown = subprocess.run(["bash", desk.root / "init.sh"], capture_output=True, text=True, check=True).stdout
    desk.night.todo.unlink()

    added = desk.bring("copy.json", desk.text("feature_list.json"))

    assert columns(added, "priority", "goal_id") == [("high", "G-01"), ("medium", None)]
    assert columns(desk.night.cli("goal", "list", "--json").json, "state", "context") == [
        ("paused", "No signal")
    ]
    assert "[its goal is paused]" in shown
    assert "[assigned to ops]" in shown
