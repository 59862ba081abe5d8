import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.git import git, make_repository
from tests.support.mock_api import call, say
from tests.workspace.checkout import Checkout, contents, die, killed, lines, write
from todo_loop.errors import UserError
from todo_loop.guards.guard import Guards
from todo_loop.guards.imports import python_path
from todo_loop.settings import Settings
from todo_loop.workspace.pool import Landed, Pool, why_not_isolated


def test_why_a_project_cannot_be_isolated(checkout):
    def reason():
        return why_not_isolated(checkout.project, checkout.repository)

    assert reason() is None
    assert "not in a git repository" in why_not_isolated(checkout.project, None)
    os.environ["XDG_CACHE_HOME"] = str(checkout.root / "cache")
    assert "inside the repository" in reason()
    make_repository(checkout.root / "module")
    checkout.commit({})
    assert "submodules" in reason()
    checkout.write({".git/rebase-merge/onto": ""})
    assert "middle of a rebase" in reason()


def test_a_worktree_has_the_users_files_and_history_and_leaves_no_trace(checkout):
    checkout.commit({".gitignore": ".env*\n*.log\n", "TODO.md": "stories\n", "crlf": "a\r\n"})
    checkout.write({"README.md": "uncommitted\n", "new": "x", ".env.local": "KEY=1", "link": Path("new")})
    files, before = checkout.contents(), checkout.git_state()
    checkout.write({"not-copied.log": "x"})
    pool = Pool(checkout.changes, [".env*", "missing"])

    with pool.lease("S-01") as bench:
        assert contents(bench.cwd) == files
        assert not bench.cwd.is_relative_to(checkout.root)
        for question in ("status --short", "diff", "log"):
            assert git(bench.cwd, *question.split()) == checkout.git(*question.split())
        git(bench.cwd, "stash")
        git(bench.cwd, "commit", "--allow-empty", "-m", "stray")
        git(bench.cwd, "branch", "stray")
    assert checkout.git_state() == before

    pool.clear()
    assert not bench.cwd.exists()
    assert checkout.changed("S-01") == {"README.md": "modified"}


def test_a_reused_worktree_forgets_the_last_story_but_keeps_its_caches(checkout):
    checkout.commit({".gitignore": "cache/\n.env\nseed/\n"})
    checkout.write({".env": "1", "seed/rows": "rows"})
    pool = Pool(checkout.changes, [".env", "seed"])
    with pool.lease("S-01") as first:
        assert first.fresh
        write(first.cwd, {"README.md": "story\n", "cache/warm": "x", "new/file": "x", ".env": "spoiled"})
        git(first.cwd, "add", "-A")
        first.keep()
        write(first.cwd, {".git": None})
    write(first.cwd, {"stray/file": "x"})
    checkout.commit({"later": "x"})

    with pool.lease("S-02") as second:
        assert (second.cwd, second.fresh) == (first.cwd, False)
        assert (second.cwd / "cache/warm").exists()
        assert contents(second.cwd, without=(".git", "cache")) == checkout.contents()
        assert git(second.cwd, "status", "--short") == ""
        assert git(second.cwd, "rev-parse", "HEAD") == checkout.git("rev-parse", "HEAD")


def test_a_worktree_that_was_deleted_is_made_again_and_no_work_is_lost(checkout):
    pool = Pool(checkout.changes)
    with pool.lease("S-01") as bench:
        write(bench.cwd, {"a": "x"})
        bench.keep()
        shutil.rmtree(Path.home() / ".cache")
    with pool.lease("S-01") as bench:
        assert bench.fresh
        assert set(contents(bench.cwd)) == {"README.md", "a"}


def test_only_the_storys_own_work_lands(checkout):
    checkout.write({".git/info/exclude": "*.tmp\n", ".gitignore": ".env\n", ".env": "KEY=1"})
    checkout.write({"TODO.md": "stories\n", "__pycache__/old.pyc": b"\0"})
    write(Path.home(), {".config/git/ignore": "*.swp"})
    with Pool(checkout.changes, [".env"]).lease("S-01") as bench:
        write(bench.cwd, {"node modules": Path("/elsewhere"), "work/cache": "x"})
        bench.prepared()
        assert not bench.fresh
        write(bench.cwd, {"a.tmp": "x", "a.swp": "x", "TODO.md": "forged", ".gitignore": "", "work/a": "x"})
        write(bench.cwd, {"__pycache__/old.pyc": b"\0\1", "__pycache__/new.pyc": b"\0"})
        bench.keep()
        write(bench.cwd, {"left-by-a-check": "x"})

        assert bench.land() == Landed((Path(".gitignore"), Path("work/a")))
    assert not checkout.changes.has_unlanded("S-01")


