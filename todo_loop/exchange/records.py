"""One task of a JSON backlog. The tools name the same things differently, so each has several keys."""

import json
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from todo_loop.backlog.story import Field, Kind, State, verify_value
from todo_loop.backlog.words import DEFAULT_MODEL, Repeat, kind_named, priority_named, state_named
from todo_loop.exchange.json_places import Pointer
from todo_loop.exchange.tasks import Goal, Mark, Task, priority_of, read_status, titled

# Holds what a harness feature has no key for, so that an export can be imported without loss.
EXTENSION = "todo_loop"
TITLES = ("title", "name", "description", "feature", "task", "summary", "slug")
FLAGS = ("passes", "passing", "passed", "done", "completed")
_ACCEPTANCE = (
    *("acceptancecriteria", "acceptance", "definitionofdone", "donewhen", "uservisiblebehavior"),
    *("verification", "verificationcommand", "teststrategy", "testcommands"),
)
_DEPENDENCIES = ("dependencies", "dependson", "depends", "blockedby")
_BOOKKEEPING = re.compile(r"(?:created|updated|completed|started)(?:at)?|parentid|progress")
# Only the user's own `approve` can give an approval, and nothing is under way in a new backlog.
_ON_ARRIVAL = {State.APPROVED: State.AWAITING_APPROVAL, State.DOING: State.TODO, State.DONE: State.TODO}


@dataclass(frozen=True)
class Dialect:
    """What the records of one list share."""

    done: str
    open: str
    goals: Mapping[str, Goal]
    warnings: list[str]
    prefix: str = ""
    """Goes before each ID, in a format where IDs start again in each list."""
    section: str = ""


