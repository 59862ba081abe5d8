"""The JSON Schema of a session's result."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema


class _Compact(GenerateJsonSchema):
    """The schema is sent with every request, so it holds only what guides or binds the model."""

    def field_title_should_be_set(self, schema: object) -> bool:
        return False

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])


def schema_of(model: type[BaseModel]) -> dict[str, Any]:
    """Field descriptions are kept. Titles, defaults and class docstrings are not."""
    schema = model.model_json_schema(schema_generator=_Compact)
    definitions = schema.pop("$defs", {})
    for definition in (schema, *definitions.values()):
        definition.pop("title", None)
        definition.pop("description", None)
    return dict(_inlined(schema, definitions))


def _inlined(part: Any, definitions: dict[str, Any]) -> Any:
    """Not every service takes a `$ref` in a tool's schema."""
    if isinstance(part, list):
        return [_inlined(item, definitions) for item in part]
    if not isinstance(part, dict):
        return part
    whole = definitions[part["$ref"].rpartition("/")[2]] | part if "$ref" in part else part
    return {name: _inlined(item, definitions) for name, item in whole.items() if name != "$ref"}
