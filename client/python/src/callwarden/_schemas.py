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


def with_defaults(value: Any, schema: Any, root: dict[str, Any]) -> Any:
    """A copy with the defaults filled in at every depth. Of a union, it takes the one member that could fit."""
    if not isinstance(value, list | dict):
        return value
    fitting = [choice for choice in _choices(schema, root) if _could_fit(value, choice)]
    if len(fitting) != 1:
        return value
    if isinstance(value, list):
        return [with_defaults(item, fitting[0].get("items"), root) for item in value]
    properties, others = fitting[0].get("properties", {}), fitting[0].get("additionalProperties")
    given = {name: with_defaults(item, properties.get(name, others), root) for name, item in value.items()}
    return defaults_of(fitting[0]) | given


def _choices(schema: Any, root: dict[str, Any]) -> list[dict[str, Any]]:
    if not isinstance(schema, dict):
        return []
    if "$ref" in schema:
        return _choices(_referent(schema, root), root)
    members = schema.get("anyOf") or schema.get("oneOf")
    return [choice for member in members for choice in _choices(member, root)] if members else [schema]


def _could_fit(value: list[Any] | dict[str, Any], schema: dict[str, Any]) -> bool:
    if isinstance(value, list):
        return "items" in schema
    constants = {name: item["const"] for name, item in schema.get("properties", {}).items() if _is_constant(item)}
    is_object = "properties" in schema or "additionalProperties" in schema
    return is_object and all(value.get(name, constant) == constant for name, constant in constants.items())


def _is_constant(schema: Any) -> bool:
    return isinstance(schema, dict) and "const" in schema


def _referent(schema: dict[str, Any], root: dict[str, Any]) -> Any:
    return root.get("$defs", {}).get(schema["$ref"].rpartition("/")[2])


def stays_as_written(value: Any, schema: Any, root: dict[str, Any]) -> bool:
    """False if validation would convert some part, as in "true" for a boolean, or would fill in a default."""
    if not isinstance(schema, dict):
        return True
    if "$ref" in schema:
        return stays_as_written(value, _referent(schema, root), root)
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
