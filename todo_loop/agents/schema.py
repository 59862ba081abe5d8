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
    for definition in (schema, *schema.get("$defs", {}).values()):
        definition.pop("title", None)
        definition.pop("description", None)
    return schema
