"""Built tools of the OpenAI Agents SDK."""

import copy
import json
from collections.abc import Awaitable, Callable
from contextvars import ContextVar
from typing import Any

from ._arguments import Call
from ._errors import ToolGuardError
from ._gate import Gate, for_the_model
from ._options import Args
from ._run import Run
from ._values import UnusableValueError

Invoke = Callable[[Any, str], Awaitable[Any]]

_running: ContextVar[Run] = ContextVar("callwarden.run")


def guard_openai_tool(tool: Any, gate: Gate) -> Any:
    """A copy that answers a refused call with the refusal, whatever the tool's `failure_error_function`."""
    invoke = _noting_errors(tool.on_invoke_tool)
    properties = tool.params_json_schema.get("properties", {})
    defaults = {name: item["default"] for name, item in properties.items() if _has_default(item)}

    async def on_invoke_tool(ctx: Any, text: str) -> Any:
        try:
            call = Call(_parse(text, defaults, gate), ctx, getattr(ctx, "tool_call_id", None))
            run = await gate.admit_async(call)
        except ToolGuardError as error:
            return for_the_model(error)
        token = _running.set(run)
        try:
            async with run:
                run.result = await invoke(ctx, text)
        finally:
            _running.reset(token)
        return run.result

    guarded = copy.copy(tool)
    guarded.on_invoke_tool = on_invoke_tool
    return guarded


def _has_default(schema: Any) -> bool:
    return isinstance(schema, dict) and "default" in schema


def _parse(text: str, defaults: Args, gate: Gate) -> Args:
    try:
        args = json.loads(text or "{}", object_pairs_hook=_unique_keys)
        if not isinstance(args, dict):
            raise ValueError("it must be an object")
    except (ValueError, RecursionError) as error:
        raise gate.failure(UnusableValueError(f"is not usable JSON ({error})")) from error
    return {name: value for name, value in (defaults | args).items() if name not in gate.ignored_args}


def _unique_keys(pairs: list[tuple[str, Any]]) -> Args:
    """The tool parses the text again, and parsers differ on which of two values they keep."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError("a key is repeated")
    return entries


def _noting_errors(invoke: Invoke) -> Invoke:
    """`@function_tool` turns exceptions into text for the model, which would be audited as success."""
    body = getattr(invoke, "_invoke_tool_impl", None)
    if body is None:
        return invoke

    async def noting(ctx: Any, text: str) -> Any:
        try:
            return await body(ctx, text)
        except Exception as error:
            _running.get().error = error
            raise

    invoke = copy.copy(invoke)
    vars(invoke)["_invoke_tool_impl"] = noting
    return invoke
