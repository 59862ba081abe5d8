"""The strict form of JSON Schema that OpenAI demands, and the way back from it."""

from contextlib import suppress
from typing import Any

Schema = dict[str, Any]

_UNDERSTOOD = ("type", "description", "enum", "const", "minimum", "maximum", "minItems", "maxItems")
_TYPES: dict[str, tuple[type, ...]] = {
    "object": (dict,),
    "array": (list,),
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "null": (type(None),),
}


def strict(schema: Schema) -> Schema:
    """Every key is required and no other is allowed, so a key that was optional may be null instead."""
    result = {name: schema[name] for name in _UNDERSTOOD if name in schema}
    if "anyOf" in schema:
        result["anyOf"] = [strict(choice) for choice in schema["anyOf"]]
    if "items" in schema:
        result["items"] = strict(schema["items"])
    if schema.get("type") == "object":
        properties = {
            name: strict(part if name in schema.get("required", ()) else _or_null(part))
            for name, part in schema.get("properties", {}).items()
        }
        result |= {"properties": properties, "required": list(properties), "additionalProperties": False}
    return result


def conforming(value: Any, schema: Schema, where: str = "the result") -> Any:
    """Return `value` without the nulls that stand for absent keys. A wrong shape is a ValueError."""
    for choice in schema.get("anyOf", ()):
        with suppress(ValueError):
            return conforming(value, choice, where)
    if "anyOf" in schema or not _is_allowed(value, schema):
        raise ValueError(f"{where} has a value that is not allowed")
    if isinstance(value, list):
        return [conforming(item, schema.get("items", {}), where) for item in value]
    if not isinstance(value, dict):
        return value
    required, properties = schema.get("required", ()), schema.get("properties", {})
    if missing := [name for name in required if name not in value]:
        raise ValueError(f"{where} lacks `{missing[0]}`")
    return {
        name: conforming(item, properties[name], f"`{name}`") if name in properties else item
        for name, item in value.items()
        if item is not None or name in required
    }


def _is_allowed(value: object, schema: Schema) -> bool:
    return (
        ("type" not in schema or type(value) in _TYPES[schema["type"]])
        and value in schema.get("enum", [value])
        and value == schema.get("const", value)
    )


def _or_null(schema: Schema) -> Schema:
    bare = {name: part for name, part in schema.items() if name != "description"}
    choices = [choice for choice in bare.get("anyOf", [bare]) if choice != {"type": "null"}]
    described = {name: part for name, part in schema.items() if name == "description"}
    return {**described, "anyOf": [*choices, {"type": "null"}]}
