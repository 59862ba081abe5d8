"""The parts that sessions' results share. They are read leniently: one odd value does not void a night's work."""

import re
from contextlib import suppress
from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, WrapValidator
from pydantic_core import PydanticUseDefault

from todo_loop.backlog.story import Draft, Field, Kind, State, verify_commands, verify_value
from todo_loop.guards.commands import guarded_command
from todo_loop.masking import clipped, masked, one_line, printable

LONGEST_FIELD = 4000
_MODEL_NAME = re.compile(r"[A-Za-z0-9][\w.:\[\]-]{0,79}")


def _or_default(value: object, validate: Any) -> object:
    with suppress(ValidationError):
        return validate(value)
    raise PydanticUseDefault


def _as_text(value: object) -> object:
    if isinstance(value, list):
        value = "\n".join(map(str, value))
    return printable(value.replace("\r\n", "\n")).strip() if isinstance(value, str) else value


def _as_list(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


Lenient = WrapValidator(_or_default)
Text = Annotated[str, BeforeValidator(_as_text), Lenient]
Names = Annotated[list[str], BeforeValidator(_as_list), Lenient]


class Result(BaseModel):
    model_config = ConfigDict(frozen=True, use_attribute_docstrings=True, coerce_numbers_to_str=True)


class Entry(Result):
    """The eight items of a report."""

    problem: Text = ""
    work: Text = ""
    summary: Text = ""
    obstacles: Text = ""
    choices: Text = ""
    benefit: Text = ""
    next: Text = ""
    completion: Text = ""


class Proposal(Result):
    """A story that a session proposes."""

    title: str
    key: Text = ""
    kind: Annotated[Literal["build", "research"], Lenient] = "build"
    model: Text = ""
    scope: Text = ""
    done_when: Text = ""
    verify: Text = ""
    """A shell command that exits 0 only when it is done."""
    depends: Names = []
    """Keys of other drafts, or story IDs."""
    effects: Text = ""

    def as_draft(self, model: str = "default") -> Draft:
        """`model` serves where the proposal names none. A `verify` that names a guarded command is left out."""
        commands = commands_in(self.verify)
        fields = {
            Field.SCOPE: for_todo(self.scope),
            Field.DONE_WHEN: for_todo(self.done_when),
            Field.VERIFY: "" if any(map(guarded_command, commands)) else verify_value(commands),
            Field.EFFECTS: masked(self.effects),
        }
        return Draft(
            title=one_line(self.title),
            kind=Kind(self.kind),
            model=self.model if _MODEL_NAME.fullmatch(self.model) else model,
            state=State.TODO,
            key=self.key,
            depends=tuple(self.depends),
            fields=fields,
        )


def commands_in(verify: str) -> list[str]:
    """An agent gives a bare shell command, or else writes it as Markdown code, as in TODO.md."""
    is_bare_script = not verify.startswith("`") and ("`" in verify or "\n" in verify)
    return [verify] if is_bare_script else verify_commands(verify)


def for_todo(text: str, size: int = LONGEST_FIELD) -> str:
    return clipped(masked(text), size)
