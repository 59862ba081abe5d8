import os
import resource
import subprocess
import sys
from datetime import timedelta

import pytest

from tests.support.night import story
from todo_loop.errors import UserError
from todo_loop.project import Project
from todo_loop.settings import USER_ONLY, Settings, SettingsFiles, combine, user_file, variable

FORTNIGHT = timedelta(days=14).total_seconds()


@pytest.fixture
def read(tmp_path):
    def settings(project="", *, user="", flags=None, **variables):
        user_file().parent.mkdir(parents=True, exist_ok=True)
        for path, text in ((user_file(), user), (tmp_path / "todo-loop.toml", project)):
            path.write_bytes(text.encode() if isinstance(text, str) else text)
        os.environ.update({variable(name): value for name, value in variables.items()})
        return combine(SettingsFiles.read(Project.at(tmp_path)), flags or {})

    return settings


@pytest.fixture
def refusal(read):
    def message(*arguments, **sources):
        with pytest.raises(UserError) as error:
            read(*arguments, **sources)
        return f"{error.value.cause}\n{error.value.fix}"

    return message


def test_a_flag_beats_a_variable_beats_the_project_beats_the_user(read):
    assert read().jobs == 1
    assert read(user="jobs = 2").jobs == 2
    assert read("jobs = 3", user="jobs = 2", jobs="").jobs == 3
    assert read("jobs = 3", user="jobs = 2", jobs="4", flags={"jobs": None}).jobs == 4
    assert read("jobs = 3", user="jobs = 2", jobs="4", flags={"jobs": 5}).jobs == 5


@pytest.mark.parametrize("name", sorted(USER_ONLY))
def test_no_spelling_lets_a_project_set_what_is_the_users(refusal, name):
    for text in (f"{name} = 1", f"[tool.todo-loop]\n{name.upper().replace('_', '-')} = 1"):
        assert f"cannot set `{name}`" in refusal(text)


def test_a_project_cannot_lift_the_users_sandbox_or_budget(read):
    assert read("sandbox = 0", user="sandbox = true").sandbox
    assert read("budget = 99", user='billing = "api"').run_budget == 20
    assert read("budget = 99", user='billing = "api"\nbudget = 5').run_budget == 5
    assert read("budget = 2", user='billing = "api"\nbudget = 5').run_budget == 2


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("\ufeffjobs = 2\r\ncommit = true\r\n", {"jobs": 2, "commit": True}),
        ("jobs = 2\rcommit = true\r", {"jobs": 2, "commit": True}),
        ('check\xa0=\t"make\xa0test"', {"check": "make test"}),
        (r"check = 'C:\tools\new.bat'", {"check": r"C:\tools\new.bat"}),
        ('check = """\nmake\n\tmake test"""', {"check": "make\n\tmake test"}),
        ("[todo-loop]\nlimit-sec = 60\nJobs = 2", {"limit_sec": 60, "jobs": 2}),
        ("jobs = 2\n[tool.todo_loop]\nno-refill = 'Yes'", {"jobs": 2, "no_refill": True}),
        ("until = 6:00 # early\nend = 07:30:00", {"until": "6:00", "end": "07:30:00"}),
        ("grade_since = 2030-01-31", {"grade_since": "2030-01-31"}),
        ('notify = "json://localhost/a,b"', {"notify": ["json://localhost/a,b"]}),
        ('billing = "API"\njobs = "２"', {"billing": "api", "jobs": 2}),
        ("limit_sec = 1e300\nkeep_days = 1e300", {"limit_sec": FORTNIGHT, "keep_days": 36_500}),
    ],
)
def test_a_file_is_read_as_people_write_it(read, text, values):
    assert read(user=text) == Settings(**values)


