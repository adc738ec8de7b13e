"""Built LangChain tools. This module is imported only when one is guarded."""

from collections.abc import Callable
from typing import Any

from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, ToolException
from langchain_core.tools.base import get_all_basemodel_annotations

from ._arguments import Binder, Call, has_langchain_marker
from ._errors import ToolGuardError
from ._functions import Bind, Function, guard_function
from ._gate import Gate, for_the_model
from ._run import Run


class _Refusal(ToolException):  # type: ignore[misc]
    """LangChain shows the model a ToolException that its tool handles. Other exceptions end the run."""


class LangChainGate(Gate):
    def admit(self, call: Call) -> Run:
        try:
            return super().admit(call)
        except ToolGuardError as error:
            raise _Refusal(for_the_model(error)) from error

    async def admit_async(self, call: Call) -> Run:
        try:
            return await super().admit_async(call)
        except ToolGuardError as error:
            raise _Refusal(for_the_model(error)) from error


def guard_langchain_tool(tool: Any, gate: LangChainGate) -> Any:
    """A copy whose every way in leads through the gate to the original, so that a call is checked once."""
    _refuse_own_entry_points(tool)
    functions = {field: function for field in ("func", "coroutine") if (function := getattr(tool, field, None))}
    injected = [*gate.ignored_args, *_injected_fields(tool), "run_manager"]
    for function in functions.values():
        injected += Binder(function, ()).ignored

    # LangChain fills the parameters of `_run` when a tool has no `_arun` of its own.
    signed = tool._run if type(tool)._arun is BaseTool._arun else tool._arun
    changes = {field: guard_function(function, gate) for field, function in functions.items()}
    changes["_arun"] = guard_function(tool._arun, gate, _binder(tool, signed, injected))
    if "func" in functions or not functions:
        changes["_run"] = guard_function(tool._run, gate, _binder(tool, tool._run, injected))
    guarded = tool.model_copy(update={"handle_tool_error": _error_handler(tool.handle_tool_error)})
    vars(guarded).update(changes)
    return guarded


def _refuse_own_entry_points(tool: Any) -> None:
    for method in ("invoke", "ainvoke", "run", "arun"):
        if not getattr(type(tool), method).__module__.startswith("langchain_core."):
            raise TypeError(
                f"{type(tool).__name__} overrides {method}(), which could go round the guard: "
                "guard a @tool function that calls it"
            )


def _injected_fields(tool: Any) -> list[str]:
    if not isinstance(tool.args_schema, type):
        return []
    annotations = get_all_basemodel_annotations(tool.args_schema)
    return [name for name, hint in annotations.items() if has_langchain_marker(hint, "InjectedToolArg")]


def _binder(tool: Any, method: Function, injected: list[str]) -> Bind:
    binder = Binder(method, injected)

    def bind(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        named, ctx, call_id = binder(args, kwargs)
        if len(args) == 1 and named.get("args") == args:
            # A bare string stands for the tool's first argument.
            del named["args"]
            named[next(iter(tool.args), "tool_input")] = args[0]
        return Call(named, ensure_config() if ctx is None else ctx, call_id or kwargs.get("tool_call_id"))

    return bind


def _error_handler(own: bool | str | Callable[[Exception], Any] | None) -> Callable[[Exception], Any]:
    """Handles refusals, and leaves the tool's other errors to its own `handle_tool_error`."""

    def handle(error: Exception) -> Any:
        if isinstance(error, _Refusal) or own is True:
            return str(error)
        if not own:
            raise error
        return own(error) if callable(own) else own

    return handle
