import os
import shutil
import socket
import venv
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.processes.watching import is_gone
from tests.support.git import git, make_repository
from tests.support.programs import SRT, installed
from todo_loop.errors import UserError
from todo_loop.guards.guard import Guards
from todo_loop.processes.children import Children
from todo_loop.project import Project
from todo_loop.settings import Settings
from todo_loop.workspace.checks import Checker


@pytest.fixture
def root(tmp_path):
    return make_repository(tmp_path / "my project")


@pytest.fixture
def checker(root, clock):
    with ExitStack() as stack:

        def start(**values):
            settings = Settings(**values)
            guards = stack.enter_context(Guards(Project.at(root), settings))
            checker = Checker(stack.enter_context(Children()), guards, clock, settings)

            def check(command, cwd=root, should_stop=lambda: False):
                return checker.run(command, cwd=cwd, story="S-01", should_stop=should_stop)

            return check

        yield start


def worktree_of(root):
    worktree = root / ".git" / "todo-loop" / "a job"
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", "More")
    git(root, "worktree", "add", "-q", "--detach", str(worktree))
    return worktree


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize(
    ("command", "passed", "unrunnable"),
    [
        ("test -f README.md && [[ $TODO_LOOP_STORY = S-01 ]]", True, False),
        ("cat", True, False),
        ("true\r\ntrue\r\n", True, False),
        ("false; true", True, False),
        ("false\ntrue", False, False),
        ("git -C . commit --allow-empty -m x", False, False),
        ("no-such-program", False, True),
        ("./README.md", False, True),
        ("echo \0", False, True),
    ],
)
def test_check_passes_fails_or_cannot_be_run(checker, command, passed, unrunnable):
    run = checker()(command)

    assert (run.passed, run.unrunnable) == (passed, unrunnable)


def test_output_is_bounded_printable_and_masked(checker):
    os.environ["SERVICE_TOKEN"] = "made-up-token"

    run = checker()(r"printf '\033[31mred\377\n'; seq 100000; echo $SERVICE_TOKEN >&2")

    assert run.output.startswith("red\ufffd\n")
    assert run.output.endswith("100000\n[masked]\n")
    assert len(run.output) < 17_000


def test_check_sees_no_login_and_no_key(checker):
    os.environ["ANTHROPIC_API_KEY"] = "made-up"

    assert checker()('test -z "$ANTHROPIC_API_KEY$CLAUDE_CODE_OAUTH_TOKEN"').passed


def test_check_cut_off_never_passes(checker, root, clock):
    def time_passes():
        if (root / "ready").exists():
            clock.sleep(1800)
        return False

    hang = "trap 'exit 0' TERM; touch {}; sleep 600 & wait"
    late = checker()(hang.format("ready"), should_stop=time_passes)
    stopped = checker()(hang.format("again"), should_stop=(root / "again").exists)

    assert (late.passed, late.timed_out, late.stopped) == (False, True, False)
    assert (stopped.passed, stopped.timed_out, stopped.stopped) == (False, False, True)


def test_server_that_a_check_started_is_ended(checker):
    assert is_gone(int(checker()("env -i /bin/sleep 600 & echo $!").output))


@pytest.mark.parametrize("import_root", [".", "src", "packages/core/lib"])
def test_check_in_a_worktree_imports_its_code_despite_an_editable_install(checker, root, import_root):
    write(root / import_root / "product.py", "print('main')")
    worktree = worktree_of(root)
    write(worktree / import_root / "product.py", "print('worktree')")
    venv.create(root / ".venv", symlinks=True)
    write(next(root.glob(".venv/lib/*/site-packages")) / "product.pth", f"{root / import_root}\n")
    check, command = checker(), f"'{root}/.venv/bin/python' -Pc 'import product'"

    assert check(command, cwd=worktree).output == "worktree\n"
    assert check(command).output == "main\n"


def test_worktree_takes_the_place_of_mapped_packages_and_the_users_own_path(checker, root):
    for folder in ("core/product", "tools", "src"):
        write(root / folder / "module.py", "")
    worktree = worktree_of(root)
    finder = root / ".venv/lib/python3.11/site-packages/__editable___product_1_finder.py"
    write(finder, f"MAPPING: dict[str, str] = { ({'product': str(root / 'core/product')})!r}\n")
    os.environ["PYTHONPATH"] = f"{root}/tools:/elsewhere"

    path = checker()('printf %s "$PYTHONPATH"', cwd=worktree).output.split(":")

    ours = [str(worktree / name) for name in ("tools", "core", ".", "src")]
    assert path == [*ours, f"{root}/tools", "/elsewhere"]


def test_projects_module_does_not_hide_the_standard_library_in_a_worktree(checker, root):
    write(root / "src" / "types.py", "raise SystemExit(1)")

    assert checker()("python3 -Sc 'import types'", cwd=worktree_of(root)).passed


@pytest.fixture
def sandboxed(checker, tmp_path_factory):
    # A socket's path is limited to about 100 bytes.
    os.environ["TMPDIR"] = "/tmp"
    return checker(sandbox=True, srt=str(installed(SRT)))


def test_sandboxed_check_writes_only_in_its_folder_and_reaches_no_server(sandboxed, root):
    write(root / "TODO.md", "Mine.\n")
    targets = ["made", "TODO.md", ".git/made", ".local/todo-loop/made", "../made", Path.home() / "made"]
    with socket.create_server(("127.0.0.1", 0)) as server:
        run = sandboxed(
            f"""for file in {" ".join(map(str, targets))}; do (echo x >$file) 2>/dev/null && echo $file; done
            (: </dev/tcp/127.0.0.1/{server.getsockname()[1]}) 2>/dev/null && echo connected
            cd "$(mktemp -d)"; git init -q; git commit -q --allow-empty -m "it's done!"; git log --format=%s
            exit 7"""
        )

    assert (run.exit_code, run.output) == (7, "made\nit's done!\n")
    assert git(root, "status", "--porcelain").splitlines() == ["?? TODO.md", "?? made"]


def test_sandboxed_check_in_a_worktree_that_is_cut_off_leaves_nothing_behind(sandboxed, root):
    worktree = worktree_of(root)

    run = sandboxed("git status -s && touch made; sleep 600", worktree, (worktree / "made").exists)

    assert run.stopped
    assert git(worktree, "status", "--porcelain") == "?? made"


@pytest.mark.parametrize(
    ("srt", "cause"), [("absent", "was not found"), (shutil.which("false"), "cannot start")]
)
def test_missing_or_broken_sandbox_stops_the_run_before_any_check(checker, root, srt, cause):
    with pytest.raises(UserError, match=cause):
        checker(sandbox=True, srt=srt)
    assert not (root / ".local/todo-loop/guards").exists()


def test_sandboxed_check_that_dies_of_a_signal_does_not_pass(sandboxed):
    assert not sandboxed("kill $$").passed
