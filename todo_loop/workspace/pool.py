"""Worktrees, lent to one story at a time and reused."""

import glob
import hashlib
import os
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, count
from pathlib import Path
from tempfile import TemporaryFile

from todo_loop.errors import UserError
from todo_loop.project import Project
from todo_loop.workspace.changes import Changes
from todo_loop.workspace.git import Repository
from todo_loop.workspace.landing import Landed, Moved, from_project, land
from todo_loop.workspace.outposts import make_private, outposts, remove
from todo_loop.workspace.records import Lease
from todo_loop.workspace.snapshots import Snapshots
from todo_loop.workspace.trees import Conflict, Pair
from todo_loop.workspace.worktrees import Worktree, stand_ins

__all__ = ["Bench", "Conflict", "Landed", "Moved", "Pool", "Rebased", "why_not_isolated"]


def why_not_isolated(project: Project, repository: Repository | None) -> str | None:
    if not repository:
        return "The project is not in a git repository."
    if repository.has_old_git():
        return "Merging the work of several jobs needs git 2.38 or later."
    if Snapshots(project, repository).is_disowned:
        return "The repository ignores the project's folder."
    if business := repository.unfinished_business():
        return business
    if b"160000" in repository.git.run("ls-files", "--format=%(objectmode)").output:
        return "The repository has submodules."
    if outposts().is_relative_to(repository.top):
        return f"Worktrees would go in {outposts()}, inside the repository. Set XDG_CACHE_HOME."
    try:
        TemporaryFile(dir=make_private(outposts() / "worktrees")).close()
    except OSError as error:
        return f"Worktrees cannot go in {outposts()}: {error.strerror}. Set XDG_CACHE_HOME."
    return None


@dataclass(frozen=True)
class Rebased:
    moved: bool
    conflicts: list[str]


class Bench:
    """A worktree in one story's hands.

    Call `keep` after every session. `rebase` and `land` act on what was kept last, so whatever the checks
    leave behind does not reach the user.
    """

    def __init__(self, changes: Changes, story_id: str, worktree: Worktree, copy: list[str]) -> None:
        self._changes = changes
        self._store = changes.snapshots.store
        self._story_id = story_id
        self._worktree = worktree
        self._copy = copy
        self._is_kept = False
        self.cwd = worktree.cwd
        self.conflicts: list[str] = []
        """The files that are in conflict now, from the project's folder."""
        with self._store.locked():
            base = changes.snapshots.whole.take().tree
            self._work = changes.record(story_id).waiting or Pair(base, base)
        self._move_onto(base, instead_of=None)

    @property
    def fresh(self) -> bool:
        """Whether the worktree has yet to be set up in this run."""
        return not self._worktree.is_set_up

    @property
    def tree(self) -> str:
        """What the worktree held when it was last kept or moved."""
        return self._work.after

    @property
    def base(self) -> str:
        """The user's files, as the worktree last had them."""
        return self._work.before

    @contextmanager
    def without_work(self) -> Iterator[None]:
        """Hold the base alone for a while. What is written to its files meanwhile is dropped."""
        self._changes.leases.remove(self._story_id)
        if not self._work.empty:
            self._worktree.show(self.base, self._copy, instead_of=self.tree)
        yield
        self._worktree.show(self.tree, self._copy, instead_of=self.base)
        self._note_lease()

    def ignored_among(self, paths: Iterable[Path]) -> list[Path]:
        """Those of these files, given from the project's folder, that no snapshot holds."""
        view = self._worktree.view
        prefix = self._changes.snapshots.repository.prefix
        names = {prefix + str(path): path for path in paths}
        held = view.git.run("ls-files", "-z").fields if names else []
        return [names[name] for name in view.wanted(sorted(names.keys() - held - view.ours))]

    def share(self, paths: Iterable[Path]) -> None:
        """Copy these ignored files of the user's into the pool's worktrees from now on."""
        self._copy.extend([glob.escape(str(path)) for path in paths])

    def prepared(self) -> None:
        """Say that the set-up succeeded. The files that it made are then no story's work."""
        self._worktree.leave_out_what_is_new()
        self._worktree.is_set_up = True

    def keep(self) -> None:
        """Save the work as the story's unlanded change."""
        self._worktree.is_set_up = self._is_kept = True
        self._capture()
        if self.conflicts:
            self.conflicts = from_project(self._changes, self._unmended(self._work))

    def rebase(self) -> Rebased:
        """Merge the work onto the user's files as they are now, inside the worktree."""
        self._catch_up()
        base = self._changes.snapshots.whole.take().tree
        if moved := base != self._work.before:
            self._move_onto(base, instead_of=self.tree)
        return Rebased(moved, self.conflicts)

    def land(self, *, merge: bool = False) -> Landed | Moved | Conflict:
        """Write the work into the user's files if they are still its base, or with `merge` in any case."""
        self._catch_up()
        if self.conflicts:
            return Conflict(tuple(map(Path, self.conflicts)))
        with self._store.locked():
            self._changes.finish_writing()
            result = land(self._changes, self._story_id, self._work, merge=merge)
            if isinstance(result, Landed):
                self._work = Pair(self._work.after, self._work.after)
            elif not self._changes.leases.get(self._story_id):
                self._note_lease()
        return result

    def release(self) -> None:
        if self._changes.leases.get(self._story_id):
            self._capture()
            _end_lease(self._changes, self._story_id, self._worktree)

    def _catch_up(self) -> None:
        """Work that was never kept is not lost. A conflict that nobody has touched stays one."""
        if not self._is_kept:
            shown = self._work
            self._capture()
            if self.conflicts and self._work != shown:
                self.keep()

    def _capture(self) -> None:
        self._work = _save_work(self._changes, self._story_id, self._worktree, self._work)

    def _move_onto(self, base: str, *, instead_of: str | None) -> None:
        with self._store.locked():
            merged, conflicts = self._store.trees.merge_with_markers(base, self._work)
            work = Pair(base, merged)
            self.conflicts = from_project(self._changes, sorted({*conflicts, *self._unmended(work)}))
            # A worktree that is half way between two trees must not be taken for the story's work.
            self._changes.leases.remove(self._story_id)
        self._worktree.show(merged, self._copy, instead_of=instead_of)
        self._work = work
        self._is_kept = self._is_kept and not self.conflicts
        self._note_lease()

    def _unmended(self, work: Pair) -> list[str]:
        return self._store.trees.unmended(work, self._store.trees.edits(work))

    def _note_lease(self) -> None:
        self._changes.leases.put(self._story_id, Lease(str(self._worktree.folder), *self._work))


