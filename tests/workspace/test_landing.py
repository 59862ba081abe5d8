import os
from itertools import count
from pathlib import Path

import pytest

from tests.workspace.checkout import contents, killed, lines, write
from todo_loop.errors import UserError
from todo_loop.workspace.changes import Applied, Nothing
from todo_loop.workspace.commits import commit
from todo_loop.workspace.landing import restore_in_place
from todo_loop.workspace.pool import Conflict, Landed, Moved, Pool, Rebased

A = (Path("a"),)


@pytest.fixture
def pool(checkout):
    checkout.commit({"a": lines()})
    return Pool(checkout.changes)


def leave_unlanded(pool, files):
    with pool.lease("S-01") as bench:
        write(bench.cwd, files)


def test_landed_work_is_an_ordinary_change(checkout, pool):
    checkout.write({"a": lines(l1="user")})
    before = checkout.contents()
    with pool.lease("S-01") as bench:
        write(bench.cwd, {"a": lines(l1="user", l9="story"), "key": "k", "run": "x", "README.md": None})
        (bench.cwd / "key").chmod(0o600)
        (bench.cwd / "run").chmod(0o755)
        bench.keep()
        shown = checkout.changes.diff("S-01")
        assert b"+story" in shown and checkout.contents() == before
        with pytest.raises(UserError, match="still working"):
            checkout.changes.undo("S-01")

        assert bench.rebase() == Rebased(False, [])
        assert isinstance(bench.land(), Landed)
        assert checkout.contents() == contents(bench.cwd)

    assert checkout.changes.diff("S-01") == shown
    commit(checkout.changes, "S-01", "Do it")
    assert checkout.git("show", "HEAD:a") + "\n" == lines(l9="story")
    checkout.changes.undo("S-01")
    assert checkout.contents() == before


def test_work_lands_only_on_the_base_that_was_checked(checkout, pool):
    with pool.lease("S-01") as bench:
        write(bench.cwd, {"a": lines(l9="story")})
        bench.keep()
        checkout.write({"a": lines(l1="user")})

        assert bench.land() == Moved()
        assert bench.rebase() == Rebased(True, [])
        assert (bench.cwd / "a").read_text() == lines(l1="user", l9="story")
        assert checkout.read("a") == lines(l1="user")

        checkout.write({"a": lines(l1="user", l20="again")})
        assert bench.land(merge=True) == Landed(A)
    assert checkout.read("a") == lines(l1="user", l9="story", l20="again")
    assert b"+user" not in checkout.changes.diff("S-01")


def test_of_two_stories_that_edit_one_line_the_second_mends_it_in_its_worktree(checkout, pool):
    with pool.lease("S-01") as first, pool.lease("S-02") as second:
        write(first.cwd, {"a": lines(l5="one")})
        write(second.cwd, {"a": lines(l5="two"), "b": "harmless"})
        first.land()
        landed = checkout.contents()

        assert second.land(merge=True) == Conflict(A)
        assert second.rebase() == Rebased(True, ["a"])
        assert "one\n=======\ntwo\n" in (second.cwd / "a").read_text()
        second.keep()
        assert second.land(merge=True) == Conflict(A)
        (second.cwd / "a").rename(second.cwd / "renamed")
        second.keep()
        assert second.land() == Conflict((Path("renamed"),))
        assert checkout.contents() == landed

        write(second.cwd, {"renamed": None, "a": lines(l5="one and two")})
        second.keep()
        assert second.land() == Landed((Path("a"), Path("b")))
    checkout.changes.undo("S-02")
    assert checkout.contents() == landed


def test_a_conflict_that_nobody_mended_leaves_the_work_as_it_was(checkout, pool):
    leave_unlanded(pool, {"a": lines(l5="story")})
    checkout.write({"a": lines(l5="user")})
    with pool.lease("S-01") as bench:
        assert bench.conflicts == ["a"]
    assert restore_in_place(checkout.changes, "S-01") == Conflict(A)

    checkout.write({"a": lines()})
    with pool.lease("S-01") as bench:
        assert (bench.conflicts, (bench.cwd / "a").read_text()) == ([], lines(l5="story"))


def test_markers_in_kept_work_stay_a_conflict(checkout, pool):
    leave_unlanded(pool, {"a": lines(l5="story")})
    checkout.write({"a": lines(l5="user")})
    leave_unlanded(pool, {"b": "more work"})

    assert restore_in_place(checkout.changes, "S-01") == Conflict(A)
    with pool.lease("S-01") as bench:
        assert bench.conflicts == ["a"]


