"""Reading and replacing files without ever leaving half of one."""

import fcntl
import os
import re
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from todo_loop.errors import UserError

LIMIT_MB = 20
MB = 2**20


def decode(data: bytes, name: object, encoding: str = "utf-8-sig") -> str:
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(
            f"{name}:{line}: this file is not UTF-8.", fix="Save it again with UTF-8 as its encoding."
        ) from None


def read_bytes(path: Path, limit_mb: int = LIMIT_MB, *, fix: str = "Make it smaller.") -> bytes:
    with path.open("rb") as file:
        data = file.read(limit_mb * MB + 1)
    if len(data) > limit_mb * MB:
        raise UserError(f"{path} is larger than {limit_mb} MB.", fix=fix)
    return data


def read_text(path: Path, limit_mb: int = LIMIT_MB) -> str:
    """Return the text of a file that a person wrote, with LF line ends, or nothing if there is no such file."""
    try:
        return re.sub(r"\r\n?", "\n", decode(read_bytes(path, limit_mb), path))
    except (FileNotFoundError, NotADirectoryError):
        return ""


def replace(
    path: Path, data: bytes, *, durable: bool = True, provided: Callable[[], bool] = lambda: True
) -> bool:
    """Replace a file in one step, keeping its mode and any symlink that leads to it.

    A file that can be made again from the journal need not be `durable` against power loss.
    `provided` is asked at the last moment, and its answer is returned.
    """
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}.todo-loop-tmp")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                os.fchmod(file.fileno(), stat.S_IMODE(target.stat().st_mode))
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        if not provided():
            return False
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
    if durable:
        _sync_folder(target.parent)
    return True


def remove_drafts(path: Path) -> None:
    """Remove what a `replace` of this file left behind when it was killed."""
    target = path.resolve()
    for draft in target.parent.glob(f".{target.name}.*.todo-loop-tmp"):
        draft.unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Remove a file, or a folder with all that is in it."""
    from shutil import rmtree

    if path.is_dir() and not path.is_symlink():
        rmtree(path)
    else:
        path.unlink()


@contextmanager
def locked(folder: Path, how: int = fcntl.LOCK_EX) -> Iterator[None]:
    """Hold a lock on a folder. It ends with the process, so none is ever stale."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, how)
        yield
    finally:
        os.close(descriptor)


def unused(path: Path) -> Path:
    """Return `path`, or a numbered sibling if it is taken."""
    candidate, number = path, 1
    while candidate.exists():
        number += 1
        candidate = path.with_stem(f"{path.stem}-{number}")
    return candidate


def _sync_folder(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
