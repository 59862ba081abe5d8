"""TODO.md on disk."""

import fcntl
import os
import shlex
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.editor import Editor
from todo_loop.backlog.parser import parse
from todo_loop.errors import Exit, UserError
from todo_loop.project import Project

T = TypeVar("T")

_LIMIT = files.LIMIT_MB * files.MB
_TRIES = 50


class TodoFile:
    def __init__(self, project: Project) -> None:
        self._path = project.todo
        self._threads = threading.RLock()
        self._last = b"", parse("")

    def read(self) -> Backlog:
        """The backlog as it is now, which may have problems."""
        with self._threads:
            return self._parsed(self._bytes(salvage=False), salvage=False)

    def edit(self, change: Callable[[Editor], T], *, salvage: bool = False) -> T:
        """Apply `change`, again on the new text if the file was saved meanwhile.

        With `salvage`, a missing or undecodable file is read as best it can be.
        """
        for _ in range(_TRIES):
            with self._threads, self._locked():
                data = self._bytes(salvage=salvage)
                before = self._parsed(data, salvage=salvage)
                editor = Editor(before, data)
                result = change(editor)
                if editor.backlog is before or self._save(editor, salvage=salvage):
                    return result
        raise UserError(
            "TODO.md keeps changing while it is being edited.",
            fix="Stop the program that is writing it, then try again.",
            code=Exit.TRY_LATER,
        )

    def _save(self, editor: Editor, *, salvage: bool) -> bool:
        data = editor.backlog.text.encode()
        if data == editor.original:
            return True
        if len(data) > _LIMIT:
            raise _too_large("would be")
        if not files.replace(
            self._path, data, provided=lambda: self._bytes(salvage=salvage) == editor.original
        ):
            return False
        self._last = data, editor.backlog
        return True

    @contextmanager
    def _locked(self) -> Iterator[None]:
        """Lock the file itself, so that no lock file is left behind or can be cleaned away."""
        while self._path.is_file():
            # NFS gives an exclusive lock only to a writer.
            with self._path.open("r+b" if os.access(self._path, os.W_OK) else "rb") as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                # Whoever held the lock may have put another file in its place.
                if os.path.samestat(os.fstat(file.fileno()), self._path.stat()):
                    yield
                    return
        yield

    def _bytes(self, *, salvage: bool) -> bytes:
        if not self._path.is_file():
            if salvage:
                return b""
            raise _missing(self._path.parent)
        if not salvage and self._path.stat().st_size > _LIMIT:
            raise _too_large("is")
        return self._path.read_bytes()

    def _parsed(self, data: bytes, *, salvage: bool) -> Backlog:
        known, backlog = self._last
        if data == known:
            return backlog
        if salvage:
            return parse(data[:_LIMIT].decode(errors="replace"), earlier=backlog)
        # The byte-order mark stays in the text, so that it is written back.
        self._last = data, parse(files.decode(data, "TODO.md", "utf-8"), earlier=backlog)
        return self._last[1]


def _too_large(verb: str) -> UserError:
    return UserError(
        f"TODO.md {verb} larger than {files.LIMIT_MB} MB.", fix="Move finished stories to another file."
    )


def _missing(folder: Path) -> UserError:
    if above := next((each for each in folder.parents if (each / "TODO.md").is_file()), None):
        return UserError(
            f"There is no TODO.md in {folder}, but there is one in {above}.",
            fix=f"Use `todo-loop -C {shlex.quote(str(above))}`, or start one here with `todo-loop init`.",
        )
    return UserError(
        f"There is no TODO.md in {folder}.",
        fix="Start one with `todo-loop init`, or name the project's folder with -C.",
    )
