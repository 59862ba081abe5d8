"""`export harness`: the backlog as the files from which any agent can carry on by hand."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Literal

from todo_loop import files
from todo_loop.backlog.backlog import Backlog
from todo_loop.backlog.editor import Editor, blank_line_after
from todo_loop.backlog.sections import purpose
from todo_loop.backlog.story import Field, Priority, State, Story
from todo_loop.books.books import Books
from todo_loop.errors import UserError
from todo_loop.exchange import json_backlogs, marking, progress, reading
from todo_loop.exchange.json_places import Places
from todo_loop.exchange.records import EXTENSION
from todo_loop.exchange.tasks import Document, steps_of
from todo_loop.journal.events import Exchanged
from todo_loop.rendering import render

Outcome = Literal["created", "updated", "unchanged", "kept"]

_SCRIPT, _OVERVIEW, _RULES = "init.sh", "task.json", "AGENTS.md"
_RULES_START = "<!-- todo-loop: harness -->"
_SEAL = "todo_loop_checksum"
_HAVE_THEIR_OWN_KEY = (Field.DONE_WHEN, Field.DEPENDS, Field.SOURCE)


def export(books: Books) -> dict[str, Outcome]:
    """Say what became of each file. One that is `kept` is a person's, and differs from ours."""
    root, backlog, now = books.project.root, books.sound(), books.clock.now()
    if not backlog.stories:
        raise UserError("TODO.md has no stories to export.", fix="Add one with `todo-loop add TITLE`.")
    for name in (progress.FEATURES, progress.LOG, _SCRIPT, _OVERVIEW, _RULES):
        if not (root / name).resolve().is_relative_to(root):
            raise UserError(f"{name} is a link that leads out of the project.", fix="Replace it with a file.")

    def write(_: Editor) -> dict[str, Outcome]:
        features, ids = _export_features(books, backlog)
        opening = progress.entry(
            0, "setup", now, ["Exported from TODO.md by todo-loop.", progress.tally(backlog)]
        )
        return {
            progress.FEATURES: features,
            progress.LOG: _create(root / progress.LOG, opening),
            _SCRIPT: _create(root / _SCRIPT, render("templates", "harness-init.sh"), runs=True),
            _OVERVIEW: _export_overview(root / _OVERVIEW, _overview(root, backlog, ids, now)),
            _RULES: _export_rules(root / _RULES),
        }

    # Under TODO.md's lock, as a run's ticks are.
    return books.edit(write)


def _create(path: Path, text: str, *, runs: bool = False) -> Outcome:
    if path.exists():
        return "unchanged" if files.read_bytes(path) == text.encode() else "kept"
    files.replace(path, text.encode())
    if runs:
        mode = path.stat().st_mode
        path.chmod(mode | (mode & 0o444) >> 2)
    return "created"


def _json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)


def _export_features(books: Books, backlog: Backlog) -> tuple[Outcome, dict[str, str]]:
    """Add the stories that the list lacks, and pass those that are done. Return each story's feature ID."""
    root = books.project.root
    path = (root / progress.FEATURES).resolve()
    exists = path.exists()
    blank = _json({"project": root.name, "description": purpose(backlog.preamble), "features": []}) + "\n"
    document = json_backlogs.read(path, reading.file_text(path) if exists else blank)
    pairs, places = marking.paired(books, document, backlog), Places(document.text)
    ids = {story.id: task.name for task, story in pairs.items()}
    missing, taken = (
        [each for each in backlog.stories if each.id not in ids],
        {task.name for task in document.tasks},
    )
    if clash := next((story for story in missing if story.id in taken), None):
        raise UserError(
            f"{progress.FEATURES} has a feature {clash.id} that is not this backlog's {clash.id}.",
            fix="Move that file aside, then export again.",
        )
    ids |= {story.id: story.id for story in missing}
    splices = [
        (marking.place_of(mark, places), mark.done)
        for task, story in pairs.items()
        for mark in task.marks
        if story.state is State.DONE and not mark.is_done
    ]
    first = int(max((task.rank or 0 for task in document.tasks), default=0))
    order = sorted(backlog.stories, key=lambda story: list(Priority).index(backlog.priority_of(story)))
    ranks = {story.id: rank for rank, story in enumerate(order, start=first + 1)}
    if missing:
        splices.append(
            _appending(document, places, [_feature(backlog, each, ids, ranks) for each in missing])
        )
        books.journal.append(Exchanged("export", str(path)))
    text = marking.spliced(document.text, splices)
    if not exists:
        return _create(path, text), ids
    return "updated" if marking.save(document, text) else "unchanged", ids


