"""Built LangChain tools. This module is imported only when one is guarded."""

import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, NoReturn

from langchain_core.runnables import ensure_config
from langchain_core.tools import BaseTool, ToolException
from langchain_core.tools.base import get_all_basemodel_annotations

from ._arguments import Binder, Call, has_langchain_marker
from ._dialogue import Blocking, Dialogue, drive, drive_async
from ._errors import ToolGuardError, ToolResultWithheldError
from ._functions import Bind, Function, guard_function
from ._gate import Gate, for_the_model, is_held, is_outage
from ._graph_node import as_result, error_message, node_of
from ._langgraph import config_of, interrupt_for
from ._results import read_result
from ._run import Run

# LangChain does not show `_run` the model's call, so the guard passes it along as one more keyword.
_TOOL_CALL = "callwarden tool call"


class _ToolCall(NamedTuple):
    id: str | None = None
    input: Any = None


class _Refusal(ToolException):  # type: ignore[misc]
    """The model's answer, on its way out of the gate."""


class LangChainGate(Gate):
    returns_artifact = False

    def run_in_node(self, tool: Any, call: Call, work: Callable[[Call], Any]) -> Any:
        if (node := node_of(call.ctx)) is None:
            return work(call)
        visit = node.visit(tool, call, lambda call: Blocking(lambda: work(call)), self._put_off, awaited=False)
        return drive(self._channel, visit)

    async def run_in_node_async(self, tool: Any, call: Call, work: Callable[[Call], Awaitable[Any]]) -> Any:
        if (node := node_of(call.ctx)) is None:
            return await work(call)
        visit = node.visit(tool, call, work, self._put_off, awaited=True)
        return await node.in_step(lambda: drive_async(self._channel, visit))

    def _put_off(self, cause: Exception, call: Call) -> NoReturn:
        """For a call that cannot be asked about now."""
        if self.pauses:
            interrupt_for(call, self.failure(cause))
        raise self.failure(cause)

    def _admit(self, call: Call) -> Dialogue[Run]:
        try:
            if self.pauses and not call.receipt and (refusal := (yield from self._prepare(call))):
                raise refusal
            run = yield from super()._admit(call)
        except ToolGuardError as error:
            # In an outage the call may have been approved, and a refusal would lose it.
            if self.pauses and (is_held(error) or is_outage(error)):
                interrupt_for(call, error)
            raise _Refusal(for_the_model(error)) from error
        if self.returns_artifact:
            run.read = lambda pair: read_result(pair[0] if isinstance(pair, tuple) and pair else pair)
        return run


def guard_langchain_tool(tool: Any, gate: LangChainGate) -> Any:
    """A copy whose every way in leads through the gate to the original, so that a call is checked once."""
    _refuse_own_entry_points(tool)
    gate.returns_artifact = tool.response_format == "content_and_artifact"
    functions = {field: function for field in ("func", "coroutine") if (function := getattr(tool, field, None))}
    injected = [*gate.ignored_args, *_injected_fields(tool), "run_manager"]
    for function in functions.values():
        injected += Binder(function, ()).ignored

    def to_args_and_kwargs(tool_input: Any, tool_call_id: str | None) -> tuple[Any, dict[str, Any]]:
        args, kwargs = tool._to_args_and_kwargs(tool_input, tool_call_id)
        written = {k: v for k, v in tool_input.items() if k not in injected} if isinstance(tool_input, dict) else None
        return args, {**kwargs, _TOOL_CALL: _ToolCall(tool_call_id, tool_input if written is None else written)}

    # LangChain fills the parameters of `_run` when a tool has no `_arun` of its own.
    signed = tool._run if type(tool)._arun is BaseTool._arun else tool._arun
    changes = {field: guard_function(function, gate) for field, function in functions.items()}
    changes["_to_args_and_kwargs"] = to_args_and_kwargs
    changes["_arun"] = _guard_arun(tool, gate, _binder(tool, signed, injected))
    # For a tool that has only a coroutine, LangChain's own `_run` just raises.
    if list(functions) != ["coroutine"] or not _is_langchains(tool, "_run"):
        changes["_run"] = _guard_run(tool, gate, _binder(tool, tool._run, injected))
    guarded = tool.model_copy()
    vars(guarded).update(changes)
    return _awaited_in_step(guarded) if list(functions) == ["func"] else guarded


