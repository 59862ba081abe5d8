import subprocess
from itertools import count
from pathlib import Path

import pytest

from tests.support.git import git
from tests.workspace.checkout import Checkout, killed, lines
from todo_loop.workspace.commits import Committed, NotCommitted, commit, push_command


def committed(checkout, story_id="S-01"):
    result = commit(checkout.changes, story_id, "Do the story")
    assert result == Committed(checkout.git("rev-parse", "HEAD"))
    return checkout.git("show", "--format=", "--name-only").splitlines()


def test_a_commit_holds_the_storys_lines_and_none_of_the_users(checkout):
    checkout.commit({"a": lines()})
    checkout.write({"a": lines(l1="staged"), "staged": "x"})
    checkout.git("add", "-A")
    checkout.write({"a": lines(l1="staged", l8="loose"), "untracked": "x"})
    checkout.story("S-01", {"a": lines(l1="staged", l8="loose", l15="story"), "link": Path("a")})
    files = checkout.contents()

    assert committed(checkout) == ["a", "link"]

    assert checkout.git("show", "HEAD:a") + "\n" == lines(l15="story")
    assert checkout.git("show", ":a") + "\n" == lines(l1="staged", l15="story")
    assert checkout.git("status", "--short").splitlines() == ["MM a", "A  staged", "?? untracked"]
    assert checkout.contents() == files
    assert checkout.git("log", "-1", "--format=%B") == "Do the story\n\nTodo-Loop-Story: S-01"
    committed(checkout)
    assert checkout.git("rev-list", "--count", "HEAD") == "3"


@pytest.mark.parametrize("name", ["README.md", "untracked"])
def test_work_that_cannot_be_parted_from_the_users_is_not_committed(checkout, name):
    checkout.write({".gitattributes": "* merge=union\n", name: "user\n"})
    checkout.story("S-01", {name: "user and story\n"})
    head = checkout.git("rev-parse", "HEAD")

    assert f"cannot be parted from uncommitted work in {name}" in commit(checkout.changes, "S-01", "x").reason
    assert checkout.git("rev-parse", "HEAD") == head


def test_a_draft_that_the_session_staged_does_not_linger_in_the_index(checkout):
    def work():
        checkout.write({"a": "draft\n"})
        checkout.git("add", "a")
        checkout.write({"a": "final\n"})

    checkout.story("S-01", work)
    assert committed(checkout) == ["a"]
    assert checkout.git("status", "--short") == ""


def test_a_commit_goes_through_the_repositorys_filters_and_line_end_rules(checkout):
    checkout.commit({"legacy": "a\r\n"})
    checkout.git("config", "filter.upper.clean", "tr a-z A-Z")
    checkout.commit({".gitattributes": "* text=auto\n*.up filter=upper\n"})
    checkout.story("S-01", {"new": "a\r\n", "legacy": "a\r\nb\r\n", "x.up": "quiet\n"})

    committed(checkout)

    assert [checkout.git("cat-file", "-s", f"HEAD:{name}") for name in ("new", "legacy")] == ["2", "6"]
    assert checkout.git("show", "HEAD:x.up") == "QUIET"
    assert checkout.git("status", "--short") == ""


def test_a_commit_from_a_subfolder(monorepo):
    monorepo.story("S-01", {"main.py": None, "new.py": "x\n"})
    assert committed(monorepo) == ["apps/my [app]/main.py", "apps/my [app]/new.py"]
    assert monorepo.git("status", "--short") == ""


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
def test_the_first_commit_of_a_repository(tmp_path, object_format):
    git(tmp_path, "init", "-q", f"--object-format={object_format}")
    checkout = Checkout(tmp_path)
    checkout.story("S-01", {"a": "x\n"})
    assert committed(checkout) == ["a"]


@pytest.mark.parametrize(
    ("arrange", "reason"),
    [
        (lambda c: c.git("checkout", "-q", "--detach"), "detached"),
        (lambda c: c.write({".git/MERGE_HEAD": ""}), "middle of a merge"),
        (lambda c: c.write({".git/index.lock": ""}), "index.lock"),
        (lambda c: c.git("config", "--global", "--unset", "user.email"), "no identity"),
        (lambda c: c.git("config", "commit.gpgSign", "true"), "sign"),
        (lambda c: c.git("init", "-q", "sub"), "repository of its own"),
        (lambda c: c.changes.undo("S-01"), "changed nothing"),
    ],
)
def test_what_stands_in_the_way_of_a_commit_is_named(checkout, arrange, reason):
    checkout.story("S-01", {"sub/a": "x\n"})
    arrange(checkout)
    result = commit(checkout.changes, "S-01", "x")
    assert isinstance(result, NotCommitted) and reason in result.reason
    assert checkout.git("rev-list", "--count", "HEAD") == "1"


def test_a_commit_killed_at_any_step_is_made_once(checkout):
    for step in count():
        checkout.story("S-01", {"a": f"{step}\n"})
        was_killed = killed(lambda: commit(checkout.changes, "S-01", "x"), at_rename=step)
        committed(checkout)
        assert checkout.git("rev-list", "--count", "HEAD") == str(step + 2)
        assert checkout.git("status", "--short") == ""
        if not was_killed:
            break
    assert step >= 2


@pytest.fixture
def remote(checkout, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote")
    checkout.git("remote", "add", "origin", str(tmp_path / "remote"))
    checkout.git("push", "-qu", "origin", "main")
    return tmp_path / "remote"


def story_commit(checkout):
    checkout.story("S-01", {"a": "x\n"})
    return commit(checkout.changes, "S-01", "x").sha


def test_a_push_publishes_the_storys_commit_and_nothing_else(checkout, remote):
    sha = story_commit(checkout)
    checkout.git("config", "push.followTags", "true")
    checkout.git("tag", "-am", "private", "private")
    checkout.commit({"later": "the user's\n"})

    subprocess.run(push_command(checkout.repository, sha), check=True, capture_output=True)

    assert git(remote, "for-each-ref", "--format=%(refname) %(objectname)") == f"refs/heads/main {sha}"


@pytest.mark.parametrize(
    ("arrange", "reason"),
    [
        (lambda c: c.commit({"mine": "x"}), "commits of your own"),
        (lambda c: c.git("checkout", "-qb", "topic"), "no upstream"),
        (lambda c: c.git("checkout", "-qb", "topic", "origin/main"), "another name"),
        (lambda c: c.write({".git/info/attributes": "a filter=lfs\n"}), "LFS"),
    ],
)
def test_a_push_that_would_surprise_is_refused(checkout, remote, arrange, reason):
    arrange(checkout)
    assert reason in push_command(checkout.repository, story_commit(checkout)).reason
