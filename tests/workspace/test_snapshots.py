import os
import shutil
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from tests.support.git import git, make_repository
from tests.workspace.checkout import Checkout, lines, write
from todo_loop.errors import UserError
from todo_loop.workspace.changes import Applied, Changes, FileChange, Nothing
from todo_loop.workspace.git import Repository


def test_a_folder_outside_git_has_no_repository(tmp_path):
    assert Repository.find(tmp_path) is None


def test_the_users_git_folder_keeps_every_byte_and_no_hook_runs(checkout):
    checkout.write({"README.md": "stashed\n"})
    checkout.git("stash")
    checkout.write({"staged": "1\n", ".git/hooks/post-index-change": "#!/bin/sh\ntouch hooked\n"})
    checkout.git("add", "staged")
    (checkout.root / ".git/hooks/post-index-change").chmod(0o755)
    before = checkout.git_state()

    checkout.story("S-01", {"new": "x\n", "staged": "2\n"})
    checkout.changes.undo("S-01")
    checkout.changes.redo("S-01")

    assert checkout.git_state() == before
    assert set(checkout.contents()) == {"README.md", "staged", "new"}


def test_a_change_survives_gc_clean_and_a_move_and_is_not_mirrored(checkout, tmp_path):
    checkout.story("S-01", {"README.md": "secret\n"})
    checkout.git("gc", "-q", "--prune=now")
    checkout.git("clean", "-xdff")
    git(tmp_path, "init", "-q", "--bare", "remote")
    checkout.git("push", "-q", "--mirror", str(tmp_path / "remote"))
    moved = Checkout(checkout.root.rename(tmp_path / "moved"))

    assert b"+secret" in moved.changes.diff("S-01")
    assert moved.git("hash-object", "README.md") not in git(
        tmp_path / "remote", "cat-file", "--batch-all-objects", "--batch-check"
    )


def test_inherited_git_variables_do_not_redirect_a_snapshot(checkout, tmp_path):
    os.environ.update(GIT_DIR=str(tmp_path / "elsewhere"), GIT_INDEX_FILE=str(tmp_path / "index"))
    checkout.story("S-01", {"new": "x\n"})
    assert checkout.changed("S-01") == {"new": "added"}
    assert not (tmp_path / "index").exists()


def test_the_backlog_the_state_and_ignored_files_are_no_part_of_a_change(checkout):
    checkout.commit({".gitignore": "*.log\n", "TODO.md": Path("docs/plan.md"), "docs/plan.md": "old\n"})
    checkout.story("S-01", {"docs/plan.md": "new\n", "a.log": "x", ".local/todo-loop/x": "x", "a.py": "x"})
    assert checkout.changed("S-01") == {"a.py": "added"}


def test_tracked_files_count_even_if_ignored_or_assumed_unchanged(checkout):
    checkout.commit({"kept.log": "1\n", "assumed": "1\n", "skipped": "1\n"})
    checkout.commit({".gitignore": "*.log\n"})
    checkout.git("update-index", "--assume-unchanged", "assumed")
    checkout.git("update-index", "--skip-worktree", "skipped")
    checkout.story("S-01", {"kept.log": "2\n", "assumed": "2\n", "skipped": "2\n"})
    assert checkout.changed("S-01") == dict.fromkeys(["kept.log", "assumed", "skipped"], "modified")


def test_a_project_in_a_subfolder_covers_that_folder_by_the_repositorys_rules(monorepo):
    monorepo.story("S-01", {"main.py": "new\n", "x.log": "x", "../../lib/shared.py": "other\n"})
    assert monorepo.changed("S-01") == {"main.py": "modified"}
    monorepo.changes.undo("S-01")
    assert (monorepo.read("main.py"), monorepo.read("../../lib/shared.py")) == ("main\n", "other\n")


def test_a_project_that_its_repository_ignores_still_has_undo(checkout):
    checkout.write({".gitignore": "*\n", "play/a": "1\n", "play/.gitignore": "*.log\n"})
    inner = Checkout(checkout.root / "play")
    inner.story("S-01", {"a": "2\n", "x.log": "x"})
    assert inner.changed("S-01") == {"a": "modified"}


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_a_repository_with_no_commits(tmp_path, object_format):
    git(tmp_path, "init", "-q", f"--object-format={object_format}")
    checkout = Checkout(tmp_path)
    checkout.story("S-01", {"a/b": "x\n"})
    assert checkout.changed("S-01") == {"a/b": "added"}
    checkout.changes.undo("S-01")
    assert not (tmp_path / "a").exists()


def test_a_linked_worktree_keeps_its_own_changes(checkout, tmp_path):
    checkout.git("worktree", "add", "-q", str(tmp_path / "linked"))
    linked = Checkout(tmp_path / "linked")
    linked.story("S-01", {"a": "x\n"})
    assert (linked.changed("S-01"), checkout.changed("S-01")) == ({"a": "added"}, {})


def test_files_in_nested_repositories_are_captured_like_any_others(checkout):
    make_repository(checkout.root / "module")
    checkout.commit({})
    git(checkout.root, "init", "-q", "empty")
    checkout.write({"empty/.gitignore": "*.o\n"})
    before = checkout.contents()

    checkout.story("S-01", {"module/README.md": "new\n", "empty/a.c": "x", "empty/a.o": "x"})

    assert checkout.changed("S-01") == {"module/README.md": "modified", "empty/a.c": "added"}
    checkout.changes.undo("S-01")
    checkout.write({"empty/a.o": None})
    assert checkout.contents() == before


ODD_NAMES = ["日本語.txt", "a b", "-rf", "line\nbreak", "tab\t", 'q"uote', ":(glob)*", "back\\slash", "end."]


