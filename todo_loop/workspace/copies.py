"""A copy of the project in which a grader can try anything."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from todo_loop.files import locked
from todo_loop.project import Project
from todo_loop.workspace.git import Git, Repository
from todo_loop.workspace.listing import list_files
from todo_loop.workspace.outposts import DEPENDENCIES, StandIn, make_private, outposts, remove
from todo_loop.workspace.snapshots import Snapshots

# Ignored files, such as a database or a build, are copied up to this many bytes. The rest are left out.
_IGNORED_BYTES = 2_000_000_000


@contextmanager
def throwaway_copy(project: Project) -> Iterator[Path]:
    """Yield the project's folder within a copy of its whole repository.

    Dependencies are copied too, because a write through a link would reach the user's file.
    """
    repository = Repository.find(project.root)
    if repository and Snapshots(project, repository).is_disowned:
        repository = None
    source = repository.top if repository else project.root
    with _temporary_folder() as folder:
        top = folder / "copy" / source.name
        ignored = {source / path for path in list_files(repository.git).unseen} if repository else None
        copier = _Copier(source, top, ignored, {project.state, outposts()})
        copier.fill(source, top)
        # Git stops here when it looks upwards for a repository, such as one in the home folder.
        (folder / ".git").write_text("gitdir: none\n")
        if repository:
            stand_in = StandIn(repository, top / ".git", top)
            stand_in.make()
            stand_in.follow()
            for link in copier.redirected:
                # Or `git stash` would aim a tracked link at the user's files again.
                Git(top).attempt("update-index", "--skip-worktree", "--", str(link))
        yield top / project.root.relative_to(source)


@contextmanager
def _temporary_folder() -> Iterator[Path]:
    """A folder is locked while in use, so one that is not locked was left by a process that was killed."""
    home = make_private(outposts() / "copies")
    with ExitStack() as ours:
        with locked(home):
            for leftover in home.iterdir():
                with suppress(OSError), locked(leftover, fcntl.LOCK_EX | fcntl.LOCK_NB):
                    remove(leftover)
            folder = Path(tempfile.mkdtemp(dir=home))
            ours.enter_context(locked(folder))
        ours.callback(remove, folder)
        yield folder


@dataclass
class _Copier:
    source: Path
    top: Path
    ignored: set[Path] | None
    """None outside git."""
    skipped: set[Path]
    allowance: int = _IGNORED_BYTES
    redirected: list[Path] = field(default_factory=list)

    def fill(self, folder: Path, copy: Path, *, ignored: bool = False, needed: bool = False) -> None:
        copy.mkdir(parents=True)
        for entry in list(os.scandir(folder)):
            path, target = folder / entry.name, copy / entry.name
            # A nested repository's .git can point into the user's.
            if entry.name == ".git" or path in self.skipped:
                continue
            is_ignored = ignored or path in (self.ignored or ())
            with suppress(FileNotFoundError, PermissionError):
                if entry.is_symlink():
                    self._copy_symlink(path, target, is_ignored)
                elif entry.is_dir():
                    is_dependency = entry.name in DEPENDENCIES and (is_ignored or self.ignored is None)
                    self.fill(path, target, ignored=is_ignored, needed=needed or is_dependency)
                elif entry.is_file() and (needed or not is_ignored or self._afford(entry.stat().st_size)):
                    shutil.copy2(path, target)

    def _afford(self, size: int) -> bool:
        if affordable := size <= self.allowance:
            self.allowance -= size
        return affordable

    def _copy_symlink(self, link: Path, target: Path, is_ignored: bool) -> None:
        """A symlink into the user's files leads to the same place in the copy."""
        text = os.readlink(link)  # noqa: PTH115 (pathlib would tidy the link's text)
        place = Path(os.path.normpath(link.parent / text))
        if place.is_relative_to(self.source) and not text.startswith("/"):
            target.symlink_to(text)
        elif (real := Path(os.path.realpath(link))).is_relative_to(self.source):
            target.symlink_to(self.top / real.relative_to(self.source))
            if not is_ignored:
                self.redirected.append(link.relative_to(self.source))
        else:
            target.symlink_to(place)
