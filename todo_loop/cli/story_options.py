"""The flags that `add` and `set` share, and the fields that they make."""

import re
from collections.abc import Callable, Sequence
from typing import Annotated, Any

import typer

from todo_loop import times
from todo_loop.backlog.file import TodoFile
from todo_loop.backlog.story import Field, verify_value
from todo_loop.backlog.words import is_nothing, require_priority, require_repeat
from todo_loop.cli.context import invocation
from todo_loop.errors import UserError

Scope = Annotated[str | None, typer.Option(help="What to change, and what to leave alone.")]
DoneWhen = Annotated[str | None, typer.Option(help="What is true once it is done.")]
Verify = Annotated[list[str] | None, typer.Option(help="A command that proves it. Repeatable.")]
Depends = Annotated[list[str] | None, typer.Option(help="IDs or exact titles. Repeatable.")]
Steps = Annotated[list[str] | None, typer.Option("--step", "--steps", help="One of its steps. Repeatable.")]
KindName = Annotated[str | None, typer.Option(help="build or research.")]
Model = Annotated[str | None, typer.Option(help="A model's name, codex or codex:<model>.")]
PriorityName = Annotated[str | None, typer.Option(help="high, medium or low. By default its goal's.")]
GoalName = Annotated[str | None, typer.Option(help="The ID or exact title of the goal that it serves.")]
Estimate = Annotated[str | None, typer.Option(help="How long it should take: 45m, 1.5h.")]
RepeatName = Annotated[str | None, typer.Option(help="daily, weekly or monthly.")]
Assignee = Annotated[str | None, typer.Option(help="A person's story is never run.")]
Effects = Annotated[str | None, typer.Option(help="What it does outside the project, such as a push.")]
Evidence = Annotated[str | None, typer.Option(help="What shows that it is done.")]
Handoff = Annotated[str | None, typer.Option(help="What the next session should know.")]
Source = Annotated[str | None, typer.Option(help="Where it came from.")]
OfGoal = Annotated[str | None, typer.Option(help="Only this goal's stories. An ID or an exact title.")]


def given_fields(context: typer.Context) -> dict[Field, str]:
    """The text for each field whose flag was given. The command's parameters are named after the fields."""
    lists: dict[Field, Callable[[Sequence[str]], str]] = {
        Field.VERIFY: verify_value,
        Field.DEPENDS: ", ".join,
        Field.STEPS: _steps,
    }
    words: dict[Field, Callable[[str], str]] = {
        Field.PRIORITY: require_priority,
        Field.REPEAT: require_repeat,
        Field.ESTIMATE: _estimate,
        Field.GOAL: lambda name: TodoFile(invocation(context).project).read().goals.require(name).id,
    }

    def text(field: Field, value: Any) -> str:
        if field in words:
            return "" if is_nothing(value) else str(words[field](value))
        return lists.get(field, str)(value)

    values = {field: context.params[field.name.lower()] for field in Field}
    return {field: text(field, value) for field, value in values.items() if value or value == ""}


def require_estimate(text: str) -> float:
    seconds = times.estimate(text)
    if not seconds or text.lstrip().startswith("-"):
        raise UserError(
            f"{text[:40]!r} is not a length of time.", fix="Write it like 45m, 1.5h, or 90 for minutes."
        )
    return seconds


def _estimate(text: str) -> str:
    require_estimate(text)
    return text


def _steps(given: Sequence[str]) -> str:
    lines = [line.strip() for step in given for line in step.splitlines() if line.strip()]
    bare = [re.sub(r"^(?:[-*+]|\d+[.)])\s+", "", line) for line in lines]
    return "\n".join(f"- {line}" if re.match(r"\[[ xX]\] ", line) else f"- [ ] {line}" for line in bare)
