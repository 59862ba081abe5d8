"""A job's name, which no other project of this user's may have."""

import hashlib
import re
from contextlib import suppress
from pathlib import Path

from todo_loop.errors import UserError
from todo_loop.settings import user_state

_PREFIX = "local.todo-loop"


def checked(label: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}", label):
        raise UserError(
            f"{label!r} cannot be a label.",
            fix="Use ASCII letters, digits, dots, dashes and underscores, and start with a letter or a digit.",
        )
    return label


def choose(root: Path, suffix: str, wanted: str | None) -> str:
    """The first project to ask gets its folder's name. Any other gets a digest of its path as well."""
    if wanted is not None:
        if (owner := _claim(checked(wanted), root)) not in (root, None):
            raise UserError(f"The label {wanted} belongs to {owner}.", fix="Give another --label, or none.")
        return wanted
    slug = re.sub(r"[^A-Za-z0-9._-]", "-", root.name)[:100]
    if _claim(plain := f"{_PREFIX}.{slug}{suffix}", root) == root:
        return plain
    return f"{_PREFIX}.{slug}-{hashlib.sha256(bytes(root)).hexdigest()[:8]}{suffix}"


def _claim(label: str, root: Path) -> Path | None:
    """Return the project that has the label now, or None if that cannot be recorded."""
    link = user_state() / "labels" / label
    with suppress(OSError):
        link.parent.mkdir(parents=True, exist_ok=True)
        if not link.exists():
            # A project that has been moved or deleted gives its label up.
            link.unlink(missing_ok=True)
            link.symlink_to(root)
        return link.readlink()
    return None
