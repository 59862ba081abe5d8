"""Comparing, patching and merging git trees. Nothing here touches a working file."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from todo_loop.workspace.git import Git, GitError, nul_separated

LINK = "120000"
EXECUTABLE = "100755"
SIDES = ("TODO_LOOP_PROJECT", "TODO_LOOP_STORY")
"""The labels of conflict markers, and the endings of files that a conflict put aside."""
_IDENTITY = {
    f"GIT_{who}_{what}": "todo-loop" for who in ("AUTHOR", "COMMITTER") for what in ("NAME", "EMAIL")
}


class Entry(NamedTuple):
    mode: str
    blob: str


class Edit(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


class Pair(NamedTuple):
    """A change, as the trees on either side of it."""

    before: str
    after: str

    @property
    def empty(self) -> bool:
        return self.before == self.after

    @property
    def reverse(self) -> "Pair":
        return Pair(self.after, self.before)


@dataclass(frozen=True)
class Conflict:
    """These files stand in the way. Nothing was written."""

    files: tuple[Path, ...]


@dataclass(frozen=True)
class Trees:
    git: Git
    scratch: Path

    def edits(self, pair: Pair) -> list[Edit]:
        if pair.empty:
            return []
        fields = self.git.run("diff-tree", "-r", "-z", "--no-renames", *pair).fields
        edits = []
        for header, path in zip(fields[::2], fields[1::2], strict=True):
            old_mode, new_mode, old, new, _ = header[1:].split()
            edits.append(Edit(path, _entry(old_mode, old), _entry(new_mode, new)))
        return edits

    def patched(self, tree: str | None, entries: Mapping[str, Entry | None]) -> str:
        """Return `tree`, or an empty one, with these paths set or removed."""
        if tree and not entries:
            return tree
        with self.private_index() as (git, _):
            git.run("read-tree", tree or "--empty")
            set_entries(git, entries, id_length=len(tree or ""))
            return git.run("write-tree").text

    def split(self, pair: Pair, paths: Collection[str]) -> tuple[Pair, Pair]:
        """Part a change in two steps: all but these paths, and then these paths."""
        edits = self.edits(pair) if paths else []
        middle = self.patched(pair.after, {edit.path: edit.old for edit in edits if edit.path in paths})
        return Pair(pair.before, middle), Pair(middle, pair.after)

    def merge(self, tree: str, *changes: Pair) -> str | Conflict:
        """Make each change to `tree` in turn, by three-way merge."""
        for change in changes:
            if tree == change.before:
                tree = change.after
            elif not change.empty and tree != change.after:
                tree, paths = self._merge_commits(self._commits(tree, change))
                if paths:
                    return Conflict(tuple(map(Path, paths)))
        return tree

    def merge_with_markers(self, tree: str, change: Pair) -> tuple[str, list[str]]:
        """Merge regardless, and name the files in conflict. This sets refs, so it is only for the store."""
        if isinstance(merged := self.merge(tree, change), str):
            return merged, []
        for name, commit in zip(SIDES, self._commits(tree, change), strict=True):
            self.git.run("update-ref", name, commit)
        merged, paths = self._merge_commits(SIDES)
        # Markers cannot show both sides of a binary file or a symlink.
        taken = {edit.path for edit in self.edits(Pair(tree, merged))}
        aside = {
            f"{path}~{SIDES[1]}": new
            for path, _, new in self.edits(change)
            if new and path in paths and not {path, f"{path}~{SIDES[1]}"} & taken
        }
        return self.patched(merged, aside), paths

    def unmended(self, change: Pair, edits: Sequence[Edit]) -> list[str]:
        """The files in which a change still has what `merge_with_markers` left."""
        if not edits:
            return []
        sides = "|".join(SIDES)
        search = ("diff-tree", "-r", "-z", "--name-only", f"-G^[<>]{{7,}} ({sides})")
        aside = [path for path, _, new in edits if new and path.endswith(SIDES)]
        return sorted({*self.git.run(*search, *change).fields, *aside})

    def subtree(self, tree: str, prefix: str) -> str:
        found = self.git.attempt("rev-parse", "-q", "--verify", f"{tree}:{prefix}")
        return self.git.run("mktree").text if found.code else found.text

    def fold(self, pairs: Sequence[Pair]) -> list[Pair]:
        """Return the net effect of changes, without what others did between them.

        That is one pair, unless others rewrote the very lines: those files keep an earlier pair.
        """
        folded: list[Pair] = []
        for pair in pairs:
            folded += self._join(folded.pop(), pair) if folded else [pair]
        return [pair for pair in folded if not pair.empty]

    def export(self, entries: Mapping[str, Entry], folder: Path) -> None:
        """Write these entries as plain files under `folder`."""
        with self.private_index() as (git, _):
            set_entries(git, entries)
            git.run("checkout-index", "--all", "--force", f"--prefix={folder}/")

    @contextmanager
    def private_index(self) -> Iterator[tuple[Git, Path]]:
        with TemporaryDirectory(dir=self.scratch) as folder:
            index = Path(folder, "index")
            settings = ("core.splitIndex=false", "core.sparseCheckout=false")
            yield self.git.using(*settings, GIT_INDEX_FILE=index), index

    def _join(self, first: Pair, second: Pair) -> list[Pair]:
        start = self.merge(second.before, first.reverse)
        if isinstance(start, str):
            return [Pair(start, second.after)]
        clean = {edit.path for edit in self.edits(first)} - {str(path) for path in start.files}
        tangled, rest = self.split(first, clean)
        start = self.merge(second.before, rest.reverse)
        return [tangled, Pair(start, second.after)] if isinstance(start, str) else [first, second]

    def _commits(self, tree: str, change: Pair) -> list[str]:
        """Before git 2.40, merge-tree takes its base only from the history of two commits."""
        git = self.git.using(**_IDENTITY)
        base = git.run("commit-tree", "-m", "base", change.before).text
        return [git.run("commit-tree", "-m", "side", "-p", base, side).text for side in (tree, change.after)]

    def _merge_commits(self, sides: Sequence[str]) -> tuple[str, list[str]]:
        # A guess that a folder was renamed would move files that neither side touched.
        git = self.git.using("merge.directoryRenames=false", "merge.default=text", "merge.renormalize=false")
        reply = git.attempt("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", *sides)
        merged, *paths = reply.checked(1).fields or [""]
        if reply.code and not paths:
            raise GitError(reply.command, reply.errors)
        # Where a file meets a folder, git moves the file aside under the name of its commit.
        return merged, sorted({re.sub(f"~({'|'.join(sides)})$", "", path) for path in paths})


def set_entries(git: Git, entries: Mapping[str, Entry | None], *, id_length: int = 40) -> None:
    """Set or remove paths in an index. Removals go first, since a file may replace a folder."""
    lines = [f"0 {'0' * id_length}\t{path}" for path, entry in entries.items() if not entry]
    lines += [f"{entry.mode} {entry.blob}\t{path}" for path, entry in entries.items() if entry]
    git.run("update-index", "-z", "--index-info", feed=nul_separated(lines))


def _entry(mode: str, blob: str) -> Entry | None:
    return Entry(mode, blob) if int(mode) else None