class Pool:
    """Any thread may take a lease. Only the run that holds the project may use a pool."""

    def __init__(self, changes: Changes, copy: Sequence[str] = ()) -> None:
        project, repository = changes.snapshots.project, changes.snapshots.repository
        for pattern in copy:
            if repository.top not in Path(os.path.normpath(project.root / pattern)).parents:
                raise UserError(
                    f"worktree_copy names {pattern!r}, which is not inside the repository.",
                    fix="Give a path from the project's folder, such as .env.",
                )
        self._changes = changes
        self._copy = list(copy)
        self._home = outposts() / "worktrees" / hashlib.sha256(os.fsencode(repository.vault)).hexdigest()[:12]
        self._turn = threading.Lock()
        self._worktrees: dict[str, Worktree] = {}
        self._busy: dict[str, str] = {}

    @contextmanager
    def lease(self, story_id: str, resuming: Iterable[str] = ()) -> Iterator[Bench]:
        """Lend a worktree with the user's files and the story's unlanded work. What does not land is kept.

        A session remembers absolute paths, so each of the `resuming` stories has its worktree held for it.
        """
        worktree = self._claim(story_id, resuming)
        try:
            bench = Bench(self._changes, story_id, worktree, self._copy)
            try:
                yield bench
            finally:
                bench.release()
        finally:
            with self._turn:
                del self._busy[story_id]

    def recover(self) -> list[str]:
        """Finish a landing that a kill cut short, keep the work of the sessions it cut, and name those."""
        with self._turn:
            return self._recover()

    def clear(self) -> None:
        """Remove the worktrees, once no story has one. Unlanded work is not in them."""
        with self._turn:
            assert not self._busy
            self._recover()
            remove(self._home)
            remove(stand_ins(self._changes.snapshots.repository))
            self._worktrees.clear()

    def _claim(self, story_id: str, resuming: Iterable[str]) -> Worktree:
        with self._turn:
            assert story_id not in self._busy
            self._recover()
            others = (self._changes.record(other).worktree for other in resuming if other != story_id)
            taken = {"", *self._busy.values(), *others}
            wishes = chain([self._changes.record(story_id).worktree], map(str, count(1)))
            name = self._busy[story_id] = next(wish for wish in wishes if wish not in taken)
            if name not in self._worktrees:
                self._worktrees[name] = Worktree(self._changes.snapshots, self._home / name)
            return self._worktrees[name]

    def _recover(self) -> list[str]:
        changes = self._changes
        with changes.snapshots.store.locked():
            changes.finish_writing()
            cut = [story_id for story_id in changes.leases.stories() if story_id not in self._busy]
            for story_id in cut:
                if lease := changes.leases.get(story_id):
                    worktree = Worktree(changes.snapshots, Path(lease.worktree))
                    _save_work(changes, story_id, worktree, Pair(lease.before, lease.after))
                    _end_lease(changes, story_id, worktree)
        return cut


def _end_lease(changes: Changes, story_id: str, worktree: Worktree) -> None:
    with changes.snapshots.store.locked():
        if (record := changes.record(story_id)).worktree != worktree.folder.name:
            changes.save(story_id, replace(record, worktree=worktree.folder.name))
        changes.leases.remove(story_id)


def _save_work(changes: Changes, story_id: str, worktree: Worktree, known: Pair) -> Pair:
    """Until someone edits a merge, the record keeps the work as it was before, free of markers."""
    if not worktree.top.is_dir():
        return known
    with changes.snapshots.store.locked():
        work = Pair(known.before, worktree.view.take().tree)
        if work != known:
            unlanded = None if work.empty else work
            changes.save(story_id, replace(changes.record(story_id), unlanded=unlanded, withdrawn=False))
        return work
