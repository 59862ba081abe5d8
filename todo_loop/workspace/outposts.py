"""What worktrees and throwaway copies share: their place, and a repository that stands in for the user's."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from todo_loop.workspace.git import Git, Repository

DEPENDENCIES = frozenset({"node_modules", ".venv", "venv"})
# What decides how files compare. Remotes and hooks stay behind, so that nothing leads out of the stand-in.
_SHARED_SETTINGS = r"^(core\.(autocrlf|eol|excludesfile|attributesfile)$|filter\.|diff\.|user\.)"
_SHARED_FILES = ("info/exclude", "info/attributes")


def outposts() -> Path:
    """Within the project, test runners would collect the copies. Within .git, no agent may edit them."""
    return (users_folder("XDG_CACHE_HOME", ".cache") / "todo-loop").resolve()


def users_folder(variable: str, usual: str) -> Path:
    given = Path(os.environ.get(variable, ""))
    # Unlike Path.home, this has an answer for an account without a home.
    return given if given.is_absolute() else Path("/", os.path.expanduser("~"), usual)  # noqa: PTH111


def make_private(folder: Path) -> Path:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def remove(path: Path) -> None:
    """Remove whatever is there. Only folders are made writable: a file may be a hard link to the user's."""
    if not os.path.lexists(path):
        return
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    shutil.rmtree(path, ignore_errors=True)
    with suppress(OSError):
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


@dataclass(frozen=True)
class StandIn:
    """A repository that reads the user's history and has its own refs, index, stash and settings."""

    repository: Repository
    git_dir: Path
    top: Path

    def make(self) -> None:
        source = self.repository.common_dir
        remove(self.git_dir)
        options = ("-q", "--mirror", "--shared", "--template=")
        Git(self.top).using("clone.defaultRemoteName=origin").run(
            "clone", *options, "--", str(source), str(self.git_dir)
        )
        configure = ("config", "--file", str(self.git_dir / "config"))
        git = Git(self.top).using(GIT_DIR=self.git_dir)
        git.run(*configure, "--remove-section", "remote.origin")
        git.run(*configure, "core.bare", "false")
        question = ("config", "--local", "--includes", "-z", "--get-regexp", _SHARED_SETTINGS)
        for setting in self.repository.git.attempt(*question).fields:
            name, given, value = setting.partition("\n")
            git.run(*configure, "--add", name, value if given else "true")
        (self.git_dir / "info").mkdir(exist_ok=True)
        for name in _SHARED_FILES:
            with suppress(FileNotFoundError):
                shutil.copyfile(source / name, self.git_dir / name)

    def follow(self) -> None:
        """Move to the user's commit, with nothing staged. No working file is touched."""
        git = Git(self.top).using(GIT_DIR=self.git_dir, GIT_WORK_TREE=self.top)
        if head := self.repository.git.attempt("rev-parse", "-q", "--verify", "HEAD").output:
            (self.git_dir / "HEAD").write_bytes(head)
        (self.git_dir / "index.lock").unlink(missing_ok=True)
        git.run("reset", "-q", "--no-refresh")
