"""Byte-exact snapshots of the project's folder."""

import os
import stat
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from todo_loop.project import Project
from todo_loop.workspace.git import Git, GitError, Repository, nul_separated
from todo_loop.workspace.listing import Listing, list_files
from todo_loop.workspace.store import Store

# This many new files go into a pack instead of a file each. Git takes quadratic time over one pack.
_PACK_FROM, _PACK_UP_TO = 200, 5000


@dataclass(frozen=True)
class Snapshot:
    tree: str
    unseen: frozenset[str] = field(default=frozenset(), compare=False, repr=False)
    """Files and folders that were there but are not in the tree: ignored, unreadable, or our own."""


class Snapshots:
    def __init__(self, project: Project, repository: Repository) -> None:
        self.project = project
        self.repository = repository
        self.store = Store(repository, project.root)

    def take(self) -> Snapshot:
        with self.store.locked():
            # A file can vanish or shrink just as git reads it.
            for _ in range(2):
                with suppress(GitError):
                    return self._take()
            # The index only saves time, and a power cut can damage it.
            self.store.index.unlink(missing_ok=True)
            return self._take()

    def _take(self) -> Snapshot:
        git = self.store.git
        with git.start("ls-files", "-z") as held, git.start("diff-files", "-z", "--name-only") as touched:
            listing = self._list()
            known = set(held.reply().checked().fields)
            unchanged = known.difference(touched.reply().checked().fields)
        self._enter_nested_repositories(listing, unchanged)
        self._leave_out_our_own(listing)
        fresh = self._readable(listing.paths - unchanged, listing.unseen)
        if gone := known - (unchanged & listing.paths) - fresh.keys():
            git.run("update-index", "--force-remove", "-z", "--stdin", feed=nul_separated(gone))
        if fresh:
            self.store.note_modes(fresh)
            self._add(sorted(fresh))
        return Snapshot(git.run("write-tree").text, frozenset(listing.unseen))

    def _list(self) -> Listing:
        git = Git(self.project.root)
        if not self.is_disowned:
            return list_files(git, self.repository.prefix)
        # Only the project's own ignore files count, as if it were a repository itself.
        nothing = self.store.scratch / "no-index"
        return list_files(
            git.using(GIT_DIR=self.store.folder, GIT_WORK_TREE=self.project.root, GIT_INDEX_FILE=nothing)
        )

    @cached_property
    def is_disowned(self) -> bool:
        """Whether the repository ignores the project's folder, or all that is in it."""
        if not (folder := self.repository.prefix.rstrip("/")):
            return False
        if not self.repository.git.attempt("check-ignore", "-q", "--no-index", f"./{folder}").code:
            return True
        anything = Git(self.project.root).run("ls-files", "--cached", "--others", "--exclude-standard")
        return not anything.output and any(self.project.root.iterdir())

    def _enter_nested_repositories(self, listing: Listing, known_files: set[str]) -> None:
        """A session can edit a submodule's files like any others, so they are captured like any others."""
        root = self.project.root
        for path in listing.paths - known_files:
            if os.path.lexists(f"{root}/{path}/.git") and not (root / path).is_symlink():
                listing.paths.remove(path)
                try:
                    nested = list_files(Git(root / path).using(GIT_DIR=".git")).under(path)
                except GitError:
                    listing.unseen.add(path)
                    continue
                self._enter_nested_repositories(nested, known_files)
                listing.paths |= nested.paths
                listing.unseen |= nested.unseen

    def _leave_out_our_own(self, listing: Listing) -> None:
        project = self.project
        places = (project.todo, Path(os.path.realpath(project.todo)), project.state)
        ours = {project.short(place) for place in places}
        inside = f"{project.short(project.state)}/"
        listing.unseen |= ours
        listing.paths -= ours | {
            path
            for path in listing.paths
            if path.startswith(inside) or (path.endswith(".todo-loop-tmp") and Path(path).name[0] == ".")
        }

    def _readable(self, paths: set[str], unseen: set[str]) -> dict[str, int]:
        """Return the modes of the paths that git can store, and add to `unseen` those that it cannot."""
        root = self.project.root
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
                unseen.add(path)
                continue
            if stat.S_ISLNK(mode) or (stat.S_ISREG(mode) and os.access(f"{root}/{path}", os.R_OK)):
                modes[path] = mode
            elif not stat.S_ISDIR(mode):
                unseen.add(path)
        return modes

    def _add(self, paths: list[str]) -> None:
        git = self.store.git.using("core.bigFileThreshold=1") if len(paths) >= _PACK_FROM else self.store.git
        for start in range(0, len(paths), _PACK_UP_TO):
            feed = nul_separated(paths[start : start + _PACK_UP_TO])
            git.run("update-index", "--add", "--remove", "--replace", "-z", "--stdin", feed=feed)
