"""`guard` and `guard_tools`: tell what kind of tool something is, and put a gate before it."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any, TypeVar, overload

from ._functions import guard_function
from ._gate import Gate
from ._openai_agents import guard_handoff, guard_openai_tool
from ._options import GuardOptions, checked_options
from ._request import new_request_id
from ._values import comes_from

if TYPE_CHECKING:
    from typing_extensions import Unpack

_Tool = TypeVar("_Tool")

# These only lead the model to other tools, which are checked when they are called.
_LEADING_TOOLS = ("ToolSearchTool", "ProgrammaticToolCallingTool")
# A dict of any other type asks the model's provider to run a tool.
_DECLARED_TYPES = re.compile("(function|custom|object)$|tool_search|programmatic_tool_calling")


@overload
def guard(tool: _Tool, /, **options: Unpack[GuardOptions]) -> _Tool: ...
@overload
def guard(**options: Unpack[GuardOptions]) -> Callable[[_Tool], _Tool]: ...
def guard(tool: Any = ..., /, **options: Unpack[GuardOptions]) -> Any:
    """Make a tool ask the broker before each call. Use it as `@guard`, `@guard(...)` or `guard(tool, ...)`.

    A function keeps its signature, docstring and kind, and raises a `ToolGuardError` in place of running.
    A built LangChain or OpenAI Agents tool is copied, and gives the model the refusal as its result.
    """
    decorate = functools.partial(_guard_one, options=checked_options(options), request_id=new_request_id())
    return decorate if tool is ... else decorate(tool)


@overload
def guard_tools(tools: Mapping[str, _Tool], /, **options: Unpack[GuardOptions]) -> dict[str, _Tool]: ...  # type: ignore[overload-overlap]
@overload
def guard_tools(tools: Iterable[_Tool], /, **options: Unpack[GuardOptions]) -> list[_Tool]: ...
def guard_tools(tools: Any, /, **options: Unpack[GuardOptions]) -> Any:
    """Guard a list of tools, or a dict whose keys are their names. Either may hold more of both.

    Unless told otherwise, the tools share one request.
    """
    checked = checked_options(options)
    if "name" in checked:
        raise TypeError("name is for one tool: give guard_tools a dict of names to tools")
    return _guard_all(tools, checked, new_request_id())


def _guard_all(tools: Any, options: dict[str, Any], request_id: str) -> Any:
    unnamed = {key: value for key, value in options.items() if key != "name"}
    if isinstance(tools, Mapping):
        return {name: _guard_member(tool, unnamed | {"name": name}, request_id) for name, tool in tools.items()}
    return [_guard_member(tool, unnamed, request_id) for tool in tools]


def _guard_member(member: Any, options: dict[str, Any], request_id: str) -> Any:
    is_group = not _is_data(member) if isinstance(member, Mapping) else isinstance(member, list | tuple)
    return (_guard_all if is_group else _guard_one)(member, options, request_id)


def _guard_one(tool: Any, options: dict[str, Any], request_id: str) -> Any:
    kind = type(tool)
    if comes_from(kind, "langchain_core", "BaseTool"):
        from ._langchain import LangChainGate, guard_langchain_tool

        return guard_langchain_tool(tool, LangChainGate(_name(tool, options), options, request_id))
    if comes_from(kind, "agents", "FunctionTool"):
        if (qualified := getattr(tool, "qualified_name", tool.name)) != tool.name:
            options = options | {"alias": qualified}
        return guard_openai_tool(tool, Gate(_name(tool, options), options, request_id))
    if comes_from(kind, "agents", "Handoff"):
        return guard_handoff(tool, Gate(options.get("name", tool.tool_name), options, request_id))
    if kind is staticmethod or kind is classmethod:
        return kind(_guard_one(tool.__func__, options, request_id))
    if callable(tool) and not isinstance(tool, type):
        if options.get("pause_for_approval"):
            raise TypeError("pause_for_approval needs a built tool: put @guard above @tool or @function_tool")
        return guard_function(tool, Gate(_name(tool, options), options, request_id))
    if _is_declaration(tool):
        return tool
    raise TypeError(
        f"cannot guard {tool!r}: a tool is a function, a LangChain BaseTool, "
        "or an OpenAI Agents FunctionTool or Handoff. To let another kind run unchecked, "
        "hand it to the framework separately"
    )


def _is_declaration(tool: Any) -> bool:
    if isinstance(tool, Mapping):
        return _is_data(tool) and _DECLARED_TYPES.match(str(tool.get("type", "function"))) is not None
    return any(comes_from(type(tool), "agents", name) for name in _LEADING_TOOLS)


def _is_data(value: Any) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return all(map(_is_data, value.values() if isinstance(value, Mapping) else value))
    return value is None or isinstance(value, str | int | float)


def _name(tool: Any, options: dict[str, Any]) -> str:
    function = tool.func if isinstance(tool, functools.partial) else tool
    name = options.get("name", getattr(tool, "name", None) or getattr(function, "__name__", None))
    if not isinstance(name, str) or name in ("", "<lambda>"):
        raise TypeError(f"{tool!r} has no name: pass name=, or give guard_tools a dict of names to tools")
    return name