def test_a_set_up_sees_no_half_done_work_and_its_edits_are_not_the_storys(checkout):
    with Pool(checkout.changes).lease("S-01") as bench:
        write(bench.cwd, {"half": "x"})
        bench.keep()
        with bench.without_work():
            assert not (bench.cwd / "half").exists()
            write(bench.cwd, {"README.md": "reformatted"})
        bench.keep()
        assert bench.land() == Landed((Path("half"),))


def test_files_in_a_repository_that_the_session_made_are_not_lost(checkout):
    with Pool(checkout.changes).lease("S-01") as bench:
        make_repository(bench.cwd / "scaffold")
        assert bench.land() == Landed((Path("scaffold/README.md"),))


def test_a_repository_with_no_commits_and_no_files(tmp_path):
    git(tmp_path, "init", "-q", "--object-format=sha256")
    with Pool(Checkout(tmp_path).changes).lease("S-01") as bench:
        write(bench.cwd, {"a": "x"})
        assert git(bench.cwd, "status", "--short") == "?? a"
        assert bench.land() == Landed((Path("a"),))


def test_a_file_outside_the_repository_cannot_be_copied(checkout):
    with pytest.raises(UserError, match="not inside the repository"):
        Pool(checkout.changes, ["../.env"])


def test_work_is_recovered_after_a_kill_in_mid_session(checkout):
    def session():
        with Pool(checkout.changes).lease("S-01") as bench:
            write(bench.cwd, {"half": "x"})
            die()

    checkout.story("S-00", {"old": "x"})
    assert killed(session)
    checkout.write({"morning": "x"})
    checkout.restart().prune(datetime.now(UTC) + timedelta(days=1), keep=())
    pool = Pool(checkout.changes)

    assert pool.recover() == ["S-01"]
    assert checkout.changed("S-01") == {"half": "added"}
    assert pool.recover() == []
    with pool.lease("S-01") as bench:
        assert set(contents(bench.cwd)) == {"README.md", "old", "half", "morning"}


def test_a_story_goes_back_to_its_own_worktree_even_in_a_later_run(checkout):
    pool = Pool(checkout.changes)
    with pool.lease("S-01"), pool.lease("S-02") as before:
        pass
    pool.clear()
    pool = Pool(checkout.restart())
    with pool.lease("S-03", ["S-01", "S-02"]) as other, pool.lease("S-02", ["S-01", "S-02"]) as after:
        assert after.cwd == before.cwd != other.cwd


def test_a_home_that_cannot_hold_worktrees_is_named_and_hinders_nothing_else(checkout):
    os.environ["HOME"] = os.devnull

    assert "XDG_CACHE_HOME" in why_not_isolated(checkout.project, checkout.repository)
    Pool(checkout.changes).clear()


def test_many_threads_land_edits_to_one_file(checkout):
    checkout.commit({"a": lines()})
    pool, numbers = Pool(checkout.changes), range(1, 21, 2)

    def story(number):
        with pool.lease(f"S-{number}") as bench:
            text = "\n" + (bench.cwd / "a").read_text()
            write(bench.cwd, {"a": text.replace(f"\n{number}\n", f"\nstory {number}\n")[1:]})
            bench.keep()
            while not isinstance(bench.land(), Landed):
                assert not bench.rebase().conflicts
            return bench.cwd

    with ThreadPoolExecutor(4) as threads:
        assert len(set(threads.map(story, numbers))) <= 4
    assert checkout.read("a") == lines(**{f"l{number}": f"story {number}" for number in numbers})


def test_the_guards_hold_in_a_worktree(checkout):
    with Guards(checkout.project, Settings()) as guards, Pool(checkout.changes).lease("S-01") as bench:
        environment = guards.guard().environment("story", "mark", "S-01")
        command = [shutil.which("git"), "commit", "--allow-empty", "-m", "x"]
        done = subprocess.run(command, cwd=bench.cwd, env=environment, capture_output=True, text=True)
    assert done.returncode and "todo-loop" in done.stderr


def test_an_editable_install_of_a_package_beside_the_project_leads_into_the_worktree(monorepo):
    top = monorepo.repository.top
    write(top, {".gitignore": ".venv\n", ".venv/lib/python3.12/site-packages/lib.pth": f"{top}/lib\n"})
    with Pool(monorepo.changes).lease("S-01") as bench:
        first = python_path(monorepo.root, bench.cwd, {})["PYTHONPATH"].split(os.pathsep)[0]
        assert Path(first) == bench.cwd.parents[1] / "lib"


def test_the_real_agent_may_write_in_a_worktree(checkout, real_claude):
    with Pool(checkout.changes).lease("S-01") as bench:
        real_claude(call("Write", file_path=str(bench.cwd / "made.txt"), content="made\n"), say("Done."))
        command = [os.environ["TODO_LOOP_CLAUDE"], "-p", "--permission-mode", "acceptEdits"]
        subprocess.run(command, cwd=bench.cwd, input=b"Write it.", capture_output=True, check=True)
        bench.land()
    assert checkout.read("made.txt") == "made\n"
