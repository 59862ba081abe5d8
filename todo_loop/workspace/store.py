"""The git directory that holds a project's snapshots.

It shares no object, ref or setting with the user's repository. So nothing that the user does there can
publish or damage a snapshot, and no filter or line-end rule comes between a file and its copy.
"""

import fcntl
import json
import os
import shutil
import stat
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from todo_loop import files
from todo_loop.workspace.git import Git, Repository
from todo_loop.workspace.trees import SIDES, Trees

_ATTRIBUTES = "* -text -filter -ident !eol !working-tree-encoding !merge !diff\n"
_SETTINGS = (
    "core.ignoreCase=false",
    "core.protectNTFS=false",
    "core.compression=1",
    "core.fsync=objects",
    "core.fsyncMethod=batch",
)


class Store:
    def __init__(self, repository: Repository, root: Path) -> None:
        self._repository = repository
        self._turn = threading.RLock()
        self._held = False
        self._modes_file = repository.vault / "modes.json"
        self._bare = Git(root, settings=_SETTINGS).using(
            GIT_CONFIG_GLOBAL=os.devnull, GIT_CONFIG_NOSYSTEM="1"
        )
        self.folder = repository.vault / "store"
        self.index = self.folder / "index"
        self.whole_index = self.folder / "whole-index"
        self.scratch = repository.vault / "scratch"
        self.git = self._bare.using(GIT_DIR=self.folder, GIT_WORK_TREE=root)
        self.trees = Trees(self.git, self.scratch)

    def git_in(self, root: Path, index: Path) -> Git:
        return replace(self.git, folder=root).using(GIT_WORK_TREE=root, GIT_INDEX_FILE=index)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Have the store, made if need be, to ourselves. Calls may nest."""
        with self._turn:
            if self._held:
                yield
                return
            with (self._repository.make_vault() / "lock").open("a") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                self._prepare()
                self._held = True
                try:
                    yield
                finally:
                    self._held = False

    def modes(self) -> dict[str, int]:
        """The last known permissions of private and read-only files, which a git tree cannot hold."""
        known: dict[str, int] = json.loads(files.read_text(self._modes_file) or "{}")
        return known

    def note_modes(self, prefix: str, seen: Mapping[str, int]) -> None:
        known = self.modes()
        latest = known | {
            prefix + path: stat.S_IMODE(mode) for path, mode in seen.items() if stat.S_ISREG(mode)
        }
        unusual = {path: mode for path, mode in latest.items() if mode & 0o604 != 0o604}
        if unusual != known:
            files.replace(self._modes_file, json.dumps(unusual).encode())

    def keep_only(self, trees: Iterable[str]) -> None:
        """Reclaim the space of all but these trees and the latest snapshot."""
        listing = "".join(f"040000 tree {tree}\t{tree}\n" for tree in set(trees))
        kept = self.git.run("mktree", feed=listing.encode()).text
        self.whole_index.unlink(missing_ok=True)
        self.git.run("update-ref", "refs/kept", kept)
        self.git.run("repack", "-a", "-d", "-q", "-n", "--window=0", "--no-write-bitmap-index")
        self.git.run("prune", "--expire=now")

    def _prepare(self) -> None:
        # Whatever is here was left by a holder of the lock that was killed.
        for lock in ("refs/kept", *SIDES):
            (self.folder / f"{lock}.lock").unlink(missing_ok=True)
        self.scratch.mkdir(exist_ok=True)
        for leftover in self.scratch.iterdir():
            shutil.rmtree(leftover, ignore_errors=True)
        if not self.folder.exists():
            draft = self.scratch / "store"
            self._bare.run("init", "-q", "--bare", "--template=", "--object-format=sha1", str(draft))
            (draft / "info").mkdir()
            files.replace(draft / "info/attributes", _ATTRIBUTES.encode())
            draft.rename(self.folder)
