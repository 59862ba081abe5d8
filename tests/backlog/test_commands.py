import json
import os

import pytest

from tests.backlog.samples import ENGLISH, JAPANESE, story
from todo_loop.backlog.parser import parse
from todo_loop.settings import read_file


@pytest.mark.parametrize(("language", "field"), [("en", "- scope: x"), ("ja", "- 範囲: x")])
def test_a_new_project_has_nothing_to_run_until_a_story_is_added(project, command, language, field):
    assert command("init", "--lang", language)[0] == 0
    assert command("lint")[0] == 0
    assert command("next", "--json")[1] == "null\n"
    assert command("add", "First", "--scope", "x")[1] == "S-01\n"
    assert field in command("next")[1]
    assert parse(project.todo.read_text()).do_not_add == ""


def test_init_never_overwrites(project, command):
    project.todo.write_text("mine")
    project.settings_file.write_text("# mine")
    assert "left as it is" in command("init")[1]
    assert (project.todo.read_text(), project.settings_file.read_text()) == ("mine", "# mine")


def test_init_takes_words_but_no_story_from_claude_md(project, command):
    guide = "# X\n## Purpose\nShip it.\n### S-01 Not a story\n## Rules\n- Do not add: ads\n- Be brief.\n"
    (project.root / "CLAUDE.md").write_text(guide)
    command("init")
    backlog = parse(project.todo.read_text())
    assert "Ship it." in backlog.preamble
    assert (backlog.do_not_add, backlog.stories) == ("ads", [])


@pytest.mark.parametrize(
    ("files", "check"),
    [
        ({"Makefile": "test: all\n", "go.mod": ""}, "make test"),
        ({"package.json": '{"scripts": {"test": "vitest"}}', "pnpm-lock.yaml": ""}, "pnpm test"),
        ({"package.json": '{"scripts": {"test": "echo Error: no test specified"}}'}, None),
        ({"package.json": "[", "Cargo.toml": ""}, "cargo test"),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, "uv run pytest"),
    ],
)
def test_init_proposes_the_projects_test_command(project, command, files, check):
    for name, text in files.items():
        (project.root / name).write_text(text)
    command("init")
    assert read_file(project.settings_file).get("check") == check


def test_add_takes_the_fields_as_flags(project, command):
    project.todo.write_text(ENGLISH)
    flags = ["--verify", "a", "--verify", "echo `b`", "--depends", "s-1,S-2", "--depends", "Compare the CDNs"]
    command("add", "New", *flags, "--kind", "Research", "--priority", "low", "--done-when", "It is.")
    new = json.loads(command("list", "--json")[1])[-1]
    assert (new["id"], new["kind"], new["priority"], new["done_when"]) == (
        "S-04",
        "research",
        "low",
        "It is.",
    )
    assert (new["verify"], new["depends"]) == (["a", "echo `b`"], ["S-01", "S-02", "S-03"])


def test_a_deleted_storys_id_is_not_given_out_again(project, command):
    project.todo.write_text("")
    command("add", "One")
    project.todo.write_text("")
    assert command("add", "Two")[1] == "S-02\n"


def test_a_session_cannot_add_a_story(project, command):
    project.todo.write_text(ENGLISH)
    os.environ["TODO_LOOP_SESSION"] = "1"
    assert command("add", "Mine")[0] == 2
    assert project.todo.read_text() == ENGLISH


def test_list_marks_a_done_story_that_no_check_proved(project, command):
    project.todo.write_text(JAPANESE)
    assert "done (unverified)" in command("list")[1].splitlines()[1]
    assert json.loads(command("list", "--json")[1])[0]["verified"] is False
    assert list(project.root.iterdir()) == [project.todo]


@pytest.mark.parametrize(
    ("flags", "ids"),
    [
        (["--state", "done,in progress"], ["S-01", "S-02"]),
        (["--assignee", "Me"], ["S-04"]),
        (["--text", "BACK OFF"], ["S-02"]),
    ],
)
def test_list_filters(project, command, flags, ids):
    project.todo.write_text(ENGLISH + story(4, assignee="@me"))
    assert [each["id"] for each in json.loads(command("list", "--json", *flags)[1])] == ids


def test_next_says_why_nothing_is_ready(project, command):
    project.todo.write_text(story(1, "blocked") + story(2, depends="S-01"))
    assert "S-02: it waits for S-01 (blocked)." in command("next")[1]


def test_lint_lists_every_problem(project, command):
    project.todo.write_text("".join(story(n, "dne") for n in range(1, 13)))
    code, out, _ = command("lint", "--json")
    assert (code, [each["line"] for each in json.loads(out)["problems"]]) == (2, list(range(1, 24, 2)))


def test_lint_warns_of_what_was_probably_not_meant(project, command):
    project.todo.write_text(story(1, "cancelled") + story(2, depends="S-01", verfy="`a`") + "scope: x\n")
    code, out, _ = command("lint")
    assert code == 0
    assert all(words in out for words in ("never start", "unverified", "Did you mean `verify`", "plain text"))


@pytest.mark.parametrize(
    ("data", "arguments", "words"),
    [
        (None, ["list"], "todo-loop init"),
        (None, ["add", "x"], "todo-loop init"),
        (b"\n\xff", ["next"], "TODO.md:2: this file is not UTF-8"),
        (b"- [ ] one\n", ["next"], "todo-loop import TODO.md"),
        (b"- [ ] one\n", ["lint"], "todo-loop import TODO.md"),
        (story(1, "dne").encode(), ["add", "x"], "TODO.md:1:"),
        (story(1, depends="S-01").encode(), ["list", "--json"], "cycle"),
        (b"", ["add", "x", "--depends", "S-09"], "not a story"),
        (b"", ["add", "x", "--priority", "hihg"], "`high`"),
        (b"", ["add", "x", "--state", "approved"], "todo-loop approve"),
        (b"", ["list", "--state", "dne"], "`done`"),
    ],
)
def test_bad_input_gets_its_fix_and_changes_nothing(project, command, data, arguments, words):
    if data is not None:
        project.todo.write_bytes(data)
    code, out, err = command(*arguments)
    assert (code, out) == (2, "")
    assert words in err
    assert [path.read_bytes() for path in project.root.iterdir()] == ([] if data is None else [data])


def test_a_file_past_the_limit_is_refused(project, command):
    with project.todo.open("wb") as file:
        file.truncate(21 * 1024 * 1024)
    assert "20 MB" in command("list")[2]
