from itertools import count
from pathlib import Path

import pytest

from tests.workspace.checkout import killed, lines
from todo_loop.errors import UserError
from todo_loop.workspace.changes import Applied, Conflict, Nothing


def test_undo_keeps_later_stories_and_the_users_edits(checkout):
    checkout.write({"a": lines(l1="uncommitted")})
    checkout.story("S-01", {"a": lines(l1="uncommitted", l5="one"), "one/new": "x"})
    checkout.story("S-02", {"a": lines(l1="uncommitted", l5="one", l10="two")})
    checkout.write({"a": (latest := lines(l1="uncommitted", l5="one", l10="two", l15="user"))})

    undone = checkout.changes.undo("S-01")

    assert checkout.read("a") == lines(l1="uncommitted", l10="two", l15="user")
    assert not (checkout.root / "one").exists()
    assert undone.files == (Path("a"), Path("one/new"))
    assert (undone.saved / "a").read_text() == latest
    assert checkout.changes.is_undone("S-01")
    assert checkout.changed("S-01") == {"a": "modified", "one/new": "added"}
    assert checkout.changes.undo("S-01") == Nothing()

    checkout.changes.redo("S-01")

    assert checkout.read("a") == latest
    assert not checkout.changes.is_undone("S-01")
    assert checkout.changes.redo("S-01") == Nothing()


def test_undo_follows_a_file_that_was_renamed_since(checkout):
    checkout.commit({"a": lines()})
    checkout.story("S-01", {"a": lines(l5="one")})
    (checkout.root / "a").rename(checkout.root / "b")
    checkout.changes.undo("S-01")
    assert checkout.read("b") == lines()


@pytest.mark.parametrize("edit", [{"a": lines(l5="user")}, {"a": None}, {"new": "edited\n"}])
def test_a_conflict_is_refused_before_any_file_is_written(checkout, edit):
    checkout.commit({"a": lines()})
    checkout.story("S-01", {"a": lines(l5="one"), "new": "x\n", "harmless": "y\n"})
    checkout.write(edit)
    before = checkout.contents()

    assert checkout.changes.undo("S-01") == Conflict(tuple(map(Path, edit)))
    assert checkout.contents() == before
    assert not checkout.changes.is_undone("S-01")


def test_undo_does_not_delete_a_secret_that_the_story_unignored(checkout):
    checkout.write({".gitignore": ".env\nprivate/\n", ".env": "KEY=1\n", "private/key": "x"})
    before = checkout.contents()
    checkout.story("S-01", {".gitignore": ""})
    checkout.changes.undo("S-01")
    assert checkout.contents() == before


def test_a_file_that_the_story_began_to_ignore_was_not_deleted(checkout):
    checkout.write({"notes": "mine\n"})
    checkout.story("S-01", {".gitignore": "notes\n"})
    assert checkout.changed("S-01") == {".gitignore": "added"}


def test_redo_does_not_overwrite_an_ignored_file(checkout):
    checkout.story("S-01", {".env": "story\n"})
    checkout.changes.undo("S-01")
    checkout.write({".gitignore": ".env\n", ".env": "user\n"})
    assert checkout.changes.redo("S-01") == Conflict((Path(".env"),))
    assert checkout.read(".env") == "user\n"


def test_named_files_are_set_aside_and_come_back_with_the_rest(checkout):
    checkout.story("S-01", {"named": "1", "other": "2"})
    after = checkout.contents()

    checkout.changes.undo("S-01", only=[checkout.root / "named", Path("/elsewhere")])
    assert set(checkout.contents()) == {"README.md", "other"}
    checkout.changes.undo("S-01")
    assert set(checkout.contents()) == {"README.md"}
    checkout.changes.redo("S-01")
    assert checkout.contents() == after


def test_a_running_story_cannot_be_undone_and_is_not_charged_with_anothers_undo(checkout):
    checkout.story("S-01", {"one": "1"})
    checkout.begin("S-02")
    checkout.write({"two": "2"})
    with pytest.raises(UserError, match="still working on S-02"):
        checkout.changes.undo("S-02")

    checkout.changes.undo("S-01")
    checkout.changes.end("S-02")

    assert checkout.changed("S-02") == {"two": "added"}


def test_an_undo_killed_at_any_step_is_finished_by_the_next(checkout):
    checkout.write({"a": "old a\n", "sub/b": "old b\n"})
    before = checkout.contents()
    checkout.story("S-01", {"a": "new a\n", "sub/b": None, "c": "new c\n"})
    after = checkout.contents()

    for step in count():
        if not killed(lambda: checkout.changes.undo("S-01"), at_rename=step):
            break
        assert isinstance(checkout.restart().undo("S-01"), Applied)
        assert checkout.contents() == before
        checkout.changes.redo("S-01")
        assert checkout.contents() == after
    assert step >= 4


def test_an_edit_made_after_a_killed_undo_stays(checkout):
    checkout.write({"a": lines(), "b": lines(l20="b")})
    checkout.story("S-01", {"a": lines(l1="story"), "b": lines(l1="story", l20="b")})
    assert killed(lambda: checkout.changes.undo("S-01"), at_rename=2)
    checkout.write({"b": lines(l1="story", l10="user", l20="b")})

    checkout.restart().undo("S-01")

    assert (checkout.read("a"), checkout.read("b")) == (lines(), lines(l10="user", l20="b"))
