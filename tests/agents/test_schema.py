import json
import re
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from todo_loop.agents.codex_schema import conforming, strict
from todo_loop.agents.schema import schema_of
from todo_loop.chat.checking_in import Answer
from todo_loop.grading.prompt import Grade
from todo_loop.loop.result import StoryResult
from todo_loop.refill.results import Findings, Plan


class Part(BaseModel):
    """For programmers."""

    title: str
    size: int = 1


class Result(BaseModel):
    state: Literal["done", "blocked"]
    first: Part = Field(description="For the model.")
    parts: list[Part] = []
    note: str | None = Field(None, description="Optional.")


SCHEMA = schema_of(Result)
LEAST = {"state": "done", "first": {"title": "A"}}


def test_a_schema_holds_only_what_the_model_needs():
    properties = {"title": {"type": "string"}, "size": {"type": "integer"}}
    part = {"type": "object", "properties": properties, "required": ["title"]}
    assert SCHEMA["properties"]["parts"]["items"] == part
    assert SCHEMA["properties"]["first"] == part | {"description": "For the model."}


@pytest.mark.parametrize("model", [StoryResult, Findings, Plan, Grade, Answer])
def test_each_schema_keeps_to_what_the_services_are_known_to_take(model):
    schema = schema_of(model)
    assert (schema["type"], {*schema}) == ("object", {"type", "properties", "required"})
    assert all(
        re.fullmatch(r"[a-zA-Z_]{1,64}", name) for name in re.findall(r'"([^"]*)": ', json.dumps(schema))
    )


def test_the_strict_form_requires_every_key_and_lets_the_optional_be_null():
    schema, null = strict(SCHEMA), {"type": "null"}
    inner = schema["properties"]["parts"]["anyOf"][0]["items"]
    for part in (schema, inner):
        assert (part["required"], part["additionalProperties"]) == (list(part["properties"]), False)
    assert schema["properties"] == {
        "state": {"type": "string", "enum": ["done", "blocked"]},
        "first": inner | {"description": "For the model."},
        "parts": {"anyOf": [{"type": "array", "items": inner}, null]},
        "note": {"description": "Optional.", "anyOf": [{"type": "string"}, null]},
    }


def test_a_null_for_an_optional_key_reads_as_its_absence():
    value = LEAST | {"parts": [{"title": "B", "size": None}], "note": None}
    assert conforming(value, SCHEMA) == LEAST | {"parts": [{"title": "B"}]}


@pytest.mark.parametrize(
    "wrong",
    [
        {"state": "fine"},
        {"state": None},
        {"first": {}},
        {"note": 3},
        {"parts": [{"title": "B", "size": True}]},
    ],
)
def test_a_value_of_the_wrong_shape_is_refused(wrong):
    with pytest.raises(ValueError, match=r"lacks|not allowed"):
        conforming(LEAST | wrong, SCHEMA)
