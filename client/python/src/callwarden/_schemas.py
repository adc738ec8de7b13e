"""What a tool's JSON Schema says of the arguments that it will be given, before a framework has validated them."""

from typing import Any

_TYPE_NAMES: dict[type, tuple[str, ...]] = {
    type(None): ("null",),
    bool: ("boolean",),
    int: ("integer", "number"),
    float: ("number",),
    str: ("string",),
    list: ("array",),
    dict: ("object",),
}


def defaults_of(schema: dict[str, Any]) -> dict[str, Any]:
    properties = schema.get("properties", {}).items()
    return {name: item["default"] for name, item in properties if isinstance(item, dict) and "default" in item}


def stays_as_written(value: Any, schema: Any, root: dict[str, Any]) -> bool:
    """False if validation would convert some part, as in "true" for a boolean, or would fill in a default."""
    if not isinstance(schema, dict):
        return True
    if "$ref" in schema:
        return stays_as_written(value, root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2]), root)
    if choices := schema.get("anyOf") or schema.get("oneOf"):
        return any(stays_as_written(value, choice, root) for choice in choices)
    names, wanted = _TYPE_NAMES.get(type(value), ()), schema.get("type")
    if wanted is not None and set(names).isdisjoint([wanted] if isinstance(wanted, str) else wanted):
        return False
    if isinstance(value, list):
        return all(stays_as_written(item, schema.get("items"), root) for item in value)
    if isinstance(value, dict):
        properties, others = schema.get("properties", {}), schema.get("additionalProperties")
        parts = (stays_as_written(item, properties.get(name, others), root) for name, item in value.items())
        return defaults_of(schema).keys() <= value.keys() and all(parts)
    return True
