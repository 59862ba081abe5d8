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

Verb = Literal["undo", "redo"]


@dataclass
class Committing:
    """A commit that the branch is about to move to, and what the user's index then needs."""

    sha: str
    pair_count: int
    index: list[Edit]

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "Committing":
        index = [Edit(path, old and Entry(*old), new and Entry(*new)) for path, old, new in data["index"]]
        return cls(**data | {"index": index})


@dataclass
class Record:
    pairs: list[Pair] = field(default_factory=list)
    """The part of the story's change that is in the user's files, oldest first."""
    taken: list[list[Pair]] = field(default_factory=list)
    """What each undo took, as the pairs that bring it back. The last is the next to redo."""
    undone: bool = False
    uncommitted: list[Pair] = field(default_factory=list)
    """Every session, undo and redo since the story's last commit."""
    staged: list[str] = field(default_factory=list)
    """The paths that were already staged when one of its sessions began."""
    session: str = ""
    last_active: float = 0
    commit: str = ""
    committing: Committing | None = None

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "Record":
        parsed = {
            "pairs": _pairs(data["pairs"]),
            "taken": [_pairs(group) for group in data["taken"]],
            "uncommitted": _pairs(data["uncommitted"]),
            "committing": data["committing"] and Committing.parse(data["committing"]),
        }
        return cls(**data | parsed)

    @property
    def trees(self) -> set[str]:
        return {
            tree for pairs in (self.pairs, self.uncommitted, *self.taken) for pair in pairs for tree in pair
        }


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
class Writing:
    """An undo or a redo that has begun to write files."""

    verb: Verb
    change: Pair
    saved: str
    record: Record
    """The story's record without the part that is being moved."""

    @classmethod
    def parse(cls, data: dict[str, Any]) -> "Writing":
        return cls(data["verb"], Pair(*data["change"]), data["saved"], Record.parse(data["record"]))


Note = TypeVar("Note", Record, OpenSession, Writing)


class Shelf(Generic[Note]):
    """A folder with one note for each story."""

    def __init__(self, folder: Path, parse: Callable[[dict[str, Any]], Note]) -> None:
        self._folder = folder
        self._parse: Callable[[dict[str, Any]], Note] = parse

    def stories(self) -> list[str]:
        return sorted(unquote(path.stem) for path in self._folder.glob("*.json"))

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
