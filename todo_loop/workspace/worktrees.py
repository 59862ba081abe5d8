"""One of the folders in which stories are worked on side by side.

It is no `git worktree` of the user's repository: those show in its listings and share its stash.
"""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from todo_loop.workspace.git import GitError, Repository
from todo_loop.workspace.outposts import StandIn, make_private, remove, users_folder
from todo_loop.workspace.snapshots import Snapshots
from todo_loop.workspace.trees import Pair
from todo_loop.workspace.views import View

_MOST_LEFT_OUT = 200


class Worktree:
    def __init__(self, snapshots: Snapshots, folder: Path) -> None:
        repository, store = snapshots.repository, snapshots.store
        self.folder = folder
        self.top = folder / "files" / repository.top.name
        self.cwd = self.top / repository.prefix
        self.is_set_up = False
        self._snapshots = snapshots
        self._is_made = False
        self._excludes = folder / "excludes"
        self._left_out: set[str] = set()
        # Within the user's git folder, the stand-in comes under the same guards as their repository.
        self._stand_in = StandIn(repository, stand_ins(repository) / folder.name, self.top)
        index = folder / "index"
        rules = store.git_in(self.top, index).using(f"core.excludesFile={self._excludes}")
        self.view = View(store, self.top, "", index, rules, snapshots.whole.ours, _is_bytecode)

    def show(self, tree: str, copy: Sequence[str], *, instead_of: str | None = None) -> None:
        """Make the files equal to `tree`. Ignored ones, such as dependencies and caches, stay.

        `instead_of` is the tree that the same story has had so far. Its edits to copied files stay too.
        """
        try:
            self._show(tree, copy, instead_of)
        except (GitError, OSError):
            # A session can leave it in any state.
            remove(self.folder)
            self._show(tree, copy, None)

    def leave_out_what_is_new(self) -> None:
        """File by file where they are few, since a story may put work of its own in the same folder."""
        question = ("ls-files", "-z", "--others", "--exclude-standard")
        new = self.view.rules.run(*question).fields
        if len(new) > _MOST_LEFT_OUT:
            new = self.view.rules.run(*question, "--directory").fields
        self._leave_out(path.rstrip("/") for path in new)

    def _show(self, tree: str, copy: Sequence[str], instead_of: str | None) -> None:
        if not (self._is_made and self.top.is_dir()):
            self._make()
            instead_of = None
        if instead_of:
            self._forget_bytecode(Pair(instead_of, tree))
        else:
            self._copy_in(copy)
        self.view.unlock_index()
        self.view.git.run("read-tree", "--reset", "-u", tree)
        with self.view.rules.start("clean", "-ffdq") as cleaning:
            self._stand_in.follow()
            cleaning.reply().checked()
        remove(self.top / ".git")
        (self.top / ".git").write_bytes(os.fsencode(f"gitdir: {self._stand_in.git_dir}\n"))
        self.cwd.mkdir(parents=True, exist_ok=True)

    def _forget_bytecode(self, change: Pair) -> None:
        """Python trusts it for a source of the same size that was written in the same second."""
        for edit in self.view.store.trees.edits(change):
            source = self.top / edit.path
            if source.suffix == ".py":
                for compiled in source.parent.glob(f"__pycache__/{glob.escape(source.stem)}.*.pyc"):
                    compiled.unlink()

    def _make(self) -> None:
        make_private(self.folder)
        self.top.mkdir(parents=True, exist_ok=True)
        self._stand_in.make()
        self._excludes.write_bytes(_own_excludes(self._snapshots.repository))
        self._left_out.clear()
        self._is_made, self.is_set_up = True, False

    def _copy_in(self, patterns: Sequence[str]) -> None:
        root, top = self._snapshots.project.root, self._snapshots.repository.top
        found = {Path(os.path.normpath(root / name)) for name in _matches(root, patterns)}
        # The backlog is in no snapshot. Without it, `git status` would say that it was deleted.
        backlog = {top / name for name in self.view.ours if (top / name).is_file()}
        for source in sorted(found | backlog):
            name = source.relative_to(top)
            target = self.top / name
            if source.is_dir() and self.is_set_up:
                continue
            if not target.parent.resolve().is_relative_to(self.top):
                continue
            remove(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir():
                shutil.copytree(source, target, symlinks=True, ignore=shutil.ignore_patterns(".git"))
            elif source.is_file():
                shutil.copy2(source, target)
                self._leave_out([str(name)])

    def _leave_out(self, paths: Iterable[str]) -> None:
        new = set(paths) - self._left_out
        self._left_out |= new
        patterns = (re.sub(r"[][*?\\ ]", r"\\\g<0>", path).replace("\n", "?") for path in new)
        with self._excludes.open("ab") as file:
            file.write(os.fsencode("".join(f"/{pattern}\n" for pattern in patterns)))


def stand_ins(repository: Repository) -> Path:
    return repository.vault / "worktrees"


def _matches(root: Path, patterns: Sequence[str]) -> list[str]:
    return [
        name
        for pattern in patterns
        for name in glob.glob(pattern, root_dir=root, recursive=True, include_hidden=True)  # noqa: PTH207
    ]


def _own_excludes(repository: Repository) -> bytes:
    """The user's ignore rules from outside the working tree, weakest first."""
    usual = users_folder("XDG_CONFIG_HOME", ".config") / "git/ignore"
    personal = repository.git.attempt("config", "--type=path", "core.excludesFile").text or usual
    rules = b""
    for path in (repository.top / personal, repository.common_dir / "info/exclude"):
        with suppress(OSError):
            rules += path.read_bytes() + b"\n"
    return rules


def _is_bytecode(path: str) -> bool:
    """Where a project does not ignore it, it would put any two stories that run Python in conflict."""
    return "__pycache__/" in path
