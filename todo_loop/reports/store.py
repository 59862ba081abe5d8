"""Report entries on disk: reports/<kind>/<stamp>/<name>.json, with Japanese keys."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from todo_loop import files
from todo_loop.errors import UserError
from todo_loop.masking import masked, printable
from todo_loop.project import Project

Kind = Literal["run", "create"]

# In the order in which they are shown.
ITEMS = {
    "problem": "課題",
    "work": "やったこと",
    "summary": "まとめ",
    "obstacles": "つまづいたこと",
    "choices": "工夫したところ",
    "benefit": "何が嬉しいのか",
    "next": "発展可能性",
    "completion": "完了したかどうか",
}
_KEYS = {"title": "施策", "stories": "ストーリー", **ITEMS}
# Stands for an item that the agent left out, since the format allows no blank one.
_NOT_RECORDED = "記録なし"


@dataclass(frozen=True)
class Account:
    """One entry: what an agent said of its work. An item has one text, or one for each point of a list."""

    title: str
    stories: list[str]
    items: dict[str, list[str]]
    # True where the text was taken from TODO.md, for want of a report.
    filled: bool = False


def folder(project: Project, kind: Kind, stamp: str = "") -> Path:
    return project.state / "reports" / kind / stamp


def save(
    project: Project, kind: Kind, stamp: str, name: str, entries: Sequence[Mapping[str, object]]
) -> Path:
    """Add the entries to those already stored under this name. Saving the same one again changes nothing."""
    path = project.folder(folder(project, kind, stamp)) / f"{name.replace('/', '_')}.json"
    try:
        stored = _load(path) if path.exists() else []
    except UserError:
        stored, path = [], files.unused(path)
    for entry in entries:
        if (written := _written(_account(entry), name)) not in stored:
            stored.append(written)
    if stored:
        files.replace(path, json.dumps(stored, ensure_ascii=False, indent=1).encode(errors="replace") + b"\n")
    return path


def read(place: Path) -> tuple[list[Account], list[str]]:
    """Return a folder's entries, oldest first, and a line for each file that could not be read."""
    accounts, problems = [], []
    for path in sorted(place.glob("[!.]*.json"), key=lambda path: (path.lstat().st_mtime, path.name)):
        try:
            entries = _load(path)
        except UserError as error:
            problems.append(error.cause.replace(str(path), path.name))
        except OSError as error:
            problems.append(f"{path.name}: {error.strerror}.")
        else:
            accounts += [_account(entry) for entry in entries if isinstance(entry, dict)]
            if not all(isinstance(entry, dict) for entry in entries):
                problems.append(f"{path.name}: an entry is not a JSON object.")
    return accounts, problems


def check(path: Path) -> list[str]:
    """Return what keeps a file from being a whole report."""
    try:
        entries = _load(path)
    except UserError as error:
        return [f"{error.cause} {error.fix}"]
    if not entries:
        return ["The file has no entry. Write one for each piece of work."]
    return [f"[{index}] {problem}" for index, entry in enumerate(entries) for problem in _faults(entry)]


def _faults(entry: object) -> list[str]:
    if not isinstance(entry, dict):
        return ["This entry is not a JSON object."]
    faults = []
    for key, japanese in _KEYS.items():
        value = _value(entry, key)
        parts = value if isinstance(value, list) else [value]
        if not _texts(value):
            faults.append(f"{japanese} ({key}) is missing or blank.")
        elif key == "stories" and not isinstance(value, list):
            faults.append(f'{japanese} ({key}) must be an array, such as ["S-07"].')
        elif key != "stories" and not all(isinstance(part, str) for part in parts):
            faults.append(f"{japanese} ({key}) must be text, or an array of texts.")
    return faults


def _load(path: Path) -> list[Any]:
    text = files.decode(files.read_bytes(path), path)
    fix = "Mend it, or delete the file."
    try:
        # Not strict: a line break typed inside a string is what the writer meant.
        data = json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise UserError(f"{path}:{error.lineno}: this is not JSON ({error.msg}).", fix=fix) from None
    except (ValueError, RecursionError):
        raise UserError(f"{path}: a value is too large or too deeply nested.", fix=fix) from None
    if isinstance(data, dict):
        data = data.get("entries", [data])
    if not isinstance(data, list):
        raise UserError(f"{path}: this is not an array of entries.", fix=fix)
    return data


def _value(entry: Mapping[str, object], key: str) -> object:
    return entry.get(_KEYS[key]) or entry.get(key)


def _texts(value: object) -> list[str]:
    parts = value if isinstance(value, list | tuple) else [value]
    texts = (
        part if isinstance(part, str) else json.dumps(part, ensure_ascii=False)
        for part in parts
        if part is not None
    )
    return [text.strip() for text in texts if text.strip()]


def _account(entry: Mapping[str, object]) -> Account:
    said = {key: [masked(printable(text)) for text in _texts(_value(entry, key))] for key in _KEYS}
    items = {key: said[key] for key in ITEMS if said[key] not in ([], [_NOT_RECORDED])}
    return Account(" ".join(said["title"]), said["stories"], items, filled=entry.get("報告なし") is True)


def _written(account: Account, name: str) -> dict[str, object]:
    items = {japanese: account.items.get(key, [_NOT_RECORDED]) for key, japanese in ITEMS.items()}
    return {
        _KEYS["title"]: account.title or name,
        _KEYS["stories"]: account.stories or [name],
        **{key: texts[0] if len(texts) == 1 else texts for key, texts in items.items()},
    }