def _feature(
    backlog: Backlog, story: Story, ids: Mapping[str, str], ranks: Mapping[str, int]
) -> dict[str, object]:
    fields = {
        each.value: text for each in Field if each not in _HAVE_THEIR_OWN_KEY and (text := story.value(each))
    }
    about: dict[str, object] = {
        "kind": story.kind.value,
        "model": story.model,
        "state": story.state.value,
        **fields,
    }
    if goal := backlog.goal_of(story):
        about["goal"] = {
            "title": goal.title,
            "priority": goal.priority,
            "status": goal.state,
            "context": goal.context,
        }
    return {
        "id": story.id,
        "category": _category(story),
        "priority": ranks[story.id],
        "description": story.title,
        "file": None,
        "steps": steps_of(story) or story.value(Field.SCOPE).splitlines() or [story.title],
        "passes": story.state is State.DONE,
        "verification": story.value(Field.DONE_WHEN),
        "depends_on": [ids[each.id] for each in backlog.dependencies(story)],
        EXTENSION: about,
    }


def _category(story: Story) -> str:
    return story.section or "general"


def _appending(document: Document, places: Places, features: Sequence[object]) -> marking.Splice:
    text = document.text
    listing = list(json_backlogs.listings(json_backlogs.parsed(document.path, text)))[-1]
    array = places.find(listing.pointer)
    if text[array.start] != "[":
        raise UserError(f"The features of {document.path} are not an array.", fix="Move that file aside.")
    newline, indent = "\r\n" if "\r\n" in text else "\n", "  " * len(listing.pointer)
    lines = _json(features)[1:].replace("\n", newline + indent)
    if members := list(places.members(array).values()):
        return slice(members[-1].stop, members[-1].stop), "," + lines[:-1].rstrip()
    return array, "[" + lines


def _overview(root: Path, backlog: Backlog, ids: Mapping[str, str], now: datetime) -> dict[str, object]:
    sections: dict[str, list[Story]] = {}
    for story in backlog.stories:
        sections.setdefault(_category(story), []).append(story)
    today = now.astimezone().date().isoformat()
    rules = re.findall(r"(?m)^- (.*)", render("templates", "harness-agents.md"))
    return {
        "project": root.name,
        "version": "1.0",
        "created": today,
        "updated": today,
        "description": purpose(backlog.preamble),
        "status": _status(backlog.stories),
        "harness": {
            "initializer_done": True,
            "files": {
                "feature_list": progress.FEATURES,
                "progress_log": progress.LOG,
                "init_script": _SCRIPT,
            },
            "rules": rules,
        },
        "milestones": [
            {"name": name, "feature_ids": [ids[story.id] for story in stories], "status": _status(stories)}
            for name, stories in sections.items()
        ],
        "summary": {"total_features": len(ids), "categories": Counter(map(_category, backlog.stories))},
    }


def _status(stories: Sequence[Story]) -> str:
    states = {story.state for story in stories} - {State.CANCELLED}
    return "completed" if states <= {State.DONE} else "pending" if states == {State.TODO} else "in_progress"


def _export_overview(path: Path, overview: dict[str, object]) -> Outcome:
    """A checksum tells the file that we wrote from one that a person has touched."""
    if not path.exists():
        return _create(path, _sealed(overview))
    text = files.read_bytes(path).decode(errors="replace")
    try:
        earlier = dict(json.loads(text))
    except (ValueError, TypeError):
        return "kept"
    if text != _sealed(earlier):
        return "kept"
    overview["created"] = earlier.get("created")
    if _sealed(overview | {"updated": earlier.get("updated")}) == text:
        return "unchanged"
    files.replace(path, _sealed(overview).encode())
    return "updated"


def _sealed(overview: Mapping[str, object]) -> str:
    values = {key: value for key, value in overview.items() if key != _SEAL}
    return _json(values | {_SEAL: hashlib.sha256(json.dumps(values).encode()).hexdigest()[:16]}) + "\n"


def _export_rules(path: Path) -> Outcome:
    section = f"{_RULES_START}\n{render('templates', 'harness-agents.md')}<!-- todo-loop: end -->\n"
    if not path.exists():
        return _create(path, section)
    data = files.read_bytes(path)
    text = data.decode(errors="replace")
    if _RULES_START in text:
        return "unchanged" if section in text.replace("\r\n", "\n") else "kept"
    addition = (blank_line_after(text) + section).replace("\n", "\r\n" if "\r\n" in text else "\n")
    files.replace(path, data + addition.encode())
    return "updated"