def test_undo_and_redo_are_exact_for_every_kind_of_file(checkout):
    checkout.git("config", "core.autocrlf", "true")
    checkout.git("config", "filter.absent.clean", "no-such-program")
    checkout.git("config", "filter.absent.required", "true")
    checkout.write({".gitattributes": "* text=auto ident\n*.big filter=absent\n", "a.big": "big\n"})
    checkout.write({"crlf": "a\r\nb\n$Id$\r\n", "binary": b"\0\xff\r\n", "link": Path("./a//b/"), "key": "k"})
    checkout.write({"file": "x", "folder/in": "x", "run": "x", "was-link": Path("crlf"), "gone-key": "k"})
    checkout.write(dict.fromkeys(ODD_NAMES, "old"))
    for name in ("key", "gone-key"):
        (checkout.root / name).chmod(0o600)
    before = checkout.contents()

    def work():
        shutil.rmtree(checkout.root / "folder")
        checkout.write({"file": None, "file/in": "y", "folder": "y", "was-link": "y", "gone-key": None})
        checkout.write({"crlf": "c\r\n", "binary": b"\0\1", "link": Path("/"), "key": "k2", "a.big": "b\n"})
        checkout.write(dict.fromkeys(ODD_NAMES, "new"))
        (checkout.root / "run").chmod(0o755)
        os.mkfifo(checkout.root / "pipe")

    checkout.story("S-01", work)
    after = checkout.contents()

    assert isinstance(checkout.changes.undo("S-01"), Applied)
    assert checkout.contents() == before
    assert isinstance(checkout.changes.redo("S-01"), Applied)
    assert checkout.contents() == after


def test_a_folder_replaced_by_a_symlink_is_not_followed(checkout, tmp_path):
    checkout.commit({"lib/a": "mine\n"})
    write(tmp_path, {"outside/a": "outside\n"})

    def work():
        shutil.rmtree(checkout.root / "lib")
        checkout.write({"lib": tmp_path / "outside"})

    checkout.story("S-01", work)
    assert checkout.changed("S-01") == {"lib": "added", "lib/a": "deleted"}
    checkout.changes.undo("S-01")
    assert (checkout.read("lib/a"), (tmp_path / "outside/a").read_text()) == ("mine\n", "outside\n")


def test_two_processes_taking_snapshots_do_not_mislead_each_other(checkout):
    first = checkout.changes.snapshots.take()
    checkout.write({"new": "x"})
    other = Checkout(checkout.root).changes.snapshots.take()
    assert checkout.changes.snapshots.take() == other != first


def test_a_damaged_index_and_a_stale_lock_are_survived(checkout):
    checkout.begin("S-01")
    store = checkout.changes.snapshots.store
    write(store.folder, {"index": "garbage", "index.lock": ""})
    checkout.write({"new": "x"})
    checkout.changes.end("S-01")
    assert checkout.changed("S-01") == {"new": "added"}


def test_diff_joins_a_storys_sessions_and_leaves_out_what_came_between(checkout):
    checkout.commit({"a": lines(), "old": "x\n"})
    checkout.story("S-01", {"a": lines(l1="first"), "draft": "x\n"})
    checkout.write({"a": lines(l1="first", l10="user")})
    checkout.story("S-01", {"a": lines(l1="first", l10="user", l20="last"), "draft": None, "old": None})
    checkout.story("S-01", {"image": b"\0"})

    patch = checkout.changes.diff("S-01").decode()

    assert "+first" in patch and "+last" in patch and "+user" not in patch and "draft" not in patch
    assert checkout.changes.files("S-01") == [
        FileChange(Path("a"), "modified", 2, 2),
        FileChange(Path("image"), "added", 0, 0),
        FileChange(Path("old"), "deleted", 0, 1),
    ]
    assert b"3 files changed" in checkout.changes.diff("S-01", stat=True)
    assert checkout.changes.diff("S-02") == b""


def test_a_crashed_session_gets_its_own_edits_but_not_the_mornings(checkout):
    checkout.begin("S-01")
    checkout.write({"night": "x", "morning": "x"})
    crash = datetime.now(UTC) - timedelta(hours=1)
    os.utime(checkout.root / "night", (0, crash.timestamp() - 60))

    assert checkout.restart().recover(until=crash) == ["S-01"]
    assert checkout.changed("S-01") == {"night": "added"}
    assert checkout.changes.recover() == []


def test_prune_frees_old_changes_but_not_recent_kept_or_running_ones(checkout, clock):
    checkout.changes = Changes(checkout.changes.snapshots, clock)
    checkout.story("S-01", {"a": "kept\n"})
    checkout.story("S-02", {"b": "only in an old story\n"})
    blob = checkout.git("hash-object", "b")
    checkout.write({"b": None})
    clock.suspend(86400)
    checkout.story("S-03", {"c": "recent\n"})
    checkout.write({"d": "before\n"})
    checkout.begin("S-04")
    checkout.write({"d": "after\n"})
    checkout.changes.snapshots.take()

    checkout.changes.prune(clock.now() - timedelta(hours=1), keep={"S-01"})

    checkout.changes.end("S-04")
    assert checkout.changes.snapshots.store.git.attempt("cat-file", "-e", blob).code
    assert checkout.changes.undo("S-02") == Nothing()
    for story_id in ("S-01", "S-03", "S-04"):
        checkout.changes.undo(story_id)
    assert (set(checkout.contents()), checkout.read("d")) == ({"README.md", "d"}, "before\n")


def test_a_damaged_record_is_named(checkout):
    checkout.story("S-01", {"a": "x"})
    write(checkout.repository.vault, {"stories/S-01.json": "{"})
    with pytest.raises(UserError, match=r"S-01\.json is damaged"):
        checkout.changes.diff("S-01")
