"""Writing a change to the user's files.

A file is replaced in one step, and only while it still holds what the change starts from. So a change
that a kill cut short can simply be applied again, and an edit made meanwhile stays.
"""

import hashlib
import os
import shutil
import stat
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from todo_loop.workspace.listing import folders_above
from todo_loop.workspace.trees import EXECUTABLE, LINK, Edit, Entry
from todo_loop.workspace.views import View

# One name for a folder's drafts, so that writing again clears what a kill left.
DRAFT = ".writing.todo-loop-tmp"


def obstacles(root: Path, edits: Sequence[Edit]) -> list[str]:
    """Return the paths that cannot be written without harm to something that no snapshot holds."""
    leaving = {edit.path for edit in edits if not edit.new}
    return [
        edit.path
        for edit in edits
        if not (_is_as_it_was(root, edit, leaving) and _is_writable(root, edit.path))
    ]


def apply(view: View, edits: Sequence[Edit]) -> set[str]:
    """Make the edits, and return the paths that were left alone because they have changed since."""
    store, root, left = view.store, view.root, set()
    with TemporaryDirectory(dir=store.scratch) as folder:
        store.trees.export({edit.path: edit.new for edit in edits if edit.new}, Path(folder))
        present = [edit.path for edit in edits if edit.old and _holds(root, edit.path, edit.old)]
        store.note_modes(view.prefix, {path: (root / path).lstat().st_mode for path in present})
        modes = store.modes()
        # Removals go first, since a file may replace a folder.
        for edit in sorted(edits, key=lambda edit: edit.new is not None):
            mode = modes.get(view.prefix + edit.path)
            try:
                made = _write(root, edit, Path(folder), mode) if edit.new else _remove(root, edit)
            except PermissionError:
                made = False
            if not made:
                left.add(edit.path)
    return left


def _remove(root: Path, edit: Edit) -> bool:
    if _is_behind_a_file(root, edit.path):
        return True
    target = root / edit.path
    if _holds(root, edit.path, edit.old):
        target.unlink()
    for folder in folders_above(edit.path):
        with suppress(OSError):
            (root / folder).rmdir()
    return _kind(target) in (None, stat.S_IFDIR)


def _write(root: Path, edit: Edit, sources: Path, last_mode: int | None) -> bool:
    target = root / edit.path
    draft = target.with_name(DRAFT)
    if _is_behind_a_file(root, edit.path):
        return False
    draft.unlink(missing_ok=True)
    if not _is_as_it_was(root, edit, set()):
        return _holds(root, edit.path, edit.new)
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        source = sources / edit.path
        if source.is_symlink():
            draft.symlink_to(os.readlink(source))  # noqa: PTH115 (pathlib would tidy the link's text)
        else:
            _copy(source, draft, _mode(edit, target, last_mode or source.stat().st_mode))
        # An editor may have saved the file while the draft went to the disk.
        if not _is_as_it_was(root, edit, set()):
            return False
        if _kind(target) == stat.S_IFDIR:
            for folder, _, _ in os.walk(target, topdown=False):
                Path(folder).rmdir()
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    return True


def _copy(source: Path, draft: Path, mode: int) -> None:
    with source.open("rb") as original, draft.open("xb") as copy:
        os.fchmod(copy.fileno(), mode)
        shutil.copyfileobj(original, copy)
        copy.flush()
        os.fsync(copy.fileno())


def _mode(edit: Edit, target: Path, last_known: int) -> int:
    """The file's own permissions, with the executable bits changed only if the edit changes them."""
    assert edit.new
    replacing = _kind(target) == stat.S_IFREG
    mode = stat.S_IMODE(target.stat().st_mode if replacing else last_known)
    if replacing and edit.old and edit.old.mode == edit.new.mode:
        return mode
    return mode | (mode & 0o444) >> 2 if edit.new.mode == EXECUTABLE else mode & ~0o111


def _is_as_it_was(root: Path, edit: Edit, leaving: set[str]) -> bool:
    return _holds(root, edit.path, edit.old) if edit.old else _is_free(root, edit.path, leaving)


def _holds(root: Path, path: str, entry: Entry | None) -> bool:
    target = root / path
    if not entry or _is_behind_a_file(root, path):
        return False
    if _kind(target) != (stat.S_IFLNK if entry.mode == LINK else stat.S_IFREG):
        return False
    digest = hashlib.sha1(b"blob %d\0" % target.lstat().st_size, usedforsecurity=False)
    if entry.mode == LINK:
        digest.update(os.readlink(os.fsencode(target)))  # noqa: PTH115
    elif os.access(target, os.R_OK):
        with target.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest() == entry.blob


def _is_free(root: Path, path: str, leaving: set[str]) -> bool:
    """Whether a new file can go here once the files that are `leaving` have gone."""
    for place in reversed([path, *folders_above(path)]):
        kind = _kind(root / place)
        if kind is None:
            return True
        if kind != stat.S_IFDIR:
            return place in leaving or any(_is_respelling(root, place, other) for other in leaving)
    return all(_is_free(root, f"{path}/{child.name}", leaving) for child in (root / path).iterdir())


def _is_respelling(root: Path, path: str, other: str) -> bool:
    """On macOS, Readme and README are one file."""
    return path.casefold() == other.casefold() and (root / path).lstat() == (root / other).lstat()


def _is_writable(root: Path, path: str) -> bool:
    folders = (root / folder for folder in folders_above(path))
    return os.access(next((folder for folder in folders if _kind(folder) == stat.S_IFDIR), root), os.W_OK)


def _is_behind_a_file(root: Path, path: str) -> bool:
    """Through a symlink, the path could lead anywhere."""
    return any(_kind(root / folder) not in (None, stat.S_IFDIR) for folder in folders_above(path))


def _kind(path: Path) -> int | None:
    try:
        return stat.S_IFMT(path.lstat().st_mode)
    except OSError:
        return None
