"""What the vault remembers about each story, as small files that are replaced in one step."""

import json
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Generic, Literal, TypeVar
from urllib.parse import quote, unquote

from todo_loop import files
from todo_loop.errors import Exit, UserError
from todo_loop.workspace.trees import Edit, Entry, Pair

Verb = Literal["undo", "redo", "land"]


@dataclass
class Committing:
    """A commit that the branch is about to move to, and what the user's index then needs."""

    sha: str
    pair_count: int
    index: list[Edit]

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "Committing":
        index = [Edit(path, old and Entry(*old), new and Entry(*new)) for path, old, new in data["index"]]
        return cls(data["sha"], data["pair_count"], index)


@dataclass
class Record:
    pairs: list[Pair] = field(default_factory=list)
    """The part of the story's change that is in the user's files, oldest first."""
    taken: list[list[Pair]] = field(default_factory=list)
    """What each undo took, as the pairs that bring it back. The last is the next to redo."""
    undone: bool = False
    uncommitted: list[Pair] = field(default_factory=list)
    """Every session, undo and redo since the story's last commit."""
    ticks: list[Pair] = field(default_factory=list)
    """Its ticks in other backlogs, which join its next commit where they can, and which no undo merges."""
    staged: list[str] = field(default_factory=list)
    """The paths that were already staged when one of its sessions began."""
    session: str = ""
    last_active: float = 0
    commit: str = ""
    committing: Committing | None = None
    unlanded: Pair | None = None
    """Work from a worktree that is not in the user's files, as a change to the whole repository."""
    withdrawn: bool = False
    worktree: str = ""
    """The one that it last left without landing."""

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "Record":
        parsed: dict[str, Any] = {
            "pairs": _pairs(data["pairs"]),
            "taken": [_pairs(group) for group in data["taken"]],
            "uncommitted": _pairs(data["uncommitted"]),
            "ticks": _pairs(data["ticks"]),
            "unlanded": data["unlanded"] and Pair(*data["unlanded"]),
            "committing": data["committing"] and Committing.parse(data["committing"]),
        }
        return cls(**data | parsed)

    @property
    def trees(self) -> set[str]:
        unlanded = [self.unlanded] if self.unlanded else []
        groups = (self.pairs, self.uncommitted, self.ticks, *self.taken, unlanded)
        return {tree for pairs in groups for pair in pairs for tree in pair}

    @property
    def waiting(self) -> Pair | None:
        """The unlanded work, unless the user has taken it back."""
        return None if self.withdrawn else self.unlanded


@dataclass
class OpenSession:
    session: str
    before: str
    unseen: list[str]
    staged: list[str]

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "OpenSession":
        return cls(**data)


@dataclass
class Lease:
    """A worktree that was lent to a story, with `after` as its files and `before` as their base."""

    worktree: str
    before: str
    after: str

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "Lease":
        return cls(**data)


@dataclass
class Writing:
    """An undo, a redo or a landing that has begun to write files."""

    verb: Verb
    change: Pair
    saved: str
    record: Record
    """The story's record without the part that is being moved."""

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "Writing":
        return cls(data["verb"], Pair(*data["change"]), data["saved"], Record.parse(data["record"]))


Note = TypeVar("Note", Record, OpenSession, Lease, Writing)


class Shelf(Generic[Note]):
    """A folder with one note for each story."""

    def __init__(self, folder: Path, parse: Callable[[dict[str, Any]], Note]) -> None:
        self._folder = folder
        self._parse: Callable[[dict[str, Any]], Note] = parse

    def stories(self) -> list[str]:
        return sorted(unquote(path.stem) for path in self._folder.glob("*.json"))

    def notes(self) -> dict[str, Note]:
        return {story_id: note for story_id in self.stories() if (note := self.get(story_id))}

    def get(self, story_id: str) -> Note | None:
        path = self._path(story_id)
        try:
            return self._parse(json.loads(path.read_bytes()))
        except FileNotFoundError:
            return None
        except (ValueError, KeyError, TypeError):
            raise UserError(
                f"{path} is damaged.", fix=f"Delete it. {story_id} can then not be undone.", code=Exit.FAILED
            ) from None

    def put(self, story_id: str, note: Note) -> None:
        self._folder.mkdir(exist_ok=True)
        files.replace(self._path(story_id), json.dumps(asdict(note)).encode())

    def remove(self, story_id: str) -> None:
        self._path(story_id).unlink(missing_ok=True)

    def _path(self, story_id: str) -> Path:
        return self._folder / f"{quote(story_id, safe='')}.json"


def _pairs(items: list[list[str]]) -> list[Pair]:
    return [Pair(*item) for item in items]
