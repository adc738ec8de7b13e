"""Labels that say where a value came from.

They are only notes in this process: a guard reports them to the broker as sources, just before it checks a call
that holds the value.
"""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar, cast

from ._values import MAX_DEPTH, UnusableValueError, parts_of

_T = TypeVar("_T")

Labels = str | Collection[str]


class Labelled(NamedTuple):
    value: Any
    labels: list[str]


class _Tainted:
    labels: list[str]


class _TaintedStr(_Tainted, str): ...


class _TaintedInt(_Tainted, int): ...


class _TaintedFloat(_Tainted, float): ...


class _TaintedList(_Tainted, list[Any]): ...


class _TaintedDict(_Tainted, dict[Any, Any]): ...


_TAINTED: dict[type, type] = {kind.__bases__[1]: kind for kind in _Tainted.__subclasses__()}

# Until something has been labelled, no call's arguments are searched.
_in_use = False


def union(*lists: Labels) -> list[str]:
    return list(dict.fromkeys(label for some in lists for label in ([some] if isinstance(some, str) else some)))


def tainted(value: _T, labels: Labels) -> _T:
    """An equal str, int, float, list or dict that says where it came from. What is computed from it does not."""
    global _in_use
    plain = untaint(value)
    if type(plain) not in _TAINTED:
        raise TypeError(f"a {type(plain).__name__} cannot carry labels: use a tracker, or the provenance option")
    _in_use = True
    marked = _TAINTED[type(plain)](plain)
    marked.labels = union(value.labels if isinstance(value, _Tainted) else (), labels)
    return cast(_T, marked)


def untaint(value: _T) -> _T:
    """The value without its own labels."""
    return cast(_T, type(value).__bases__[1](value)) if isinstance(value, _Tainted) else value


def labels_of(value: Any) -> list[str]:
    """The labels that `tainted` put on a value, or on anything inside it."""
    return union(*(part.labels for part in tainted_parts(value)))


def derive_labels(*sources: Any) -> list[str]:
    """The labels for a value that is built from others. A plain list of strings is taken as labels."""
    return union(*(source if _is_labels(source) else labels_of(source) for source in sources))


def _is_labels(source: Any) -> bool:
    return type(source) is list and all(type(item) is str for item in source)


def tainted_parts(value: Any, room: int = MAX_DEPTH) -> Iterator[Labelled]:
    if not _in_use or room < 0:
        return
    if isinstance(value, _Tainted):
        yield Labelled(value, value.labels)
    if value is None or isinstance(value, str | int | float):
        return
    try:
        parts = parts_of(value)
    except UnusableValueError:
        return
    for part in parts.values() if isinstance(parts, dict) else parts if isinstance(parts, list) else [parts]:
        yield from tainted_parts(part, room - 1)


def labelled_arguments(args: dict[str, Any], provenance: Any) -> list[Labelled]:
    """The arguments that a guard's `provenance` option names. `*` stands for all of them."""
    if not isinstance(provenance, Mapping | None):
        raise TypeError("provenance must give labels by argument")
    named = (provenance or {}).items()
    return [Labelled(args if name == "*" else args.get(name), union(labels or ())) for name, labels in named]
