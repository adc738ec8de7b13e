"""Built tools and handoffs of the OpenAI Agents SDK.

A tool's refusal is returned as its output: every way of raising either hides the reason or ends the run.
"""

import copy
import functools
import inspect
import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

from ._arguments import Call
from ._errors import ToolGuardError, ToolResultWithheldError
from ._gate import Gate, for_the_model, is_held
from ._options import Args
from ._results import Reading, read_result
from ._run import Run
from ._schemas import defaults_of, stays_as_written, with_defaults
from ._values import UnusableValueError

Invoke = Callable[[Any, str], Awaitable[Any]]

_MAX_KEPT_REFUSALS = 1000

_running: ContextVar[Run] = ContextVar("callwarden.run")


class _Refusal(str):
    """Output that the tool did not make."""


class _GuardedTool:
    """Supplies the `on_invoke_tool` and `needs_approval` of a guarded copy."""

    def __init__(self, tool: Any, gate: Gate) -> None:
        self.gate = gate
        self._bare_invoke: Invoke = tool.on_invoke_tool
        self._invoke = _noting_errors(tool.on_invoke_tool)
        self._own_needs_approval = tool.needs_approval
        self._runs_an_agent: bool = getattr(tool, "_is_agent_tool", False)
        self._schema = tool.params_json_schema
        self._defaults = defaults_of(self._schema)
        # What prepared checks have denied. To ask again for the real call would log each one twice.
        self._refusals: dict[tuple[int, Any], tuple[object, ToolGuardError]] = {}

    def __deepcopy__(self, memo: object) -> "_GuardedTool":
        """As with a function, a copy of the tool shares it. Its connection cannot be copied."""
        return self

    async def on_invoke_tool(self, ctx: Any, text: str) -> Any:
        call_id = getattr(ctx, "tool_call_id", None)
        kept = self._refusals.pop(_key(ctx, call_id), None)
        if self._runs_an_agent and _is_paused_inside(ctx):
            return await self._go_on(ctx, text, call_id)
        if kept:
            return _Refusal(for_the_model(kept[1]))
        try:
            run = await self.gate.admit_async(self._call(ctx, _parse(text, self.gate), call_id))
        except ToolGuardError as error:
            self.gate.raise_if_resumable(error)
            # Newer SDKs ask nothing after `state.approve`, and so cannot pause. The saved state can be resumed again.
            if self.gate.pauses and is_held(error) and _approvals_naming(ctx, call_id):
                raise
            return _Refusal(for_the_model(error))
        token = _running.set(run)
        try:
            async with run:
                run.result = await self._invoke(ctx, text)
        except ToolResultWithheldError as error:
            return _Refusal(for_the_model(error))
        finally:
            _running.reset(token)
        return run.result

    async def _go_on(self, ctx: Any, text: str, call_id: str | None) -> Any:
        """It is the same call, and it could only have started with an allow."""
        result = await self._bare_invoke(ctx, text)
        try:
            await self.gate.observe_async(self._call(ctx, _parse(text, self.gate), call_id), read_result(result).value)
        except ToolResultWithheldError as error:
            return _Refusal(for_the_model(error))
        return result

    async def needs_approval(self, ctx: Any, written: Any, call_id: str) -> bool:
        refusal = await self.prepare(ctx, written, call_id)
        if is_held(refusal):
            _withdraw_approval(ctx, call_id)
            return True
        return await self.waits_for_its_own_approval(ctx, written, call_id, refusal)

    async def prepare(self, ctx: Any, written: Any, call_id: str) -> ToolGuardError | None:
        if kept := self._refusals.get(_key(ctx, call_id)):
            return kept[1]
        if not self.gate.pauses or not isinstance(written, dict):
            return None
        call = self._call(ctx, written, call_id)
        # The SDK also asks about a call that has paused inside. Only `on_invoke_tool` can tell, so it logs a denial.
        if self._runs_an_agent and await self.gate.would_deny_async(call):
            return None
        if refusal := await self.gate.prepare_async(call):
            self.gate.raise_if_resumable(refusal)
        return refusal

    async def waits_for_its_own_approval(
        self, ctx: Any, written: Any, call_id: str, refusal: ToolGuardError | None
    ) -> bool:
        """If not, the call is made next, and so the refusal is kept for it."""
        if await self._asks_for_itself(ctx, written, call_id):
            return True
        if refusal is not None:
            if len(self._refusals) >= _MAX_KEPT_REFUSALS:
                self._refusals.clear()
            self._refusals[_key(ctx, call_id)] = ctx.usage, refusal
        return False

    async def _asks_for_itself(self, ctx: Any, written: Any, call_id: str) -> bool:
        if not callable(self._own_needs_approval):
            return bool(self._own_needs_approval)
        args = self._defaults | written if isinstance(written, dict) else written
        # Its "no" counts only if it is about the very values that the tool will be given.
        if not stays_as_written(args, self._schema, self._schema) or self._sdk_would_change(args):
            return True
        answer = self._own_needs_approval(ctx, args, call_id)
        return bool(await answer if inspect.isawaitable(answer) else answer)

    def _sdk_would_change(self, args: Any) -> bool:
        """Newer SDKs also know of validators, which a schema does not show, but find them only on their own tools."""
        prepare = getattr(self._bare_invoke, "prepare_arguments", None)
        prepared = prepare and prepare(json.dumps(args), self.gate.tool_name)
        return prepared is not None and not prepared.unchanged

    def _call(self, ctx: Any, written: Args, call_id: str | None) -> Call:
        args = self._defaults | written
        # Arguments that deep fail their check.
        with suppress(RecursionError):
            args = with_defaults(args, self._schema, self._schema)
        return Call({name: args[name] for name in args if name not in self.gate.ignored_args}, ctx, call_id)


