"""Which files of a folder count as the user's work, by the rules of the user's own repository."""

import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import pairwise

from todo_loop.workspace.git import Git


@dataclass
class Listing:
    paths: set[str]
    """Tracked, or untracked and not ignored. A nested repository is one path."""
    unseen: set[str]
    """Files and whole folders that are ignored or cannot be read."""

    def under(self, folder: str) -> "Listing":
        return Listing({f"{folder}/{p}" for p in self.paths}, {f"{folder}/{p}" for p in self.unseen})


def list_files(git: Git, prefix: str = "", *, with_ignored: bool = True) -> Listing:
    """List git's folder. Unlike `add` and `status`, ls-files runs no filter and writes nothing."""
    others = ("ls-files", "-z", "--others", "--exclude-standard")
    with git.start(*others, "--cached") as seen:
        names = sorted(git.run(*others, "--ignored", "--directory").fields) if with_ignored else []
        found = seen.reply().checked()
    # A folder that is listed along with its contents is not ignored: it only holds nothing else yet.
    unseen = {
        name.rstrip("/")
        for name, following in pairwise([*names, ""])
        if not (name.endswith("/") and following.startswith(name))
    }
    closed = re.findall(r"could not open directory '(.*)/': ", found.errors)
    unseen.update(folder.removeprefix(prefix) for folder in closed)
    return Listing(set(os.fsdecode(found.output.replace(b"/\0", b"\0")).split("\0")[:-1]), unseen)


def folders_above(path: str) -> list[str]:
    """The folders that lead to a relative path, innermost first."""
    folders = []
    while path := path.rpartition("/")[0]:
        folders.append(path)
    return folders


def within(path: str, places: Collection[str]) -> bool:
    return path in places or any(folder in places for folder in folders_above(path))
