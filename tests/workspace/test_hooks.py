import os

import pytest

from tests.processes.watching import is_gone
from todo_loop.processes.children import Children
from todo_loop.project import Project
from todo_loop.settings import Settings
from todo_loop.workspace.hooks import Hooks


@pytest.fixture
def project(tmp_path):
    (tmp_path / "my project").mkdir()
    return Project.at(tmp_path / "my project")


@pytest.fixture
def hooks(project, clock):
    with Children() as children:

        def make(held=lambda _: False, should_stop=lambda: None):
            return Hooks(children, project, clock, Settings(), held, should_stop)

        yield make


@pytest.fixture
def hook(project):
    def write(script, first_line="#!/bin/sh\n"):
        path = project.folder(project.state) / "send.sh"
        path.write_bytes((first_line + script).encode())
        path.chmod(0o755)
        return path

    return write


def test_hook_gets_its_arguments_and_input_in_the_project_folder(hooks, hook, project):
    path = hook('pwd; printf "[%s]" "$@"; cat; echo warning >&2')

    run = hooks().run(path, "$(touch x) y", "", stdin="\n実行 1 件")

    assert run.output == f"{project.root}\n[$(touch x) y][]\n実行 1 件"
    assert (run.problem, run.errors) == ("", "warning\n")


def test_hook_has_the_users_credentials_and_usual_folders(hooks, hook):
    os.environ["TODO_LOOP_NOTIFY"] = "made-up"

    credential, path = hooks().run(hook('echo "$TODO_LOOP_NOTIFY"; echo "$PATH"')).output.splitlines()

    assert credential == "made-up"
    assert path.startswith(f"{os.environ['PATH']}:{os.environ['HOME']}/.local/bin:")


def test_missing_disabled_or_held_hook_is_not_run(hooks, hook, project):
    path = hook("touch ran")
    assert hooks(held=lambda asked: asked == path).run(path) is None
    path.chmod(0o644)
    assert hooks().run(path) is None
    assert hooks().run(project.state) is None
    assert hooks().run(project.state / "absent.sh") is None
    assert not (project.root / "ran").exists()


def test_script_without_a_first_line_runs(hooks, hook):
    assert hooks().run(hook("echo hello", first_line="")).output == "hello\n"


@pytest.mark.parametrize(
    ("script", "problem"),
    [
        ("#!/bin/sh\necho one >&2; echo no route >&2; exit 3", "exited with code 3: no route"),
        ("#!/bin/sh\nexit 1", "exited with code 1"),
        ("#!/bin/sh\nkill -9 $$", "was ended by signal 9"),
        ("#!/bin/sh\r\necho hi\r\n", "has Windows line endings. Save it with LF line endings."),
    ],
)
def test_failure_is_one_line_that_names_the_hook(hooks, hook, script, problem):
    run = hooks().run(hook(script, first_line=""))

    assert run.problem
    assert run.problem == f".local/todo-loop/send.sh {problem}"


def test_hanging_hook_ends_at_its_limit_even_if_it_exits_with_zero(hooks, hook, project, clock):
    def time_passes():
        if (project.root / "ready").exists():
            clock.sleep(90)

    path = hook("trap 'exit 0' TERM; touch ready; sleep 600 & wait")
    run = hooks(should_stop=time_passes).run(path, limit_sec=90)

    assert run.timed_out
    assert "time limit" in run.problem


def test_stop_cuts_a_hook_short(hooks, hook):
    run = hooks(should_stop=lambda: "stop").run(hook("sleep 600"))

    assert not run.timed_out
    assert "stopping" in run.problem


def test_hook_leaves_no_process_behind(hooks, hook):
    assert is_gone(int(hooks().run(hook("nohup sleep 600 & echo $!")).output))


def test_flood_of_output_is_bounded(hooks, hook):
    run = hooks().run(hook("yes 0123456789 | head -n 1000000; echo last; seq 9999 >&2"))

    assert len(run.output) < 8_001_000
    assert run.output.endswith("last\n")
    assert len(run.errors) < 5_000
    assert run.errors.endswith("9999\n")


def test_log_has_both_streams_without_secrets(hooks, hook, project):
    os.environ["SERVICE_TOKEN"] = "made-up-token"
    log = project.runs / "pre-run.log"

    run = hooks().run(hook('echo out; echo "bad $SERVICE_TOKEN" >&2; exit 1'), log=log)

    assert sorted(log.read_text().splitlines()) == ["bad [masked]", "out"]
    assert run.problem.endswith("bad [masked]")
