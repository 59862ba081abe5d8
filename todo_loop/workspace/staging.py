"""Carrying a change from the store into the user's repository, and keeping their index in step."""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from todo_loop.workspace.git import Git, Repository, nul_separated
from todo_loop.workspace.store import Store
from todo_loop.workspace.trees import LINK, Conflict, Edit, Entry, Pair, Trees, set_entries


class Staging:
    def __init__(self, repository: Repository, store: Store, empty_folder: Path) -> None:
        self._repository = repository
        self._store = store
        self._git = repository.git
        # With no .gitattributes in sight, no driver such as merge=union can mix in the user's lines.
        plain = Git(empty_folder).using(
            f"core.attributesFile={os.devnull}",
            GIT_DIR=repository.git_dir,
            GIT_WORK_TREE=empty_folder,
            GIT_INDEX_FILE=empty_folder / "no-index",
        )
        self.trees = Trees(plain, store.scratch)

    def merge(self, tree: str, edits: Sequence[Edit]) -> str | Conflict:
        """Make edits from the store to a tree of the user's."""
        before = self.trees.patched(tree, self._cleaned({edit.path: edit.old for edit in edits}))
        after = self.trees.patched(tree, self._cleaned({edit.path: edit.new for edit in edits}))
        return self.trees.merge(tree, Pair(before, after))

    def index_edits(self, commit: Pair, users_paths: Collection[str]) -> list[Edit] | Conflict:
        """What the index needs so that, after this commit, just the user's own work is staged."""
        with self.trees.private_index() as (git, index):
            with suppress(FileNotFoundError):
                shutil.copy2(self._repository.git_dir / "index", index)
            staged = git.run("write-tree").text
        merged = self.trees.merge(staged, commit)
        if isinstance(merged, Conflict):
            # A session may have run `git add` on a draft of its own.
            drafts = {str(path) for path in merged.files}.difference(users_paths)
            without_drafts, _ = self.trees.split(Pair(commit.before, staged), drafts)
            merged = self.trees.merge(without_drafts.after, commit)
        return merged if isinstance(merged, Conflict) else self.trees.edits(Pair(staged, merged))

    def _cleaned(self, entries: Mapping[str, Entry | None]) -> dict[str, Entry | None]:
        """Store these files in the user's repository as `git add` would."""
        cleaned: dict[str, Entry | None] = {}
        with TemporaryDirectory(dir=self._store.scratch) as folder:
            self._store.trees.export({path: entry for path, entry in entries.items() if entry}, Path(folder))
            for path, entry in entries.items():
                name = self._repository.prefix + path
                cleaned[name] = entry and Entry(entry.mode, self._clean(name, entry, Path(folder, path)))
        return cleaned

    def _clean(self, name: str, entry: Entry, source: Path) -> str:
        if entry.mode == LINK:
            text = os.readlink(os.fsencode(source))  # noqa: PTH115 (pathlib would tidy the link's text)
            return self._git.run("hash-object", "-w", "--stdin", feed=text).text
        blob = self._git.run("hash-object", "-w", f"--path={name}", str(source)).text
        if blob != entry.blob and self._keeps_crlf(name):
            return self._git.run("hash-object", "-w", "--no-filters", str(source)).text
        return blob

    def _keeps_crlf(self, name: str) -> bool:
        """`git add` lets a file that was committed with CRLF keep it. hash-object does not know that."""
        row = self._git.run("ls-files", "--eol", "--", f":(literal){name}").text.partition("\t")[0].split()
        if not row or row[0] not in ("i/crlf", "i/mixed") or "attr/text" in row:
            return False
        return self._git.run("check-attr", "-z", "filter", "--", name).fields[2] == "unspecified"


def update_index(git: Git, edits: Sequence[Edit], id_length: int) -> None:
    """Make these edits to the user's index, except where they have staged something else since."""
    entries, tags = {}, {}
    for line in git.run("ls-files", "-z", "--stage", "-v").fields:
        header, path = line.split("\t", 1)
        tags[path], mode, blob, _ = header.split()
        entries[path] = Entry(mode, blob)
    # `git add --intent-to-add` leaves an empty entry, which is in no tree.
    empty = git.run("hash-object", "--stdin").text
    due = {
        path: new
        for path, old, new in edits
        if entries.get(path) == old or (not old and entries[path].blob == empty)
    }
    set_entries(git, due, id_length=id_length)
    for flag, letters in (("--assume-unchanged", "hs"), ("--skip-worktree", "Ss")):
        if marked := [path for path, new in due.items() if new and tags.get(path, "H") in letters]:
            git.run("update-index", flag, "-z", "--stdin", feed=nul_separated(marked))
    git.attempt("update-index", "-q", "--refresh")
