"""Bringing work from a worktree into the user's files."""

import posixpath
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from todo_loop.workspace.applying import obstacles
from todo_loop.workspace.changes import Applied, Changes, Nothing
from todo_loop.workspace.records import Writing
from todo_loop.workspace.trees import Conflict, Pair


@dataclass(frozen=True)
class Landed:
    files: tuple[Path, ...]


@dataclass(frozen=True)
class Moved:
    """The user's files are no longer the base that was checked. Nothing was written."""


def restore_in_place(changes: Changes, story_id: str) -> Applied | Conflict | Nothing:
    """Put a story's unlanded work into the user's files, before a session that works there begins."""
    with changes.snapshots.store.locked():
        changes.finish_writing()
        if not (work := changes.record(story_id).waiting):
            return Nothing()
        result = land(changes, story_id, work, merge=True)
    assert not isinstance(result, Moved)
    return Applied(result.files, changes.snapshots.project.backups) if isinstance(result, Landed) else result


def land(changes: Changes, story_id: str, work: Pair, *, merge: bool) -> Landed | Moved | Conflict:
    """Call this with the store locked. It ends the story's lease unless it returns before writing."""
    whole, trees = changes.snapshots.whole, changes.snapshots.store.trees
    edits = trees.edits(work)
    if unmended := trees.unmended(work, edits):
        return Conflict(_paths(changes, unmended))
    now = whole.take().tree if edits else work.before
    if now != work.before:
        if not merge:
            return Moved()
        if isinstance(merged := trees.merge(now, work), Conflict):
            return Conflict(_paths(changes, map(str, merged.files)))
        work = Pair(now, merged)
        edits = trees.edits(work)
    if blocked := obstacles(whole.root, edits):
        return Conflict(_paths(changes, blocked))
    changes.leases.remove(story_id)
    record = changes.record(story_id)
    # No session in a worktree can stage a file for the user, so whatever is staged is the user's own.
    record = replace(record, staged=sorted({*record.staged, *(edit.path for edit in edits)}))
    written = changes.write(story_id, Writing("land", work, "", record), edits)
    if written.left:
        return Conflict(_paths(changes, map(str, written.left)))
    return Landed(_paths(changes, map(str, written.files)))


def from_project(changes: Changes, paths: Iterable[str]) -> list[str]:
    """Spell the repository's paths as seen from the project's folder."""
    prefix = changes.snapshots.repository.prefix
    return [posixpath.relpath(f"/{path}", f"/{prefix}") for path in paths]


def _paths(changes: Changes, paths: Iterable[str]) -> tuple[Path, ...]:
    return tuple(map(Path, from_project(changes, paths)))
