"""The check-in's files: state.json, and profile.md, which is a view of it for refills and plans."""

import fcntl
import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, fields
from datetime import datetime
from pathlib import Path
from typing import Any

from todo_loop import files
from todo_loop.chat import timing
from todo_loop.chat.profile import profile
from todo_loop.chat.state import ChatState, Reply
from todo_loop.errors import UserError
from todo_loop.project import Project


def folder(project: Project) -> Path:
    return project.state / "chat"


def read(project: Project, now: datetime) -> ChatState:
    """A test mode that has run out is already over in what this returns."""
    path = folder(project) / "state.json"
    try:
        state = _parsed(json.loads(files.read_text(path) or "{}"))
        if state.test_mode_enabled and timing.test_is_over(state, now):
            state.end_test()
        timing.next_opener(state, now)
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise UserError(
            f"{project.short(path)} cannot be read: {error}.",
            fix="Mend it, or start afresh with `todo-loop chat reset`.",
        ) from None
    return state


@contextmanager
def editing(project: Project, now: datetime) -> Iterator[ChatState]:
    with files.locked(project.folder(folder(project))):
        state = read(project, now)
        yield state
        text = json.dumps(as_json(state), indent=1, ensure_ascii=False)
        files.replace(folder(project) / "state.json", f"{text}\n".encode())
        files.replace(folder(project) / "profile.md", profile(state).encode(), durable=False)


def forget(project: Project) -> None:
    with files.locked(project.folder(folder(project))):
        for name in ("profile.md", "state.json"):
            (folder(project) / name).unlink(missing_ok=True)


@contextmanager
def sole_writer(project: Project) -> Iterator[bool]:
    """Whether this is the only check-in being written."""
    with (project.folder(folder(project)) / "session.lock").open("a") as lock:
        taken = True
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            taken = False
        yield taken


def as_json(state: ChatState) -> dict[str, Any]:
    return asdict(state, dict_factory=lambda pairs: {key: _plain(value) for key, value in pairs})


def _plain(value: object) -> object:
    if isinstance(value, datetime):
        return value.astimezone().isoformat()
    return "" if value is None else value


def _moment(text: str) -> datetime:
    return datetime.fromisoformat(text).astimezone()


def _parsed(saved: object) -> ChatState:
    if not isinstance(saved, dict):
        raise TypeError("it is not a JSON object")
    state = ChatState()
    for name in (each.name for each in fields(state) if each.name in saved):
        value, default = saved[name], getattr(state, name)
        if default is None:
            value = _moment(value) if value else None
        elif name == "recent_replies":
            value = [Reply(_moment(r["at"]), str(r["text"]), str(r["topic"]), r["signal"]) for r in value]
        elif type(value) is not type(default):
            raise TypeError(f"`{name}` should look like {json.dumps(default)}")
        elif isinstance(value, list):
            value = list(map(str, value))
        setattr(state, name, value)
    return state