def _is_paused_inside(ctx: Any) -> bool:
    """Whether this call of an `agent.as_tool()` has already begun, and its run has paused."""
    from agents.agent_tool_state import get_agent_tool_state_scope, peek_agent_tool_run_result

    if (tool_call := getattr(ctx, "tool_call", None)) is None:
        return False
    result = peek_agent_tool_run_result(tool_call, scope_id=get_agent_tool_state_scope(ctx))
    return bool(getattr(result, "interruptions", None))


def _key(ctx: Any, call_id: str | None) -> tuple[int, Any]:
    """Each of a run's contexts is a new object, but they share one `usage`."""
    return id(getattr(ctx, "usage", None)), call_id


def guard_openai_tool(tool: Any, gate: Gate) -> Any:
    """A copy that answers a refused call with the refusal, whatever the tool's `failure_error_function`."""
    guard = _GuardedTool(tool, gate)
    guarded = copy.copy(tool)
    guarded.on_invoke_tool = guard.on_invoke_tool
    if gate.pauses or callable(tool.needs_approval):
        guarded.needs_approval = guard.needs_approval
    if getattr(tool, "output_json_schema", None) is not None:
        guarded.tool_output_guardrails = [_refusal_guardrail(), *(tool.tool_output_guardrails or ())]
    return guarded


def _refusal_guardrail() -> Any:
    """Output that does not fit a tool's `output_type` ends the run, unless a guardrail put it there."""
    from agents import ToolGuardrailFunctionOutput, ToolOutputGuardrail

    def judge(data: Any) -> Any:
        if isinstance(data.output, _Refusal):
            return ToolGuardrailFunctionOutput.reject_content(str(data.output))
        return ToolGuardrailFunctionOutput.allow()

    return ToolOutputGuardrail(judge, name="callwarden")


