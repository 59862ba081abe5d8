"""Basic Memory task notes: one task a file."""

import re
from pathlib import Path

import yaml

from todo_loop.backlog.markdown import mask, tidy
from todo_loop.backlog.story import Field, State
from todo_loop.errors import UserError
from todo_loop.exchange.outline import Heading, outline, without_front_matter
from todo_loop.exchange.records import as_text
from todo_loop.exchange.tasks import (
    Document,
    Mark,
    Task,
    everything,
    priority_of,
    read_status,
    state_of,
    titled,
)

_TYPE = re.compile(r"(?mi)^type:[ \t]*['\"]?task['\"]?[ \t]*\r?$")
_OBSERVATION = re.compile(r"(?m)^[-*+] +\[(\w{2,})\] +([^\r\n]*)")
_STATUS = re.compile(r"(?m)^status:[ \t]*['\"]?([\w-]+(?: [\w-]+)*)")
_STATUS_OBSERVATION = re.compile(r"(?m)^[-*+] +\[status\] +([\w-]+)")
_MOST_ALIASES = 20
_BOOKKEEPING = ("type", "permalink", "schema", "created", "modified", "started", "completed")


def read(path: Path, text: str) -> Document | None:
    """Return None for a file that is not a task note."""
    front, body = without_front_matter(text)
    if not _TYPE.search(front):
        return None
    observed: dict[str, list[str]] = {}
    for key, value in _OBSERVATION.findall(mask(body)):
        observed.setdefault(key.casefold(), []).append(value)
    values: dict[str, object] = {
        key: found[0] if len(found) == 1 else found for key, found in observed.items()
    }
    values |= {key: value for key, value in _front_matter(path, front).items() if value}
    headings = outline(body).headings
    heading = next((each.text for each in headings if each.level == 1), path.stem)
    status = as_text(values.pop("status", ""))
    warnings: list[str] = []
    task = titled(as_text(values.pop("title", "")) or heading, read_status(status, warnings))
    task.name, task.section = "task", path.parent.name
    task.parts = _steps(task, headings, values)
    task.priority = priority_of(as_text(values.pop("priority", "")))
    task.add(Field.ASSIGNEE, as_text(values.pop("assigned_to", "")))
    task.add(Field.HANDOFF, as_text(values.pop("blockers", "")))
    task.add(Field.SCOPE, as_text(values.pop("description", "")), as_text(values.pop("context", "")))
    task.add(Field.SCOPE, as_text({key: value for key, value in values.items() if key not in _BOOKKEEPING}))
    for each in headings:
        if prose := tidy(_OBSERVATION.sub("", "".join(each.prose))):
            task.add(Field.SCOPE, f"{each.text}:" if each.level > 1 else "", prose)
    statuses = [*_STATUS.finditer(front), *_STATUS_OBSERVATION.finditer(mask(body))]
    task.marks = [Mark(slice(*s.span(1)), state_of(s[1]) is State.DONE, "done", "active") for s in statuses]
    return Document(path, text, "Basic Memory task note", [task], warnings)


def _front_matter(path: Path, front: str) -> dict[str, object]:
    try:
        # Aliases of aliases make a few lines into gigabytes.
        if "*" in front and sum(type(each) is yaml.AliasToken for each in yaml.scan(front)) > _MOST_ALIASES:
            raise UserError(
                f"{path}: the front matter has more than {_MOST_ALIASES} aliases.", fix="Write them out."
            )
        return dict(yaml.load(front, yaml.BaseLoader))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        place = error.problem_mark if isinstance(error, yaml.MarkedYAMLError) else None
        raise UserError(
            f"{path}:{place.line + 1 if place else 1}: the front matter is not valid YAML.",
            fix="Mend that line. A value that holds a colon needs quotes.",
        ) from None


def _steps(task: Task, headings: list[Heading], values: dict[str, object]) -> list[Task]:
    listed, current = values.pop("steps", []), as_text(values.pop("current_step", ""))
    if boxes := [step for heading in headings for step in heading.tasks]:
        # The note's status is what finishes it, so a box that was left open is no task of its own.
        for box in everything(boxes):
            box.name = ""
        return boxes
    reached = int(current[:9]) if current.isdecimal() else 1
    return [
        titled(as_text(step), State.DONE if number < reached or task.state is State.DONE else State.TODO)
        for number, step in enumerate(listed if isinstance(listed, list) else [listed], start=1)
    ]
