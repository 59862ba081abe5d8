"""A task as the text of a Basic Memory note.

Only the start of a note is put back after a compaction, so the current step and the story come first.
"""

import json
import re
from collections.abc import Iterable, Sequence

from todo_loop.backlog.markdown import fence_for
from todo_loop.backlog.story import Field, Priority
from todo_loop.masking import masked, printable
from todo_loop.notes.task import Task
from todo_loop.notes.telling import day

KEYS = frozenset(
    {"title", "type", "description", "status", "assigned_to", "priority", "current_step", "steps"}
    | {"started", "completed", "blockers", "parent_task"}
)
_STORY_BYTES = 4500
_LINE_BYTES = 300
_LISTED_STEPS_BYTES = 1000
_MOST_COMMANDS = 10
_MOST_FILES = 50


def properties(task: Task, priority: Priority) -> dict[str, object]:
    """The values of `KEYS`. Basic Memory searches these, and validates the observations."""
    steps = [_line(step.text) for step in task.steps]
    values = {
        "title": task.story.id,
        "type": "task",
        "description": _line(task.story.title),
        "status": task.status,
        "assigned_to": _line(task.story.value(Field.ASSIGNEE)).strip("@`") or "agent",
        "priority": priority.value,
        "current_step": task.current_step,
        "steps": steps if len("".join(steps).encode()) <= _LISTED_STEPS_BYTES else None,
        "started": day(task.started),
        "completed": day(task.completed),
        "blockers": [_line(blocker) for blocker in task.blockers],
        "parent_task": task.parent,
    }
    return {key: value for key, value in values.items() if value}


def front_matter(values: dict[str, object]) -> str:
    return "".join(f"{key}: {_yaml(value)}\n" for key, value in values.items())


def body(task: Task, values: dict[str, object]) -> str:
    observed = [key for key in values if key not in ("title", "type", "steps", "blockers", "parent_task")]
    observations = [f"- [{key}] {values[key]}" for key in observed]
    observations += [f"- [blockers] {_line(blocker)}" for blocker in task.blockers]
    if task.current_step:
        observations.append(f"- [next] {_line(task.steps[task.current_step - 1].text)}")
    observations += [f"- [progress] {task.progress}%"] if task.progress is not None else []
    observations += [f"- [minutes] {task.minutes:.0f}"] if round(task.minutes) else []
    relations = [f"- parent_task [[{task.parent}]]"] if task.parent else []
    relations += [f"- depends_on [[{story}]]" for story in task.depends]
    relations += [f"- related_to [[{_line(target)}]]" for target in task.related]
    sections = {
        "Observations": observations,
        "Story": _fenced(within(masked(task.story.text.strip()), _STORY_BYTES).splitlines()),
        "Context": [f"- [context] {_plain(text)}" for text in reversed(task.context)],
        "Steps": _step_lines(task),
        "Relations": relations,
    }
    return f"# {task.story.id} — {values.get('description', '')}\n{_sections(sections)}"


def activity(commands: Sequence[str], changed: Sequence[str]) -> str:
    def shown(lines: Iterable[str]) -> list[str]:
        # Masked in one go, which is much quicker, and before a cut can leave half of a secret.
        text = masked("\n".join(" ".join(line[:4000].split()) for line in lines))
        return _fenced([within(line, 200) for line in text.splitlines()])

    return _sections(
        {"Files changed": shown(changed[:_MOST_FILES]), "Recent commands": shown(commands[-_MOST_COMMANDS:])}
    )


def _step_lines(task: Task) -> list[str]:
    return [f"{n}. [{'x' if step.done else ' '}] {_line(step.text)}" for n, step in enumerate(task.steps, 1)]


def within(text: str, size: int) -> str:
    """The start of a text, in at most `size` bytes."""
    data = printable(text).encode()
    return data.decode() if len(data) <= size else data[: size - 3].decode(errors="ignore") + "…"


def _sections(sections: dict[str, list[str]]) -> str:
    return "".join(f"\n## {name}\n" + "\n".join(lines) + "\n" for name, lines in sections.items() if lines)


def _fenced(lines: list[str]) -> list[str]:
    """Outside a fence, a shell's `[[ -f x ]]` would be a link and a `#` a tag."""
    fence = fence_for("\n".join(lines))
    return [fence, *lines, fence] if lines else []


def _plain(text: str) -> str:
    return " ".join(printable(masked(text)).split()).replace("[[", "[ [")


def _line(text: str) -> str:
    return within(_plain(text), _LINE_BYTES)


def _yaml(value: object) -> str:
    """JSON is YAML. The few words that are ours go bare, so that `status: active` can be searched for."""
    if value in ("task", "active", "blocked", "done", "abandoned", "agent", "high", "medium", "low"):
        return str(value)
    return re.sub("[\ufffe\uffff]", "", json.dumps(value, ensure_ascii=False))
