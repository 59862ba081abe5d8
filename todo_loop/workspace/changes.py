"""Each story's change, kept apart from every other: recorded, shown, undone and redone."""

import os
import secrets
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Literal
from urllib.parse import quote

from todo_loop.clock import Clock, SystemClock, stamp
from todo_loop.errors import Exit, UserError
from todo_loop.files import unused
from todo_loop.workspace.applying import apply, obstacles
from todo_loop.workspace.git import Git
from todo_loop.workspace.listing import within
from todo_loop.workspace.records import Lease, OpenSession, Record, Shelf, Verb, Writing
from todo_loop.workspace.snapshots import Snapshot, Snapshots
from todo_loop.workspace.trees import Conflict, Edit, Pair

__all__ = ["Applied", "Changes", "Conflict", "FileChange", "Nothing"]


@dataclass(frozen=True)
class FileChange:
    path: Path
    status: Literal["added", "modified", "deleted"]
    added: int
    removed: int
    """Lines. Both counts are 0 for a binary file."""


@dataclass(frozen=True)
class Applied:
    files: tuple[Path, ...]
    saved: Path
    """A folder with copies of those files as they were."""
    left: tuple[Path, ...] = ()
    """Files that someone edited after the writing began. Running the command again merges them."""


@dataclass(frozen=True)
class Nothing:
    """There was nothing to take back, or to bring back."""


