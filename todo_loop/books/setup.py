"""The settings, hooks, lenses and add-ons, and which version of each is trusted.

A change that is made while a session can write is held: the earlier value stays in use until
`approve --settings`. Each value has a key: `project:NAME`, `user:NAME`, `file:PATH` or `verify:ID`.
"""

import hashlib
import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from todo_loop.errors import UserError
from todo_loop.files import read_bytes
from todo_loop.journal.events import Held, Released
from todo_loop.journal.store import Journal
from todo_loop.project import Project

_PATTERNS = ("*.sh", "*-addon.md", "lens", "passes/*/pre.sh", "passes/*/prompt-addon.md", "passes/*/lens")
PROJECT_LENS = "TODO-lens.md"
# Stands for a value that may hold a credential, and so is never copied.
DIGEST = "sha256:"


def files(project: Project) -> list[Path]:
    return [path for pattern in _PATTERNS for path in project.state.glob(pattern) if path.is_file()]


def file_key(project: Project, path: Path) -> str:
    return f"file:{project.short(path)}"


def file_value(path: Path) -> str | None:
    try:
        data, mode = read_bytes(path), path.stat().st_mode
    except (OSError, UserError):
        return None
    if path.suffix == ".sh":
        return _digest(data + (b"runs" if mode & 0o111 else b""))
    return data.decode("utf-8-sig", "replace")


def current(project: Project, top: Path) -> dict[str, str]:
    """Every value as it stands on disk. `top` is the repository's, where `notify.sh` may be."""
    from todo_loop.settings import SECRET, read_file, user_file

    values = {}
    for source, path in (("user", user_file()), ("project", project.settings_file)):
        with suppress(UserError, OSError):
            for name, value in read_file(path).items():
                text = json.dumps(value, default=str)
                values[f"{source}:{name}"] = _digest(text.encode()) if name in SECRET else text
    for path in (*files(project), project.root / PROJECT_LENS, top / ".local/todo-loop/notify.sh"):
        if (content := file_value(path)) is not None:
            values[file_key(project, path)] = content
    return values


def held(journal: Journal) -> dict[str, str | None]:
    """The trusted value of each key that is held. None means that it had no value."""
    trusted: dict[str, str | None] = {}
    for entry in journal.find(Held, Released):
        if isinstance(entry.event, Held):
            trusted.setdefault(entry.event.key, entry.event.trusted)
        elif isinstance(entry.event, Released):
            trusted.pop(entry.event.key, None)
    return trusted


def trusted_settings(
    source: str, values: Mapping[str, object], holds: Mapping[str, str | None]
) -> dict[str, object]:
    """One file's settings, with each held one as it was. A credential that changed is not used at all."""
    kept = dict(values)
    for key, trusted in holds.items():
        owner, _, name = key.partition(":")
        if owner == source:
            kept.pop(name, None)
            if trusted is not None and not trusted.startswith(DIGEST):
                kept[name] = json.loads(trusted)
    return kept


def describe(key: str) -> str:
    source, _, name = key.partition(":")
    return {
        "project": f"`{name}` in todo-loop.toml",
        "user": f"`{name}` in your config.toml",
        "verify": f"the `verify` of {name}",
        "file": name,
    }[source]


def _digest(data: bytes) -> str:
    return DIGEST + hashlib.sha256(data).hexdigest()