@pytest.mark.parametrize(
    ("name", "earlier", "off"),
    [
        ("count", "3", None),
        ("budget", "3", None),
        ("until", '"06:00"', ""),
        ("check", '"make"', ""),
        ("tools", '["Task"]', []),
        ("grade", "true", False),
        ("jobs", "3", 1),
        ("limit_sec", "3", FORTNIGHT),
        ("grade_wait_sec", "3", 0),
        ("keep_days", "3", 36_500),
    ],
)
def test_zero_turns_off_what_a_lower_source_set(read, name, earlier, off):
    user = f"{name} = {earlier}"
    assert getattr(read(f"{name} = 0", user=user), name) == off
    assert getattr(read(user=user, **{name: "0"}), name) == off


def test_a_run_works_with_every_zero_that_is_allowed(night, agent):
    refused = {"max_resume", "refill_max", "billing", "on_mismatch", "grader"}
    named = {"claude", "codex", "srt", "refill_model"}
    os.environ.update({variable(name): "0" for name in Settings.model_fields.keys() - refused - named})
    night.write(story(1, verify="true"), story(2))

    assert night.run().code == 0
    assert night.states == {"S-01": "done", "S-02": "todo"}


def test_only_a_clear_yes_spends_or_publishes(read, refusal):
    assert not read(overage="N", push="０").overage
    assert (read(grade="anything").grade, read(commit="n").commit, read(push="1").push) == (True, False, True)
    assert "TODO_LOOP_PUSH cannot be 'never'" in refusal(push="never")


@pytest.mark.parametrize(
    ("sources", "words"),
    [
        ({"project": "job = 2"}, "todo-loop.toml: `job` is not a setting.\nChange `job` to `jobs`."),
        ({"project": "TODO_LOOP_JOBS = 2"}, "to `jobs`"),
        ({"project": "[run]\njobs = 2"}, "Remove the line [run]"),
        ({"project": "limit-sec = 1\nlimit_sec = 2"}, "sets `limit_sec` twice"),
        ({"project": "jobs = 2\ncheck = “make”"}, "(at line 2, column 9)"),
        ({"project": r'check = "C:\Users\me.bat"'}, "single quotes"),
        ({"project": r'check = "C:\tools\new.bat"'}, "single quotes"),
        ({"project": r'limit_patterns = ["\bquota\b"]'}, "single quotes"),
        ({"project": "limit_patterns = ['a{99999999999}']"}, "not a regular expression"),
        ({"project": "jobs = " + "[" * 5000}, "too large or too deep"),
        ({"project": "jobs = " + "9" * 5000}, "too large or too deep"),
        ({"project": "budget = true"}, "`budget` cannot be 'true'"),
        ({"project": "max_resume = 0"}, "greater than 0"),
        ({"project": "budget = 0", "user": 'billing = "api"\nbudget = 5'}, "no spending or no limit"),
        ({"project": "jobs = 2".encode("utf-16")}, "todo-loop.toml:1: this file is not UTF-8"),
        ({"user": "jobs = -1"}, "config.toml: `jobs` cannot be -1"),
        ({"user": 'inbox = ["ntfy://secret"]'}, "`inbox` cannot be that value"),
        ({"jobs": "many"}, "TODO_LOOP_JOBS cannot be 'many'"),
        ({"flags": {"count": 0}}, "--count cannot be 0"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_mistake_is_named_where_it_was_made(refusal, sources, words):
    assert words in refusal(**sources)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
@pytest.mark.parametrize(
    ("name", "command", "limit"),
    [("todo-loop.toml", ["lint"], 1), ("TODO.md", ["list"], 20), ("big.md", ["import", "big.md"], 20)],
)
def test_a_huge_file_is_refused_without_being_read(tmp_path, name, command, limit):
    for each in ("TODO.md", name):
        (tmp_path / each).touch()
    os.truncate(tmp_path / name, 4 * 2**30)
    ran = subprocess.run(
        [sys.executable, "-m", "todo_loop", *command],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    assert (ran.returncode, f"{name} is larger than {limit} MB" in ran.stderr) == (2, True)
