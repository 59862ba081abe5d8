"""The ledger: problems that are worth a story, kept until one takes them up."""

import json
import math
import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.story import Field, Language, canonical_id
from todo_loop.books.books import Books
from todo_loop.errors import UserError, nearest
from todo_loop.masking import masked, one_line
from todo_loop.refill import material
from todo_loop.refill.material import Item
from todo_loop.refill.verdicts import Verdicts

CITED = "範囲に記載: "
_PAGE = {
    Language.EN: ("# Ledger ({count} pending, as of {at})", "## {kind} ({count})", " ({src})"),
    Language.JA: ("# 材料台帳（未処理 {count} 件・{at} 時点）", "## {kind}（{count} 件）", "（{src}）"),
}


@dataclass(frozen=True)
class _Standing:
    pending: list[Item]
    newly_resolved: list[Item]


class Ledger:
    """resolved.jsonl only grows. Whether a line still holds is worked out from the story that it names."""

    def __init__(self, books: Books) -> None:
        self._books = books
        self._folder = books.project.state / "ledger"
        self._pending, self._resolved = self._folder / "pending.jsonl", self._folder / "resolved.jsonl"
        self.page = self._folder / "pending.md"
        self.hook = books.project.state / "collect.sh"

    def is_on(self, by_setting: bool) -> bool:
        return by_setting or self._folder.is_dir() or os.access(self.hook, os.X_OK)

    def pending(self) -> list[Item]:
        """Newest first. It writes nothing."""
        return self._standing(self._books.read(), ()).pending

    def update(self, found: Sequence[Item] = ()) -> list[Item]:
        """Take in new items, resolve those that a story cites, and return what is left."""
        backlog = self._books.read()
        with self._locked():
            standing = self._standing(backlog, found)
            self._append(standing.newly_resolved)
            strays = [line for line in _lines(self._pending) if not _row(line)]
            _write(self._pending, [*map(_json, standing.pending), *strays])
            _write(self.page, _page(standing.pending, backlog.language, self._now()))
        return standing.pending

    def add(self, text: str, kind: str) -> str:
        if not (text := masked(text.strip())):
            raise UserError("A ledger item needs some text.", fix="Say what went wrong, or what is missing.")
        kind = one_line(kind) or material.MATERIAL
        id = material.derived_id("M", kind, text)
        if any(row["id"] == id for row in _rows(self._resolved)):
            # The same words again mean that the problem is back.
            id = material.derived_id("M", kind, text, self._books.clock.now().isoformat())
        self.update([{"id": id, "kind": kind, "text": text, "src": "user"}])
        return id

    def resolve(self, id: str, why: str) -> str:
        ids = {item["id"].lower(): item["id"] for item in self.pending()}
        if not (found := ids.get(id.strip().lower())):
            close = nearest(id, ids.values())
            hint = f"Did you mean {close}? " if close else ""
            raise UserError(
                f"The ledger has no pending item {id!r}.", fix=f"{hint}See `todo-loop ledger list`."
            )
        with self._locked():
            self._append([{"id": found, "why": why, "at": self._now()}])
        self.update()
        return str(found)

    def _standing(self, backlog: Backlog, found: Sequence[Item]) -> _Standing:
        resolved, now = _rows(self._resolved), self._now()
        items: dict[str, Item] = {}
        stored = [row["item"] | {"id": row["id"]} for row in resolved if isinstance(row.get("item"), dict)]
        first_seen = {row["id"]: row.get("at", "") for row in resolved}
        for item in (*stored, *_rows(self._pending), *material.from_supervisor(self._books.journal), *found):
            id = item["id"]
            items[id] = items.get(id, {"id": id, "at": first_seen.get(id, now)}) | item
        verdicts, citations = Verdicts.of(backlog, self._books.journal), _citations(backlog)
        settled = {row["id"] for row in resolved if _holds(row, items.get(row["id"], {}), verdicts)}
        pending, newly_resolved = [], []
        for id, item in items.items():
            if id in settled or item.get(material.WITHDRAWN):
                continue
            if story := next((each for each in citations.get(id, ()) if _covers(each, item, verdicts)), None):
                newly_resolved.append({"id": id, "why": CITED + story, "at": now, "item": item})
            else:
                pending.append(item)
        return _Standing(sorted(pending, key=_seen_at, reverse=True), newly_resolved)

    def _append(self, rows: Sequence[Item]) -> None:
        if rows:
            _write(self._resolved, [*_lines(self._resolved), *map(_json, rows)])

    def _now(self) -> str:
        return self._books.clock.now().astimezone().strftime("%Y-%m-%d %H:%M")

    def _locked(self) -> AbstractContextManager[None]:
        return files.locked(self._books.project.folder(self._folder))


def kind_of(item: Item, language: Language) -> str:
    kind = one_line(str(item.get("kind") or material.MATERIAL), 60)
    return material.IN_ENGLISH.get(kind, kind) if language is Language.EN else kind


def said(item: Item, key: str, width: int) -> str:
    """People and hooks write these rows, so a value may be anything."""
    return one_line(str(item.get(key) or ""), width)


def _citations(backlog: Backlog) -> Mapping[str, list[str]]:
    citing: dict[str, list[str]] = {}
    for story in backlog.stories:
        if material.ID.search(story.text):
            for id in material.ID.findall(story.value(Field.SCOPE)):
                citing.setdefault(id, []).append(story.id)
    return citing


def _holds(resolution: Item, item: Item, verdicts: Verdicts) -> bool:
    """A person's word is final."""
    why = str(resolution.get("why"))
    story = canonical_id(why.removeprefix(CITED)) if why.startswith(CITED) else None
    return not story or _covers(story, item, verdicts)


def _covers(story: str, item: Item, verdicts: Verdicts) -> bool:
    """A story stops covering an item if it is turned down, or if the problem recurs after it is done."""
    if story in verdicts.turned_down:
        return False
    return _seen_at(item) <= verdicts.done_at.get(story, math.inf)


def _seen_at(item: Item) -> float:
    """A stamp is an ISO 8601 time too. What is no time at all counts as long ago."""
    try:
        return datetime.fromisoformat(str(item.get("at"))).timestamp()
    except (ValueError, OverflowError):
        return 0


def _page(items: Sequence[Item], language: Language, now: str) -> list[str]:
    title, heading, source = _PAGE[language]
    kinds: dict[str, list[Item]] = {}
    for item in items:
        kinds.setdefault(kind_of(item, language), []).append(item)
    lines = [title.format(count=len(items), at=now)]
    for kind, group in sorted(kinds.items(), key=lambda pair: -len(pair[1])):
        lines += ["", heading.format(kind=kind, count=len(group))]
        for item in group:
            where = said(item, "at", 40) + source.format(src=said(item, "src", 100))
            lines.append(f"- **{said(item, 'id', 40)}** {where}: {said(item, 'text', 400)}")
    return lines


def _lines(path: Path) -> list[str]:
    return [line for line in files.read_text(path).split("\n") if line.strip()]


def _row(line: str) -> Item | None:
    row = material.json_object(line)
    return row | {"id": str(row["id"])} if row and row.get("id") else None


def _rows(path: Path) -> list[Item]:
    return list(filter(None, map(_row, _lines(path))))


def _json(row: Item) -> str:
    return json.dumps(row, ensure_ascii=False)


def _write(path: Path, lines: Iterable[str]) -> None:
    files.replace(path, "".join(f"{line}\n" for line in lines).encode(errors="replace"))
