"""A story as it stands in TODO.md, and a draft of one that is not there yet."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from todo_loop.backlog.depends import named_ids
from todo_loop.backlog.fields import PROSE, Item, find_items, read_value, simple_values
from todo_loop.backlog.markdown import unescape, without_comments
from todo_loop.backlog.verify import verify_commands, verify_value
from todo_loop.backlog.words import (
    DEFAULT_MODEL,
    Field,
    Kind,
    Language,
    Priority,
    Repeat,
    State,
    canonical_id,
    is_nothing,
    priority_named,
    repeat_named,
)

__all__ = [
    "Draft",
    "Field",
    "Kind",
    "Language",
    "Priority",
    "State",
    "Story",
    "canonical_id",
    "verify_commands",
    "verify_value",
]


@dataclass(unsafe_hash=True)
class Story:
    """Never changed once made, and unaware of its place in the file, so backlogs can share it.

    It is not frozen, as that makes reading a large file much slower.
    """

    id: str
    title: str
    kind: Kind
    model: str
    state: State
    heading: str
    text: str
    section: str

    @property
    def body(self) -> str:
        return self.text.partition("\n")[2]

    @cached_property
    def items(self) -> list[Item]:
        """The known fields. Their positions count from the end of the heading."""
        return find_items(self.text[len(self.heading) :])

    @cached_property
    def own_priority(self) -> Priority | None:
        return priority_named(self.value(Field.PRIORITY))

    @cached_property
    def goal(self) -> str:
        return self.value(Field.GOAL)

    @cached_property
    def repeat(self) -> Repeat | None:
        return repeat_named(word) if (word := self.value(Field.REPEAT)) else None

    @property
    def priority(self) -> Priority:
        """Without regard to its goal, which `Backlog.priority_of` has."""
        return self.own_priority or Priority.MEDIUM

    def value(self, field: Field) -> str:
        """The field's text, or "" if it is absent or says `none`. A field written twice has both texts."""
        if (simple := self._simple_values) is not None:
            text = simple.get(field, "")
            return "" if is_nothing(text) else text
        texts = [text for item in self.items if item.field is field and (text := self._value(item))]
        if len(texts) > 1 and field is Field.VERIFY:
            return verify_value(command for text in texts for command in verify_commands(text))
        return "\n".join(texts)

    @cached_property
    def _simple_values(self) -> dict[Field | None, str] | None:
        return simple_values(self.text[len(self.heading) :])

    def _value(self, item: Item) -> str:
        offset = len(self.heading)
        prose = item.field in PROSE
        raw = self.text[offset + item.value_start : offset + (item.far_end if prose else item.end)]
        bare = without_comments(raw)
        if is_nothing(bare.strip()):
            return ""
        return unescape(read_value(raw if prose else bare, item.indent))

    def as_json(self) -> dict[str, object]:
        """`depends` is the IDs that the field names; `Backlog.as_json` also resolves its titles."""
        return {
            "id": self.id,
            "title": self.title,
            "kind": self.kind.value,
            "model": self.model,
            "state": self.state.value,
            **{field.name.lower(): self.value(field) for field in Field},
            "verify": verify_commands(self.value(Field.VERIFY)),
            "depends": named_ids(self.value(Field.DEPENDS)),
            "priority": self.priority.value,
            "section": self.section,
        }


@dataclass(frozen=True)
class Draft:
    title: str
    kind: Kind = Kind.BUILD
    model: str = DEFAULT_MODEL
    state: State = State.TODO
    key: str = ""
    """A name by which other drafts of the same batch can depend on this one."""
    depends: tuple[str, ...] = ()
    fields: Mapping[Field, str] = dataclasses.field(default_factory=dict)
