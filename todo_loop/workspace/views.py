"""Capturing one folder in the store, byte for byte."""

import os
import stat
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from todo_loop.workspace.git import Git, GitError, nul_separated
from todo_loop.workspace.listing import Listing, list_files
from todo_loop.workspace.store import Store

# This many new files go into a pack instead of a file each. Git takes quadratic time over one pack.
_PACK_FROM, _PACK_UP_TO = 200, 5000


@dataclass(frozen=True)
class Snapshot:
    tree: str
    unseen: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    """Files and folders that were there but are not in the tree: ignored, unreadable, or our own."""


@dataclass
class _Held:
    """What an index with this checksum holds. Remembering it saves two git processes."""

    checksum: bytes
    paths: set[str]
    tree: str


@dataclass
class View:
    store: Store
    root: Path
    prefix: str
    """The folder's place in the repository."""
    index: Path
    rules: Git
    """Says which of the folder's files are ignored."""
    ours: frozenset[str]
    """Files and folders that belong to no snapshot."""
    is_byproduct: Callable[[str], bool] = lambda _: False
    """Paths whose changes are passed over."""
    _held: _Held | None = None

    @property
    def git(self) -> Git:
        return self.store.git_in(self.root, self.index)

    def take(self, *, with_ignored: bool = False) -> Snapshot:
        """Naming the ignored files in `unseen` costs a second walk through the folder."""
        with self.store.locked():
            self.unlock_index()
            # A file can vanish or shrink just as git reads it.
            for _ in range(2):
                with suppress(GitError):
                    return self._take(with_ignored)
            # The index only saves time, and a power cut can damage it.
            self.index.unlink(missing_ok=True)
            return self._take(with_ignored)

    def unlock_index(self) -> None:
        """Remove the lock file of a git that was killed."""
        Path(f"{self.index}.lock").unlink(missing_ok=True)

    def _take(self, with_ignored: bool) -> Snapshot:
        git = self.git
        held = self._held if self._held and self._held.checksum == self._checksum() else None
        with ExitStack() as calls:
            changed = calls.enter_context(git.start("diff-files", "-z", "--name-only"))
            indexed = held or calls.enter_context(git.start("ls-files", "-z"))
            listing = list_files(self.rules, self.prefix, with_ignored=with_ignored)
            known = indexed.paths if isinstance(indexed, _Held) else set(indexed.reply().checked().fields)
            touched = set(self.wanted(changed.reply().checked().fields))
        listing.paths -= self.ours
        listing.unseen |= self.ours
        doubtful = self._enter_nested_repositories(
            listing, (listing.paths - known) | (touched & listing.paths)
        )
        fresh = self._readable(self.wanted(p for p in doubtful if p in touched or p not in known), listing)
        gone = ((known - listing.paths) | touched) - fresh.keys()
        if gone:
            git.run("update-index", "--force-remove", "-z", "--stdin", feed=nul_separated(gone))
        if fresh:
            self.store.note_modes(self.prefix, fresh)
            self._add(sorted(fresh))
        if gone or fresh or not held:
            tree = git.run("write-tree").text
            held = self._held = _Held(self._checksum(), (known - gone).union(fresh), tree)
        return Snapshot(held.tree, frozenset(listing.unseen))

    def _checksum(self) -> bytes:
        try:
            with self.index.open("rb") as file:
                file.seek(-20, os.SEEK_END)
                return file.read()
        except OSError:
            return b""

    def wanted(self, paths: Iterable[str]) -> list[str]:
        folders = tuple(f"{place}/" for place in self.ours)
        return [
            path
            for path in paths
            if not (path.startswith(folders) or path.endswith(".todo-loop-tmp") or self.is_byproduct(path))
        ]

    def _enter_nested_repositories(self, listing: Listing, paths: set[str]) -> set[str]:
        """Replace each repository among `paths` by its files, which a session can edit like any others."""
        for path in [path for path in paths if os.path.lexists(f"{self.root}/{path}/.git")]:
            if (self.root / path).is_symlink():
                continue
            paths.remove(path)
            try:
                nested = list_files(Git(self.root / path).using(GIT_DIR=".git")).under(path)
            except GitError:
                listing.unseen.add(path)
                continue
            listing.paths |= nested.paths
            listing.unseen |= nested.unseen
            paths |= self._enter_nested_repositories(listing, nested.paths)
        return paths

    def _readable(self, paths: Iterable[str], listing: Listing) -> dict[str, int]:
        """Return the modes of the paths that git can store, and count as unseen those that it cannot."""
        root = self.root
        is_real = cache(lambda folder: os.path.realpath(root / folder) == str(root / folder))
        modes = {}
        for path in paths:
            if not is_real(path.rpartition("/")[0]):
                continue
            try:
                mode = os.lstat(f"{root}/{path}").st_mode
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError:
                listing.unseen.add(path)
                continue
            if stat.S_ISLNK(mode) or (stat.S_ISREG(mode) and os.access(f"{root}/{path}", os.R_OK)):
                modes[path] = mode
            elif not stat.S_ISDIR(mode):
                listing.unseen.add(path)
        return modes

    def _add(self, paths: list[str]) -> None:
        git = self.git.using("core.bigFileThreshold=1") if len(paths) >= _PACK_FROM else self.git
        for start in range(0, len(paths), _PACK_UP_TO):
            feed = nul_separated(paths[start : start + _PACK_UP_TO])
            git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", feed=feed)