def _awaited_in_step(tool: Any) -> Any:
    """For a blocking function, `ainvoke` skips `_arun` and starts a thread, which a pausing node would not wait for."""
    own = type(tool).ainvoke.__get__(tool)

    @functools.wraps(own)
    async def ainvoke(input: Any, config: Any = None, **kwargs: Any) -> Any:
        start = functools.partial(own, input, config, **kwargs)
        return await (node.in_step(start) if (node := node_of(config)) else start())

    # A copy needs an `ainvoke` that leads to the copy.
    def model_copy(**options: Any) -> Any:
        return _awaited_in_step(type(tool).model_copy(tool, **options))

    vars(tool).update(ainvoke=ainvoke, model_copy=model_copy)
    return tool


def _guard_run(tool: Any, gate: LangChainGate, bind: Bind) -> Function:
    gate.refuse_async_observers()

    def checked(args: tuple[Any, ...], kwargs: dict[str, Any], call: Call) -> Any:
        try:
            with gate.admit(call) as run:
                run.result = tool._run(*args, **_own_keywords(tool, kwargs))
        except (_Refusal, ToolResultWithheldError) as error:
            return _answer(tool, error, kwargs)
        return run.result

    @functools.wraps(tool._run)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        return gate.run_in_node(tool, bind(args, kwargs), functools.partial(checked, args, kwargs))

    return guarded


def _guard_arun(tool: Any, gate: LangChainGate, bind: Bind) -> Function:
    async def checked(args: tuple[Any, ...], kwargs: dict[str, Any], call: Call) -> Any:
        try:
            async with await gate.admit_async(call) as run:
                run.result = await tool._arun(*args, **_own_keywords(tool, kwargs))
        except (_Refusal, ToolResultWithheldError) as error:
            return _answer(tool, error, kwargs)
        return run.result

    @functools.wraps(tool._arun)
    async def guarded(*args: Any, **kwargs: Any) -> Any:
        return await gate.run_in_node_async(tool, bind(args, kwargs), functools.partial(checked, args, kwargs))

    return guarded


def _own_keywords(tool: Any, kwargs: dict[str, Any]) -> dict[str, Any]:
    is_guarded_too = "_to_args_and_kwargs" in vars(tool)
    return kwargs if is_guarded_too else _without_tool_call(kwargs)


def _without_tool_call(kwargs: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in kwargs.items() if name != _TOOL_CALL}


def _answer(tool: Any, error: Exception, kwargs: dict[str, Any]) -> Any:
    """A refusal is a result, so that `handle_tool_error` and `on_tool_error` are left to the tool's own errors."""
    answer = for_the_model(error) if isinstance(error, ToolResultWithheldError) else str(error)
    if (call_id := kwargs.get(_TOOL_CALL, _ToolCall()).id) is not None:
        answer = error_message(tool, call_id, answer)
    return as_result(tool, answer)


def _is_langchains(tool: Any, method: str) -> bool:
    return bool(inspect.getattr_static(tool, method).__module__.startswith("langchain_core."))


def _refuse_own_entry_points(tool: Any) -> None:
    for method in ("invoke", "ainvoke", "run", "arun"):
        if not _is_langchains(tool, method):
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
        tool_call = kwargs.get(_TOOL_CALL, _ToolCall())
        call = binder(args, _without_tool_call(kwargs))
        if len(args) == 1 and call.args.get("args") == args:
            # A bare string stands for the tool's first argument.
            del call.args["args"]
            call.args[next(iter(tool.args), "tool_input")] = args[0]
        ctx = ensure_config() if call.ctx is None else call.ctx
        thread_id = config_of(ctx)["configurable"].get("thread_id")
        run_id = None if thread_id is None else str(thread_id)
        return Call(call.args, ctx, tool_call.id or call.call_id, run_id, tool_call.input)

    return bind
