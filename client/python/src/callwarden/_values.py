"""Python values as the JSON values that the broker judges.

An approval is bound to a call's arguments, so two values that a tool would treat differently must not come
out the same. What JSON lacks is wrapped in a map with one `$` key, and so is a real map of that shape.
Values that are only a checked form of text (a path, a decimal) become that text, where rules can test them.
"""

import base64
import dataclasses
import datetime
import decimal
import enum
import ipaddress
import math
import pathlib
import uuid
from collections.abc import Mapping
from typing import Any

# The protocol's 32 levels, less the message, its parameter list and the map of parameters.
MAX_DEPTH = 29
_TOO_DEEP = "is nested too deeply, or contains itself"

# The Node client's tags are among these, so that an approval opened there fits the same call here.
_TAGS = frozenset("$bigint $buffer $bytes $date $duration $map $object $set $time $undefined $url".split())
_TEXT_TYPES = (decimal.Decimal, pathlib.PurePath, uuid.UUID, ipaddress.IPv4Address, ipaddress.IPv6Address)


class UnusableValueError(ValueError):
    """A value that has no faithful JSON form. `path` leads to it from the outermost value."""

    def __init__(self, problem: str) -> None:
        super().__init__(problem)
        self.path: list[str] = []

    def __str__(self) -> str:
        return f"{'.'.join(self.path) or 'the value'} {self.args[0]}"


def to_json(value: Any, room: int = MAX_DEPTH) -> Any:
    """A copy of `value` in JSON's types, nested at most `room` deep."""
    kind = type(value)
    if kind is str or kind is bool or value is None:
        return value
    if kind is int:
        return value if -(2**63) <= value < 2**64 else to_json(_Tagged("$bigint", str(value)), room)
    if kind is float:
        if not math.isfinite(value):
            raise UnusableValueError(f"is {value}, which JSON cannot hold")
        return value
    if kind is not dict and kind is not list and kind is not _Tagged:
        return to_json(_simplify(value), room)
    if room <= 0:
        raise UnusableValueError(_TOO_DEEP)
    if kind is _Tagged:
        return {value.tag: to_json(value.content, room - 1)}
    return _list_to_json(value, room) if kind is list else _dict_to_json(value, room)


@dataclasses.dataclass(slots=True)
class _Tagged:
    tag: str
    content: Any


def _list_to_json(items: list[Any], room: int) -> list[Any]:
    copy: list[Any] = []
    try:
        for item in items:
            copy.append(to_json(item, room - 1))
    except UnusableValueError as error:
        error.path.insert(0, str(len(copy)))
        raise
    return copy


def _dict_to_json(entries: dict[Any, Any], room: int) -> Any:
    copy = {}
    for key, item in entries.items():
        name = key if type(key) is str else to_json(key, room - 1)
        if type(name) is not str:
            return to_json(_Tagged("$map", list(entries.items())), room)
        try:
            copy[name] = item if type(item) is str else to_json(item, room - 1)
        except UnusableValueError as error:
            error.path.insert(0, name)
            raise
    if len(copy) < len(entries):
        raise UnusableValueError("has two keys that read the same")
    if len(copy) == 1 and name in _TAGS:
        if _depth(copy) >= room:
            raise UnusableValueError(_TOO_DEEP)
        return {"$object": copy}
    return copy


def _depth(value: Any) -> int:
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(_depth, value.values() if isinstance(value, dict) else value), default=0)


def parts_of(value: Any) -> Any:
    """What a value of another type holds or reads as, with no tag around it."""
    simple = _simplify(value)
    return simple.content if type(simple) is _Tagged else simple


def _simplify(value: Any) -> Any:
    """One step towards JSON's types."""
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int | float):
        return int.__int__(value) if isinstance(value, int) else float.__float__(value)
    if isinstance(value, list | tuple):
        return list(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    if isinstance(value, bytes | bytearray | memoryview):
        return _Tagged("$bytes", base64.b64encode(bytes(value)).decode())
    if isinstance(value, datetime.date):
        return _Tagged("$date", _date_text(value))
    if isinstance(value, datetime.time):
        return _Tagged("$time", value.isoformat())
    if isinstance(value, datetime.timedelta):
        return _Tagged("$duration", str(value))
    if isinstance(value, _TEXT_TYPES):
        return _text(value)
    return _fields(value)


def _date_text(value: datetime.date) -> str:
    """A time in UTC reads as JavaScript writes a Date."""
    if not isinstance(value, datetime.datetime) or value.utcoffset() != datetime.timedelta(0):
        return value.isoformat()
    text = value.isoformat() if value.microsecond % 1000 else value.isoformat(timespec="milliseconds")
    return text.replace("+00:00", "Z")


def _text(value: Any) -> str:
    # The broker reads amounts in plain notation only; the bound keeps 1E+999999999 from being written out.
    if isinstance(value, decimal.Decimal) and abs(value.adjusted()) < 100:
        return format(value, "f")
    return str(value)


def _fields(value: Any) -> Any:
    kind = type(value)
    if dataclasses.is_dataclass(kind):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(kind)}
    if comes_from(kind, "pydantic", "RootModel"):
        return value.root
    if comes_from(kind, "pydantic", "BaseModel"):
        # Not model_dump(): a serializer or an excluded field would hide what the tool is given.
        return dict(iter(value))
    if comes_from(kind, "pydantic", "AnyUrl") or comes_from(kind, "pydantic_core", "Url"):
        return str(value)
    raise UnusableValueError(f"is of type {kind.__name__}, which has no JSON form")


def comes_from(kind: type, package: str, name: str) -> bool:
    """Whether a class is, or extends, a package's class of that name. The package need not be installed."""
    return any(base.__name__ == name and base.__module__.partition(".")[0] == package for base in kind.__mro__)