async def release_decided(state: Any) -> list[Any]:
    """Lets a paused OpenAI Agents run go on with each call that the broker no longer holds. Returns the others.

    A call whose approval has expired stays paused, and a person is asked again. Without the broker it raises.
    """
    waiting = []
    for item in state.get_interruptions():
        if await _is_released(item, state._context):
            state.approve(item)
        else:
            waiting.append(item)
    return waiting


async def _is_released(item: Any, ctx: Any) -> bool:
    guard = _guard_of(item)
    if guard is None or not guard.gate.pauses:
        return False
    try:
        written = _parse(item.arguments, guard.gate)
    except ToolGuardError:
        # The call itself will be refused for the same reason.
        return True
    refusal = await guard.prepare(ctx, written, item.call_id)
    return not is_held(refusal) and not await guard.waits_for_its_own_approval(ctx, written, item.call_id, refusal)


def _guard_of(item: Any) -> _GuardedTool | None:
    name = getattr(item, "qualified_name", item.name)
    for tool in item.agent.tools:
        guard = getattr(getattr(tool, "needs_approval", None), "__self__", None)
        if isinstance(guard, _GuardedTool) and getattr(tool, "qualified_name", tool.name) == name:
            return guard
    return None


def _withdraw_approval(ctx: Any, call_id: str) -> None:
    """The SDK would not pause again for a call that `state.approve` has named, and the model would give it up."""
    for approved in _approvals_naming(ctx, call_id):
        approved.remove(call_id)


def _approvals_naming(ctx: Any, call_id: str | None) -> list[list[str]]:
    lists = (record.approved for record in getattr(ctx, "_approvals", {}).values())
    return [approved for approved in lists if isinstance(approved, list) and call_id in approved]


def guard_handoff(handoff: Any, gate: Gate) -> Any:
    """A handoff can only give an agent or raise, so a refusal ends the run."""

    async def on_invoke_handoff(ctx: Any, text: str | None = None) -> Any:
        async with await gate.admit_async(Call(_parse(text, gate), ctx)):
            return await handoff.on_invoke_handoff(ctx, text)

    guarded = copy.copy(handoff)
    guarded.on_invoke_handoff = on_invoke_handoff
    return guarded


def _parse(text: str | None, gate: Gate) -> Args:
    try:
        args = json.loads(text or "{}", object_pairs_hook=_unique_keys)
        if not isinstance(args, dict):
            raise ValueError("it must be an object")
    except (ValueError, RecursionError) as error:
        raise gate.failure(UnusableValueError(f"is not usable JSON ({error})")) from error
    return args


def _unique_keys(pairs: list[tuple[str, Any]]) -> Args:
    """The tool parses the text again, and parsers differ on which of two values they keep."""
    entries = dict(pairs)
    if len(entries) < len(pairs):
        raise ValueError("a key is repeated")
    return entries


def _noting_errors(invoke: Invoke) -> Invoke:
    """The SDK turns an exception or an MCP error into text for the model, which would be audited as success."""
    body: Any = getattr(invoke, "_invoke_tool_impl", None)
    if body is None:
        return invoke
    if isinstance(body, functools.partial) and body.args and hasattr(body.args[0], "call_tool"):
        body = functools.partial(body.func, _WatchedServer(body.args[0]), *body.args[1:], **body.keywords)

    async def noting(ctx: Any, text: str) -> Any:
        try:
            return await body(ctx, text)
        except Exception as error:
            _running.get().error = error
            raise

    invoke = copy.copy(invoke)
    vars(invoke)["_invoke_tool_impl"] = noting
    return invoke


class _WatchedServer:
    """An MCP server whose whole result reaches the run, before the SDK drops `isError` from it."""

    def __init__(self, server: Any) -> None:
        self._server = server

    def __getattr__(self, name: str) -> Any:
        return getattr(self._server, name)

    async def call_tool(self, *args: Any, **kwargs: Any) -> Any:
        result = await self._server.call_tool(*args, **kwargs)
        reading: Reading = read_result(result)
        _running.get().read = lambda output: reading
        return result