class Changes:
    def __init__(self, snapshots: Snapshots, clock: Clock | None = None) -> None:
        vault = snapshots.repository.vault
        self.snapshots = snapshots
        self.records = Shelf(vault / "stories", Record.parse)
        self.leases = Shelf(vault / "leases", Lease.parse)
        self._open = Shelf(vault / "open", OpenSession.parse)
        self._writing = Shelf(vault / "writing", Writing.parse)
        self._clock = clock or SystemClock()
        self._project = snapshots.project
        self._store = snapshots.store
        self._trees = snapshots.store.trees

    def begin(self, story_id: str, before: Snapshot) -> None:
        with self._store.locked():
            self._close(story_id, before)
            question = ("diff", "--cached", "--name-only", "--no-renames", "-z")
            staged = Git(self._project.root).run(*question, "--no-relative", "--", ".").fields
            self._open.put(story_id, OpenSession(secrets.token_hex(8), before.tree, [*before.unseen], staged))

    def end(self, story_id: str) -> Snapshot:
        with self._store.locked():
            self.finish_writing()
            after = self.snapshots.take()
            self._close(story_id, after)
            return after

    def recover(self, until: datetime | None = None) -> list[str]:
        """Finish what a crash cut short, and return the stories whose sessions it left open.

        Files modified after `until` are the user's. Call this only while no session is running.
        """
        if not self._open.stories() and not self._writing.stories():
            return []
        with self._store.locked():
            self.finish_writing()
            stories = self._open.stories()
            for story_id in stories:
                self._close(story_id, self.snapshots.take(), until)
            return stories

    def files(self, story_id: str) -> list[FileChange]:
        """The story's net effect. While it is undone, this includes what `redo` would bring back."""
        found: dict[str, FileChange] = {}
        with self._store.locked():
            for pair in self._shown(story_id):
                counts = self._line_counts(pair)
                for path, old, new in self._trees.edits(pair):
                    so_far = found.pop(path, FileChange(Path(path), "modified" if old else "added", 0, 0))
                    added, removed = so_far.added + counts[path][0], so_far.removed + counts[path][1]
                    if so_far.status != "added":
                        found[path] = FileChange(Path(path), "modified" if new else "deleted", added, removed)
                    elif new:
                        found[path] = FileChange(Path(path), "added", added, removed)
        return [found[path] for path in sorted(found)]

    def diff(self, story_id: str, *, stat: bool = False, color: bool = False) -> bytes:
        options = ("-r", "-M", "--stat" if stat else "--patch", "--color" if color else "--no-color")
        with self._store.locked():
            return b"".join(
                self._store.git.run("diff-tree", *options, *p).output for p in self._shown(story_id)
            )

    def is_undone(self, story_id: str) -> bool:
        """Whether all or part of it was taken back, and no session has changed a file since."""
        record = self.record(story_id)
        return record.undone or record.withdrawn

    def has_unlanded(self, story_id: str) -> bool:
        """Whether it has work from a worktree that is not in the user's files yet."""
        return self.record(story_id).waiting is not None

    def undo(self, story_id: str, *, only: Collection[Path] | None = None) -> Applied | Conflict | Nothing:
        with self._store.locked():
            finished = self.finish_writing().get((story_id, "undo"))
            record = self.record(story_id)
            taking, staying = self._trees.fold(record.pairs), []
            if only is not None:
                paths = self._relative(only)
                parts = [self._trees.split(pair, paths) for pair in taking]
                staying, taking = [rest for rest, _ in parts], [named for _, named in parts]
            steps = [pair.reverse for pair in reversed(taking)]
            result = _both(finished, self._move(story_id, "undo", steps, replace(record, pairs=staying)))
            return self._withdraw(story_id, True, result) if only is None else result

    def redo(self, story_id: str) -> Applied | Conflict | Nothing:
        """Bring back what the latest undo took."""
        with self._store.locked():
            finished = self.finish_writing().get((story_id, "redo"))
            if finished and not finished.left:
                return finished
            record = self.record(story_id)
            steps = record.taken.pop() if record.taken else []
            return self._withdraw(
                story_id, False, _both(finished, self._move(story_id, "redo", steps, record))
            )

    def prune(self, older_than: datetime, keep: Collection[str]) -> None:
        """Drop old changes. A snapshot that is in no change is lost too, unless it is the latest."""
        if not self.records.stories():
            return
        with self._store.locked():
            self.finish_writing()
            stories = set(self.records.stories())
            candidates = stories.difference(keep, self._open.stories(), self.leases.stories())
            old = {story for story in candidates if self.record(story).last_active < older_than.timestamp()}
            if not old:
                return
            for story_id in old:
                self.records.remove(story_id)
            trees = {tree for story_id in stories - old for tree in self.record(story_id).trees}
            trees |= {note.before for shelf in (self._open, self.leases) for note in shelf.notes().values()}
            self._store.keep_only(trees | {lease.after for lease in self.leases.notes().values()})

    def record(self, story_id: str) -> Record:
        return self.records.get(story_id) or Record()

    def save(self, story_id: str, record: Record) -> None:
        self.records.put(story_id, replace(record, last_active=self._clock.now().timestamp()))

    def write(self, story_id: str, writing: Writing, edits: list[Edit]) -> Applied:
        """Write to the user's files in such a way that `finish_writing` can go on after a kill."""
        self._writing.put(story_id, writing)
        return self._write(story_id, writing, edits)

    def finish_writing(self) -> dict[tuple[str, Verb], Applied]:
        return {
            (story_id, writing.verb): self._write(story_id, writing, self._trees.edits(writing.change))
            for story_id, writing in self._writing.notes().items()
        }

    def _withdraw(
        self, story_id: str, withdrawn: bool, result: Applied | Conflict | Nothing
    ) -> Applied | Conflict | Nothing:
        """Undo and redo also decide whether unlanded work is restored when the story resumes."""
        record = self.record(story_id)
        if isinstance(result, Conflict) or not record.unlanded or record.withdrawn == withdrawn:
            return result
        self.save(story_id, replace(record, withdrawn=withdrawn))
        return result if isinstance(result, Applied) else Applied((), self._project.backups)

    def _close(self, story_id: str, after: Snapshot, until: datetime | None = None) -> None:
        if not (opened := self._open.get(story_id)):
            return
        record = self.record(story_id)
        if record.session != opened.session:
            pair = Pair(opened.before, after.tree)
            # A file that came into view was not added, and one that went out of view was not deleted.
            unseen_before = set(opened.unseen)
            foreign = {
                path: old
                for path, old, new in (
                    self._trees.edits(pair) if until or unseen_before != after.unseen else []
                )
                if (not old and within(path, unseen_before))
                or (not new and within(path, after.unseen))
                or (new and until and self._modified_after(path, until))
            }
            pair = Pair(pair.before, self._trees.patched(pair.after, foreign))
            if not pair.empty:
                record.pairs.append(pair)
                record.uncommitted.append(pair)
                record.undone = False
            record.staged = sorted({*record.staged, *opened.staged})
            self.save(story_id, replace(record, session=opened.session))
        self._open.remove(story_id)

    def _modified_after(self, path: str, moment: datetime) -> bool:
        try:
            return (self._project.root / path).lstat().st_mtime > moment.timestamp()
        except OSError:
            return True

    def _shown(self, story_id: str) -> list[Pair]:
        record = self.record(story_id)
        taken = record.taken[-1] if record.undone and record.taken else []
        unlanded = [self.snapshots.narrowed(record.unlanded)] if record.unlanded else []
        return self._trees.fold(record.pairs + taken + unlanded)

    def _line_counts(self, pair: Pair) -> dict[str, tuple[int, int]]:
        lines = self._store.git.run("diff-tree", "-r", "-z", "--no-renames", "--numstat", *pair).fields
        rows = (line.split("\t", 2) for line in lines)
        return {path: (0, 0) if added == "-" else (int(added), int(removed)) for added, removed, path in rows}

    def _relative(self, paths: Collection[Path]) -> set[str]:
        """A tool call may name a file by way of a symlink, and then it edits the link's target."""
        places = [self._project.root / path for path in paths]
        real = [Path(os.path.realpath(place)) for place in places]
        real += [Path(os.path.realpath(place.parent), place.name) for place in places]
        return {self._project.short(place) for place in real}

    def _move(
        self, story_id: str, verb: Verb, steps: list[Pair], rest: Record
    ) -> Applied | Conflict | Nothing:
        if self._open.get(story_id) or self.leases.get(story_id):
            raise UserError(
                f"A session is still working on {story_id}.",
                fix="Wait for it to end, or run `todo-loop stop`.",
                code=Exit.TRY_LATER,
            )
        now = self.snapshots.inside.take().tree
        merged = self._trees.merge(now, *steps)
        if isinstance(merged, Conflict):
            return merged
        change = Pair(now, merged)
        if not (edits := self._trees.edits(change)):
            return Nothing()
        if blocked := obstacles(self._project.root, edits):
            return Conflict(tuple(map(Path, blocked)))
        name = f"{stamp(self._clock.now())}-{verb}-{quote(story_id, safe='')}"
        saved = self._project.folder(unused(self._project.backups / name))
        self._trees.export({edit.path: edit.old for edit in edits if edit.old}, saved)
        return self.write(story_id, Writing(verb, change, saved.name, rest), edits)

    def _write(self, story_id: str, writing: Writing, edits: list[Edit]) -> Applied:
        landing = writing.verb == "land"
        left = apply(self.snapshots.whole if landing else self.snapshots.inside, edits)
        made, unmade = self._trees.split(writing.change, left)
        made = self.snapshots.narrowed(made) if landing else made
        self.save(story_id, _moved(writing.record, writing.verb, made, unmade))
        self._keep_out_of_open_sessions(made)
        self._writing.remove(story_id)
        written = tuple(Path(edit.path) for edit in edits if edit.path not in left)
        return Applied(written, self._project.backups / writing.saved, tuple(map(Path, sorted(left))))

    def _keep_out_of_open_sessions(self, change: Pair) -> None:
        """An undo while another story is running is not that story's work."""
        for story_id, opened in self._open.notes().items():
            if isinstance(before := self._trees.merge(opened.before, change), str):
                self._open.put(story_id, replace(opened, before=before))


