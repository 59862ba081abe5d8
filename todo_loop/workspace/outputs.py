"""Ignored files that a story made in a worktree. No snapshot holds them, so they are copied, not merged."""

import filecmp
import os
import re
import shutil
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from todo_loop.workspace.applying import DRAFT
from todo_loop.workspace.outposts import DEPENDENCIES


def words_in(texts: Iterable[str]) -> set[str]:
    """Whatever could be a path in commands or prose."""
    return {word for text in texts for word in re.split(r"""[\s'"`<>|;&()=,]+""", text)}


def written_since(moment: float, cwd: Path, names: Iterable[str]) -> set[Path]:
    """The plain files in `cwd` that are among `names` and newer than `moment`, as paths from there."""
    found = set()
    for name in names:
        with suppress(OSError, ValueError):
            place = Path(os.path.normpath(cwd / name))
            path = place.relative_to(cwd)
            is_plain = place.is_file() and place.resolve() == place
            if is_plain and place.stat().st_mtime >= moment and not {".git", *DEPENDENCIES} & {*path.parts}:
                found.add(path)
    return found


def deliver(source: Path, target: Path) -> bool:
    """Copy a file unless something else is in its place. Return whether it is there now."""
    draft = target.with_name(DRAFT)
    try:
        if os.path.lexists(target):
            return filecmp.cmp(source, target, shallow=False)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(source, draft)
        draft.replace(target)
    except OSError:
        return False
    return True