class Record:
    """A JSON object whose keys are used up as they are read, so that what is left can be kept as text."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        self.left = dict(values)
        self._keys = {plain_key(key): key for key in values}

    def key(self, name: str) -> str:
        return self._keys.get(name, "")

    def take(self, name: str) -> Any:
        return self.left.pop(self.key(name), None)

    def first(self, *names: str) -> str:
        return next(filter(None, (as_text(self.take(name)) for name in names)), "")


def plain_key(key: str) -> str:
    return key.replace("_", "").replace("-", "").casefold()


def as_text(value: object) -> str:
    if isinstance(value, list):
        return "\n".join("- " + text.replace("\n", "\n  ") for text in map(as_text, value) if text)
    if isinstance(value, dict):
        texts = ((key, as_text(each), isinstance(each, list | dict)) for key, each in value.items())
        return "\n".join(
            f"{key}:" + (f"\n{text}" if nested else f" {text}").replace("\n", "\n  ")
            for key, text, nested in texts
            if text
        )
    if isinstance(value, str):
        return value.strip()
    # Some tools write the ID 2 as 2.0.
    return "" if value is None else json.dumps(value).removesuffix(".0")


def read_task(
    values: Mapping[str, Any], pointer: Pointer, dialect: Dialect, parent: Task | None = None
) -> Task:
    record = Record(values)
    id = record.first("id")
    task = titled(record.first(*TITLES) or id, State.TODO)
    siblings = f"{parent.name}." if parent else dialect.prefix
    task.name = siblings + (id.removeprefix(siblings.removeprefix(dialect.prefix)) or task.title)
    task.goal = dialect.goals.get(record.first("goalid"))
    task.section = record.first("category", "area") or (task.goal.title if task.goal else dialect.section)
    if parent:
        task.section = parent.section
    _read_state(task, record, pointer, dialect)
    _read_priority(task, record.take("priority"))
    for name in (name for key in _DEPENDENCIES for name in _listed(record.take(key))):
        if text := as_text(name):
            task.depends.append((siblings if text.isdecimal() else dialect.prefix) + text)
    _read_parts(task, record, pointer, dialect)
    extension = record.take(plain_key(EXTENSION))
    _read_fields(task, record)
    if isinstance(extension, dict):
        _restore(task, values, extension)
    return task


def read_goal(values: Mapping[str, Any]) -> Goal:
    goal = Record(values)
    priority = priority_of(goal.first("priority"))
    return Goal(goal.first("title", "id"), priority, goal.first("context"), goal.first("status"))


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _read_state(task: Task, record: Record, pointer: Pointer, dialect: Dialect) -> None:
    if isinstance(record.left.get(record.key("status")), str):
        status = record.take("status")
        task.state = read_status(status, dialect.warnings)
        words = json.dumps(dialect.done), json.dumps(dialect.open)
        task.marks.append(Mark((*pointer, record.key("status")), task.state is State.DONE, *words))
        if task.state in (State.BLOCKED, State.NEEDS_USER):
            task.add(Field.HANDOFF, record.first("blockedreason") or f"status: {status}")
    for name in FLAGS:
        flag = record.left.get(record.key(name), "absent")
        if flag in (True, False, "true", "false") or (flag is None and name == "passes"):
            passes = record.take(name) in (True, "true")
            words = ('"true"', '"false"') if isinstance(flag, str) else ("true", "false")
            task.marks.append(Mark((*pointer, record.key(name)), passes, *words))
            # Where the two disagree, the flag is the one that says the work was checked.
            task.state = State.DONE if passes else State.TODO if task.state is State.DONE else task.state
            return


def _read_priority(task: Task, value: object) -> None:
    text = as_text(value)
    task.priority = priority_of(text)
    if not task.priority and (number := re.fullmatch(r"[Pp]?(-?\d+(?:\.\d+)?)", text)):
        task.rank = float(number[1])


def _read_parts(task: Task, record: Record, pointer: Pointer, dialect: Dialect) -> None:
    state = State.DONE if task.state is State.DONE else State.TODO
    for step in _listed(record.take("steps")):
        if isinstance(step, dict):
            details = Record(step)
            details.take("id")
            step = f"{details.first('action', *TITLES)}\n{as_text(details.left)}"
        if text := as_text(step):
            task.parts.append(titled(text, state))
    key, subtasks = record.key("subtasks"), record.take("subtasks")
    for index, subtask in enumerate(_listed(subtasks)):
        if isinstance(subtask, dict) and isinstance(subtasks, list):
            part = read_task(subtask, (*pointer, key, index), dialect, task)
            part.state = part.state if part.marks else state
        else:
            part = titled(as_text(subtask), state)
        task.parts += [part] if part.title else []
    # A subtask may name its sibling by an ID that is a word.
    siblings = {dialect.prefix + part.name.removeprefix(f"{task.name}."): part.name for part in task.parts}
    for part in task.parts:
        part.depends = [siblings.get(name, name) for name in part.depends]


def _read_fields(task: Task, record: Record) -> None:
    verification = record.left.get(record.key("verification"))
    if isinstance(verification, dict):
        task.add(Field.VERIFY, verify_value(map(shlex.join, _argument_lists(verification.get("checks")))))
    task.add(Field.DONE_WHEN, *(as_text(record.take(name)) for name in _ACCEPTANCE))
    task.add(
        Field.SCOPE, *(as_text(record.take(name)) for name in ("description", "scope", "details", "notes"))
    )
    task.add(Field.EVIDENCE, record.first("evidence"))
    task.add(Field.ASSIGNEE, record.first("assignee", "assignedto"))
    if minutes := record.first("estimateminutes"):
        task.add(Field.ESTIMATE, f"{minutes}m")
    if record.left.get(record.key("recurring")) in (*Repeat, "none"):
        task.add(Field.REPEAT, record.first("recurring").replace("none", ""))
    rest = {key: value for key, value in record.left.items() if not _BOOKKEEPING.fullmatch(plain_key(key))}
    task.add(Field.SCOPE, as_text(rest))


def _argument_lists(checks: object) -> list[list[str]]:
    """Only an array of arguments is certain to be a command and not prose."""
    found = (check.get("argv", check.get("command")) for check in _listed(checks) if isinstance(check, dict))
    return [each for each in found if isinstance(each, list) and all(isinstance(word, str) for word in each)]


def _restore(task: Task, values: Mapping[str, Any], extension: Mapping[str, Any]) -> None:
    task.exported, task.rank, task.parts = True, None, []
    task.title = as_text(values.get("description")) or task.title
    task.kind = kind_named(as_text(extension.get("kind"))) or Kind.BUILD
    task.model = as_text(extension.get("model")) or DEFAULT_MODEL
    task.fields = {field: text for field in Field if (text := as_text(extension.get(field.value)))}
    if isinstance(goal := extension.get("goal"), dict):
        task.fields.pop(Field.GOAL, None)
        task.goal = read_goal(goal)
    task.fields[Field.DONE_WHEN] = as_text(values.get("verification"))
    task.priority = priority_named(task.fields.pop(Field.PRIORITY, ""))
    if task.state is not State.DONE:
        state = state_named(as_text(extension.get("state"))) or State.TODO
        task.state = _ON_ARRIVAL.get(state, state)