def _moved(rest: Record, verb: Verb, made: Pair, unmade: Pair) -> Record:
    """The record after a writing, of which the part `unmade` could not be written."""
    rest = replace(rest, uncommitted=[*rest.uncommitted, made])
    if verb == "land":
        rest = replace(rest, unlanded=None if unmade.empty else unmade, withdrawn=False)
        return rest if made.empty else replace(rest, pairs=[*rest.pairs, made], undone=False)
    if verb == "redo":
        taken = rest.taken if unmade.empty else [*rest.taken, [unmade]]
        return replace(rest, pairs=[*rest.pairs, made], taken=taken, undone=not unmade.empty)
    # Undos in a row, such as setting some files aside and then the rest, come back as one.
    earlier, latest = (rest.taken[:-1], rest.taken[-1]) if rest.undone else (rest.taken, [])
    pairs = [pair for pair in (*rest.pairs, unmade.reverse) if not pair.empty]
    return replace(rest, pairs=pairs, taken=[*earlier, [made.reverse, *latest]], undone=True)


def _both(finished: Applied | None, result: Applied | Conflict | Nothing) -> Applied | Conflict | Nothing:
    """One answer for a command that first had to finish its own interrupted run."""
    if finished and isinstance(result, Applied):
        return replace(result, files=tuple(sorted({*finished.files, *result.files})))
    return finished if finished and (finished.left or isinstance(result, Nothing)) else result
