import subprocess
from pathlib import Path

from tests.support.git import git, make_repository
from tests.workspace.checkout import contents, die, killed, write
from todo_loop.project import Project
from todo_loop.workspace.copies import throwaway_copy


def test_the_copy_is_the_project_as_it_is_now_and_is_removed(checkout):
    checkout.commit({".gitignore": "node_modules/\n.env\n", "gone": "x", "link": Path("README.md")})
    checkout.write({"gone": None, "new": "x", ".env": "KEY=1", "node_modules/a/index.js": "a"})
    checkout.write({".local/todo-loop/.gitignore": "*\n", "README.md": "edited\n"})

    with throwaway_copy(checkout.project) as folder:
        assert contents(folder) == checkout.contents()
        assert not (folder / ".local/todo-loop").exists()
        for question in ("status --short", "diff", "log"):
            assert git(folder, *question.split()) == checkout.git(*question.split())

    assert not folder.exists()


def test_neither_git_nor_deleting_reaches_the_users_files_or_repository(checkout, tmp_path):
    git(tmp_path, "init", "-q", "--bare", "remote")
    checkout.git("remote", "add", "origin", str(tmp_path / "remote"))
    make_repository(tmp_path / "library")
    checkout.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", str(tmp_path / "library"))
    checkout.commit({".gitignore": "node_modules/\n*.db\n", "src/a": "a", "absolute": checkout.root / "src"})
    checkout.write({"node_modules/a/index.js": "a", "node_modules/b/index.js": "b", "dev.db": "rows"})
    before = checkout.contents(), checkout.git_state()
    script = """
        echo more >> node_modules/b/index.js
        echo more >> dev.db; echo more >> README.md; git stash; git -C library commit --allow-empty -m x
        git tag v1; git branch -D main; git push --mirror origin; git gc --prune=now
        rm absolute/a node_modules/a/index.js; rm -rf node_modules/*/ node_modules/
        git clean -xdff; rm -rf .git
    """

    with throwaway_copy(checkout.project) as folder:
        subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True, check=True)
        assert not (folder / "node_modules").exists()

    assert (checkout.contents(), checkout.git_state()) == before
    assert git(tmp_path / "remote", "for-each-ref") == ""


def test_a_project_in_a_subfolder_comes_with_its_neighbours(monorepo):
    with throwaway_copy(monorepo.project) as folder:
        assert (folder / "main.py").exists() and (folder / "../../lib/shared.py").exists()
        assert git(folder, "status", "--short") == ""


def test_outside_git_the_copy_finds_no_repository_above_it(tmp_path):
    make_repository(Path.home())
    write(tmp_path, {"a": "x", "node_modules/b": "y"})
    with throwaway_copy(Project.at(tmp_path)) as folder:
        assert contents(folder) == contents(tmp_path)
        assert subprocess.run(["git", "status"], cwd=folder, capture_output=True).returncode == 128


def test_a_killed_graders_copy_is_removed_but_a_running_ones_is_not(checkout):
    def grade():
        with throwaway_copy(checkout.project):
            die()

    assert killed(grade)
    with throwaway_copy(checkout.project) as first, throwaway_copy(checkout.project) as second:
        assert set(Path.home().rglob("README.md")) == {first / "README.md", second / "README.md"}
