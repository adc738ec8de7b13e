"""Which of a function's arguments the model chose, and which a framework injected."""

import contextlib
import functools
import inspect
import types
import typing
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

from ._options import Args
from ._values import comes_from


class Call(NamedTuple):
    """One invocation of a tool."""

    args: Args
    ctx: Any = None
    call_id: Any = None
    run_id: str | None = None
    """Names the run in every process, for a call that can pause and has no other request id."""
    unvalidated: Any = None
    """The arguments before the framework's validation, which takes off what `tainted` put on."""
    receipt: dict[str, Any] | None = None
    """The gate writes here what finds its allow again. Given one, it lets that call go on and charges nothing."""


_CONTEXT_CLASSES = (
    ("agents", "RunContextWrapper"),
    ("langgraph", "ToolRuntime"),
    ("mcp", "Context"),
    ("fastmcp", "Context"),
    ("pydantic_ai", "RunContext"),
)
_PLAIN_TYPES = frozenset((str, int, float, bool, type(None), list, dict))


@functools.lru_cache(maxsize=256)
def is_context(kind: type) -> bool:
    return any(comes_from(kind, package, name) for package, name in _CONTEXT_CLASSES)


@functools.lru_cache(maxsize=256)
def _is_langchain_callbacks(kind: type) -> bool:
    return any(comes_from(kind, "langchain_core", name) for name in ("BaseCallbackManager", "BaseRunManager"))


def has_langchain_marker(annotation: Any, marker: str) -> bool:
    """Whether the annotation is `Annotated[..., marker]`."""
    return any(
        comes_from(item if isinstance(item, type) else type(item), "langchain_core", marker)
        for item in getattr(annotation, "__metadata__", ())
    )


def _is_runnable_config(annotation: Any) -> bool:
    return isinstance(annotation, type) and comes_from(annotation, "langchain_core", "RunnableConfig")


def _annotations(function: Callable[..., Any], signature: inspect.Signature) -> dict[str, Any]:
    """Resolved one by one: a name that only type checkers import must not spoil the others."""
    function = function.func if isinstance(function, functools.partial) else function
    namespace = getattr(inspect.unwrap(function), "__globals__", {})
    resolved = {}
    for name, parameter in signature.parameters.items():
        holder = types.SimpleNamespace(__annotations__={name: parameter.annotation})
        with contextlib.suppress(Exception):
            resolved.update(typing.get_type_hints(holder, namespace, include_extras=True))
    return resolved


def _is_unbound_method(function: Callable[..., Any]) -> bool:
    owner = getattr(function, "__qualname__", "").rpartition(".")[0]
    return bool(owner) and not owner.endswith("<locals>") and not inspect.ismethod(function)


class Binder:
    """Names a call's arguments as the tool will see them: by parameter, with defaults, less what was injected."""

    def __init__(self, function: Callable[..., Any], ignored: Collection[str]) -> None:
        self._signature = inspect.signature(function)
        parameters = self._signature.parameters.values()
        self._positional = [p.name for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
        self._extra_keywords = next((p.name for p in parameters if p.kind is p.VAR_KEYWORD), None)
        self._defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
        self._names = frozenset(self._signature.parameters)
        self._plain = all(p.kind is p.POSITIONAL_OR_KEYWORD for p in parameters)

        annotations = _annotations(function, self._signature).items()
        self._config = next((name for name, hint in annotations if _is_runnable_config(hint)), None)
        self._call_id = next((n for n, hint in annotations if has_langchain_marker(hint, "InjectedToolCallId")), None)
        self.ignored = {
            *ignored,
            *(name for name, hint in annotations if has_langchain_marker(hint, "InjectedToolArg")),
            *(name for name in self._positional[:1] if name in ("self", "cls") and _is_unbound_method(function)),
            *filter(None, [self._config]),
        }

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        """Raises TypeError, as the function would, when the arguments do not fit it."""
        named = self._name(args, kwargs)
        ctx = named.get(self._config) if self._config else None
        call_id = named.get(self._call_id) if self._call_id else None
        for name in self.ignored:
            named.pop(name, None)
        if not _PLAIN_TYPES.issuperset(map(type, named.values())):
            for name, value in list(named.items()):
                kind: type = type(value)
                if is_context(kind):
                    ctx = named.pop(name)
                    call_id = getattr(ctx, "tool_call_id", call_id)
                elif _is_langchain_callbacks(kind):
                    del named[name]
        return Call(named, ctx, call_id)

    def _name(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Args:
        # Signature.bind costs as much as the rest of a check, so the usual call goes round it.
        if self._plain and len(args) + len(kwargs) == len(self._names):
            named = dict(zip(self._positional, args, strict=False), **kwargs)
            if named.keys() == self._names:
                return named
        named = {**self._defaults, **self._signature.bind(*args, **kwargs).arguments}
        extra = named.pop(self._extra_keywords, {}) if self._extra_keywords else {}
        if clash := extra.keys() & named.keys():
            raise TypeError(f"got both a positional and a keyword argument named {min(clash)!r}")
        return named | extra
