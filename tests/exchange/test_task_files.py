import pytest

from tests.exchange.samples import NOTE, PROACTIVE, TASK_MASTER, columns, feature


def test_a_harness_feature_keeps_its_steps_and_its_prose_is_no_command(desk):
    values = feature(1, category="core", file="app.py", steps=["One", "Two"], verification="Run `make`.")
    (story,) = desk.bring("any-name.txt", {"features": [values]})

    assert columns([story], "title", "section", "scope", "steps", "done_when", "verify") == [
        ("Feature 1", "core", "file: app.py", "- [ ] One\n- [ ] Two", "Run `make`.", [])
    ]


@pytest.mark.parametrize(
    "content",
    [
        [{"description": "A", "passes": True}, {"description": "B", "passes": False}],
        [{"name": "A", "status": "Completed", "completed": None}, {"slug": "B", "status": "not_started"}],
        {"features": {"a": {"title": "A", "status": "done"}, "b": {"title": "B", "status": "in_progress"}}},
        {"phases": [{"features": [{"name": "A", "passes": True}]}, {"features": [{"name": "B"}]}]},
        {"stories": [{"id": 1, "title": "A", "passes": True}, {"id": 1, "title": "B", "passes": False}]},
    ],
)
def test_a_feature_list_is_known_by_its_shape(desk, content):
    assert columns(desk.bring("list.json", content), "title", "state") == [("A", "done"), ("B", "todo")]


def test_only_an_array_of_arguments_becomes_a_command(desk):
    checks = [{"argv": ["pytest", "-k", "a or b"]}, {"command": "look at it"}]
    steps = [{"id": "s1", "action": "Write it", "expected_result": "It parses"}]
    listed = [
        feature(1, verification={"checks": checks}, steps=steps),
        feature(2, testCommands=["open the app"]),
    ]
    first, second = desk.bring("list.json", {"schema_version": "2.0", "features": listed})

    assert (first["verify"], first["steps"]) == (["pytest -k 'a or b'"], "- [ ] Write it")
    assert "It parses" in first["scope"]
    assert (second["verify"], second["done_when"]) == ([], "- open the app")


@pytest.mark.parametrize("numbers", [[1, 2, 3, 4], [2, 0, 1, 2], [5, 4, 3, 2, 1], ["P2", "P1"]])
def test_numbered_priorities_are_picked_lowest_first(desk, numbers):
    listed = [feature(place, priority=number) for place, number in enumerate(numbers)]
    stories = desk.bring("prd.json", {"userStories": listed})

    picked = sorted(stories, key=lambda story: ["high", "medium", "low"].index(story["priority"]))
    assert columns(picked, "title") == columns(
        sorted(listed, key=lambda each: each["priority"]), "description"
    )


def test_task_master_keeps_tags_subtasks_and_dependencies(desk):
    stories = desk.bring("tasks.json", TASK_MASTER)

    assert columns(stories, "title", "state", "depends", "source") == [
        ("Schema", "done", [], "tasks.json#1"),
        ("Indexes", "todo", ["S-01"], "tasks.json#1.2"),
        ("API", "todo", ["S-01", "S-02"], "tasks.json#2"),
        ("Docs", "blocked", ["S-03"], "tasks.json#3"),
        ("Shell", "cancelled", [], "tasks.json#mobile/1"),
        ("Screens", "needs-user", ["S-05"], "tasks.json#mobile/2"),
    ]
    assert columns(stories[2:3], "priority", "steps", "scope", "verify") == [
        ("high", "- [ ] Routes", "Serve it.\nUse REST.\nRoutes:\n  - GET\n  - PUT", [])
    ]


def test_proactive_tasks_keep_their_goal_and_may_depend_on_a_title(desk):
    first, second = desk.bring("tasks.json", PROACTIVE)

    assert (first["state"], first["priority"], first["scope"]) == ("todo", "high", "Small")
    assert first["goal"] == second["goal"] != ""
    assert columns([second], "state", "handoff", "depends", "priority", "estimate", "repeat") == [
        ("needs-user", "Which microphone?", ["S-01"], "low", "45m", "weekly")
    ]


def test_a_missing_dependency_or_a_cycle_is_reported_and_the_backlog_can_run(desk):
    listed = [feature(1, depends_on=["feat-2"]), feature(2, depends_on=["feat-1", "feat-9"])]
    stories = desk.bring("list.json", listed)

    assert columns(stories, "depends", "scope") == [([], ""), (["S-01"], "depends on: feat-9")]
    assert len(desk.warnings) == 2


def test_a_folder_of_notes_gives_a_story_for_each_task(desk):
    desk.save("notes/a.md", NOTE)
    desk.save(
        "notes/b.md",
        "---\ntype: task\nstatus: blocked\nblockers:\n- No key\nsteps:\n- Ask\n- Use\ncurrent_step: 2\n---\n",
    )
    desk.save("notes/schema.md", "---\ntype: schema\n---\n- [ ] Not a task\n")

    first, second = desk.bring("notes")

    assert columns([first, second], "title", "state", "priority", "steps", "handoff") == [
        ("Move to Postgres: phase 1", "todo", "high", "- [x] Dump the data\n- [ ] Load it", ""),
        ("b", "blocked", "medium", "- [x] Ask\n- [ ] Use", "- No key"),
    ]
    assert all(text in first["scope"] for text in ("Leave SQLite behind", "backups/", "[[Grow up]]"))
    assert desk.bring("notes/a.md") == []


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("| a | b |\n|---|---|\n", "no checkboxes"),
        ("", "no checkboxes"),
        ('{"features": []}', "its list is empty"),
        ('{"name": "a package", "tasks": {"build": "make"}}', "not a backlog of a known shape"),
        ('{"features": [\n{"title": "A"},\n]}', "not valid JSON"),
        ('{"features": [{"title": "A"}, 7]}', "entry 2 of features"),
        ("---\ntype: task\ntitle: a: b\n---\n", "file:3: the front matter"),
        ('{"a":' * 100_000, "nested too deeply"),
        (b"- [ ] caf\xe9\n", "not UTF-8"),
        (None, "There is no file"),
    ],
    ids=range(10),
)
def test_a_file_that_is_no_backlog_is_refused_with_the_reason(desk, content, reason):
    if content is not None:
        (desk.root / "file").write_bytes(content if isinstance(content, bytes) else content.encode())

    said = desk.night.cli("import", "file")

    assert (said.code, reason in said.err) == (2, True), said.text
    assert not desk.night.todo.exists()


def test_an_obsolete_feature_is_not_worked_on(desk):
    features = [{"name": status, "status": status} for status in ("obsolete", "superseded", "partial")]

    assert columns(desk.bring("features.json", features), "state") == ["cancelled", "cancelled", "todo"]
    assert desk.warnings == []


@pytest.mark.parametrize(("first", "second"), [("tables", "indexes"), ("1.1", "1.2")])
def test_a_subtask_waits_for_its_sibling_however_they_are_named(desk, first, second):
    subtasks = [
        {"id": first, "title": "Make tables", "status": "pending"},
        {"id": second, "title": "Add indexes", "status": "pending", "dependencies": [first]},
    ]
    tasks = {"tasks": [{"id": 1, "title": "Schema", "status": "done", "subtasks": subtasks}]}

    assert columns(desk.bring("tasks.json", tasks), "depends") == [[], [], ["S-02"]]
    assert desk.warnings == []
