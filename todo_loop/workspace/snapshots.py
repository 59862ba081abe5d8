"""Snapshots of the user's files."""

import os
from functools import cached_property
from pathlib import Path

from todo_loop.project import Project
from todo_loop.workspace.git import Git, Repository
from todo_loop.workspace.store import Store
from todo_loop.workspace.trees import Pair
from todo_loop.workspace.views import Snapshot, View

__all__ = ["Snapshot", "Snapshots"]


class Snapshots:
    def __init__(self, project: Project, repository: Repository) -> None:
        self.project = project
        self.repository = repository
        self.store = Store(repository, project.root)

    def take(self) -> Snapshot:
        return self.inside.take(with_ignored=True)

    @cached_property
    def inside(self) -> View:
        """The project's folder, which is what a story's change covers."""
        root, store = self.project.root, self.store
        rules = Git(root)
        if self.is_disowned:
            # Only the project's own ignore files count, as if it were a repository itself.
            rules = rules.using(
                GIT_DIR=store.folder, GIT_WORK_TREE=root, GIT_INDEX_FILE=store.scratch / "none"
            )
        return View(store, root, self.repository.prefix, store.index, rules, self._ours(root))

    @cached_property
    def whole(self) -> View:
        """The repository's folder, which is what a worktree holds."""
        if not self.repository.prefix:
            return self.inside
        top = self.repository.top
        return View(self.store, top, "", self.store.whole_index, Git(top), self._ours(top))

    def narrowed(self, change: Pair) -> Pair:
        """The part of a change to the whole repository that lies in the project's folder."""
        prefix = self.repository.prefix
        return Pair(*(self.store.trees.subtree(tree, prefix) for tree in change)) if prefix else change

    @cached_property
    def is_disowned(self) -> bool:
        """Whether the repository ignores the project's folder, or all that is in it."""
        if not (folder := self.repository.prefix.rstrip("/")):
            return False
        if not self.repository.git.attempt("check-ignore", "-q", "--no-index", f"./{folder}").code:
            return True
        anything = Git(self.project.root).run("ls-files", "--cached", "--others", "--exclude-standard")
        return not anything.output and any(self.project.root.iterdir())

    def _ours(self, root: Path) -> frozenset[str]:
        project = self.project
        places = (project.todo, Path(os.path.realpath(project.todo)), project.state)
        return frozenset(str(place.relative_to(root)) for place in places if place.is_relative_to(root))
