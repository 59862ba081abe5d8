"""The lists of tasks in a JSON file: feature lists, ralph's PRD, Task Master and proactive-tasks."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from todo_loop.backlog.story import State
from todo_loop.errors import UserError
from todo_loop.exchange.json_places import Pointer, load
from todo_loop.exchange.records import (
    FLAGS,
    TITLES,
    Dialect,
    Record,
    as_text,
    plain_key,
    read_goal,
    read_task,
)
from todo_loop.exchange.tasks import Document, Goal, state_of

_SHAPES = {
    "features": "feature list",
    "userstories": "ralph PRD",
    "stories": "ralph PRD",
    "tasks": "task list",
}
_MAIN_TAG = "master"
_DEEPEST = 4


class Listing(NamedTuple):
    pointer: Pointer
    records: dict[str | int, Any]
    group: str
    """The name of the tag, phase or category that holds it."""
    shape: str


def read(path: Path, text: str) -> Document:
    root = parsed(path, text)
    found = list(listings(root))
    if not found:
        raise UserError(
            f"{path} is JSON, but not a backlog of a known shape.",
            fix="It needs a list of `features`, `userStories`, `stories` or `tasks`, "
            "or to be a list of objects that have a title and `passes` or `status`.",
        )
    top = root if isinstance(root, dict) else {}
    goals = _goals(top.get("goals"))
    document = Document(path, text, "proactive-tasks list" if goals else found[0].shape, [])
    for listing in found:
        dialect = _dialect(listing, Record(top), goals, document.warnings)
        for number, (key, values) in enumerate(listing.records.items(), start=1):
            record = {"id": key, **values} if isinstance(key, str) and isinstance(values, dict) else values
            task = read_task(record, (*listing.pointer, key), dialect) if isinstance(record, dict) else None
            if not task or not task.title:
                where = "/".join(map(str, listing.pointer)) or "the list"
                raise UserError(
                    f"{path}: entry {number} of {where} is not an object with a title.",
                    fix="Give it a `title` or a `description`, or remove it.",
                )
            document.tasks.append(task)
    document.goals = list(
        dict.fromkeys([*goals.values(), *(task.goal for task in document.tasks if task.goal)])
    )
    return document


def parsed(path: Path, text: str) -> object:
    try:
        return load(text)
    except json.JSONDecodeError as error:
        raise UserError(
            f"{path}:{error.lineno}: this is not valid JSON ({error.msg}, column {error.colno}).",
            fix="Mend that line. JSON allows no comments, no code fence, and no comma before `]` or `}`.",
        ) from None
    except ValueError:
        raise UserError(f"{path} has a number with too many digits.", fix="Put it in quotes.") from None


def listings(value: object, pointer: Pointer = (), group: str = "") -> Iterator[Listing]:
    members = _members(value)
    if not pointer and isinstance(value, list) and (not value or _are_tasks(members)):
        yield Listing((), members, "", _SHAPES["features"])
        return
    for key, member in members.items():
        shape, records = _SHAPES.get(plain_key(str(key))), _members(member)
        objects = any(isinstance(record, dict) for record in records.values())
        if shape and (member == [] or (objects and (isinstance(member, list) or _are_tasks(records)))):
            yield Listing((*pointer, key), records, group, shape)
        elif len(pointer) < _DEEPEST and records:
            name = Record(member).first("name", "title", "category") if isinstance(member, dict) else ""
            yield from listings(member, (*pointer, key), name or (key if isinstance(key, str) else group))


def _members(value: object) -> dict[str | int, Any]:
    return dict(enumerate(value)) if isinstance(value, list) else value if isinstance(value, dict) else {}


def _are_tasks(members: dict[str | int, Any]) -> bool:
    records = (Record(member) for member in members.values() if isinstance(member, dict))
    return any(any(map(each.key, TITLES)) and any(map(each.key, (*FLAGS, "status"))) for each in records)


def _goals(listed: object) -> dict[str, Goal]:
    goals = (goal for goal in _members(listed).values() if isinstance(goal, dict))
    return {id: read_goal(goal) for goal in goals if (id := Record(goal).first("id"))}


def _legend(top: dict[str, Any]) -> Iterator[str]:
    """The statuses that the file allows, as in `status_legend` or `rules.valid_status`."""
    for key, value in [*top.items(), *_members(top.get("rules")).items()]:
        if "status" in str(key).casefold() and isinstance(value, list | dict):
            yield from map(as_text, value)


def _dialect(listing: Listing, top: Record, goals: dict[str, Goal], warnings: list[str]) -> Dialect:
    statuses = [as_text(each.get("status")) for each in listing.records.values() if isinstance(each, dict)]
    if top.key("schemaversion") and listing.shape == _SHAPES["features"]:
        done, open = "passed", "ready"
    else:
        done, open = "completed" if top.key("goals") else "done", "pending"
    done = next((word for word in [*statuses, *_legend(top.left)] if state_of(word) is State.DONE), done)
    # Task Master numbers the tasks of each tag from 1, and ralph the stories of each branch.
    is_tag = listing.pointer == (listing.group, "tasks")
    group = "" if listing.group == _MAIN_TAG else listing.group
    scope = group if is_tag else top.first("branchname")
    return Dialect(done, open, goals, warnings, f"{scope}/" if scope else "", group)