@pytest.mark.parametrize(
    ("story", "user"),
    [({"x": b"\0story"}, {"x": b"\0user"}), ({"x": b"\0story"}, {"x/in": b"\0user"})],
    ids=["binary", "file against folder"],
)
def test_a_conflict_without_markers_keeps_both_sides_and_does_not_land(checkout, pool, story, user):
    leave_unlanded(pool, story)
    checkout.write(user)
    with pool.lease("S-01") as bench:
        assert "x~TODO_LOOP_STORY" in bench.conflicts
        assert {b"\0story", b"\0user"} <= {data for data, _ in contents(bench.cwd).values()}
        bench.keep()
        assert bench.land() == Conflict((Path("x~TODO_LOOP_STORY"),))


def test_a_file_that_the_user_deleted_does_not_come_back_unasked(checkout, pool):
    leave_unlanded(pool, {"a": lines(l5="story")})
    checkout.write({"a": None})
    with pool.lease("S-01") as bench:
        assert bench.land() == Conflict(A)


def test_landing_does_not_overwrite_a_file_that_the_user_ignores(checkout, pool):
    checkout.write({".gitignore": ".env\n", ".env": "user\n"})
    with pool.lease("S-01") as bench:
        write(bench.cwd, {".gitignore": "", ".env": "story\n"})
        assert bench.land() == Conflict((Path(".env"),))
    assert (checkout.read(".env"), checkout.read(".gitignore")) == ("user\n", ".env\n")


def test_an_edit_that_is_saved_while_its_file_is_being_landed_is_merged(checkout, pool, monkeypatch):
    def save_once(_descriptor):
        if (checkout.root / ".writing.todo-loop-tmp").exists():
            monkeypatch.undo()
            checkout.write({"a": lines(l1="user")})

    with pool.lease("S-01") as bench:
        write(bench.cwd, {"a": lines(l9="story"), "b": "new"})
        bench.keep()
        monkeypatch.setattr(os, "fsync", save_once)
        assert bench.land() == Conflict(A)
        assert bench.rebase() == Rebased(True, []) and bench.land() == Landed(A)
    assert checkout.read("a") == lines(l1="user", l9="story")
    assert checkout.changed("S-01") == {"a": "modified", "b": "added"}


def test_a_project_in_a_subfolder_lands_its_edits_to_the_rest_of_the_repository_too(monorepo):
    with Pool(monorepo.changes).lease("S-01") as bench:
        write(bench.cwd, {"main.py": "new\n", "../../lib/shared.py": "new\n", "x.log": "ignored"})
        bench.keep()
        assert monorepo.changed("S-01") == {"main.py": "modified"}
        assert bench.land() == Landed((Path("main.py"), Path("../../lib/shared.py")))

    assert monorepo.read("../../lib/shared.py") == "new\n"
    monorepo.changes.undo("S-01")
    assert monorepo.read("main.py") == "main\n"


def test_a_run_in_place_picks_up_unlanded_work(checkout, pool):
    leave_unlanded(pool, {"a": lines(l5="first")})
    checkout.write({"a": lines(l20="user")})

    assert restore_in_place(checkout.changes, "S-01").files == A
    assert restore_in_place(checkout.changes, "S-01") == Nothing()
    checkout.story("S-01", {"a": lines(l5="first", l10="second", l20="user")})

    checkout.changes.undo("S-01")
    assert checkout.read("a") == lines(l20="user")


def test_undo_withdraws_unlanded_work_and_redo_brings_it_back(checkout, pool):
    leave_unlanded(pool, {"b": "x"})

    assert isinstance(checkout.changes.undo("S-01"), Applied)
    assert checkout.changes.is_undone("S-01")
    with pool.lease("S-01") as bench:
        assert not (bench.cwd / "b").exists()

    assert isinstance(checkout.changes.redo("S-01"), Applied)
    with pool.lease("S-01") as bench:
        assert (bench.cwd / "b").exists()


def test_a_kill_at_any_step_of_a_rebase_and_landing_loses_nothing_and_lands_once(checkout, pool):
    def finish():
        with Pool(checkout.restart()).lease("S-01") as bench:
            checkout.write({"user": "x"})
            bench.rebase()
            assert isinstance(bench.land(), Landed)

    for step in count():
        leave_unlanded(pool, {"a": lines(l5="story"), "b/c": "new\n", "README.md": None})
        if not killed(finish, at_rename=step):
            break
        Pool(checkout.restart()).recover()
        assert (checkout.read("a") == lines()) is checkout.changes.has_unlanded("S-01")
        finish()
        assert set(checkout.contents()) == {"a", "b/c", "user"}
        assert checkout.changed("S-01") == {"README.md": "deleted", "a": "modified", "b/c": "added"}
        checkout.changes.undo("S-01")
        checkout.write({"user": None})
    assert step >= 5
