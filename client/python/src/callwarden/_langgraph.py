"""Pausing a LangGraph graph while a call is held, or the broker is away."""

from typing import Any, NoReturn

from langchain_core.runnables import ensure_config

from ._arguments import Call
from ._errors import ToolApprovalRequiredError, ToolGuardError
from ._values import to_json


def config_of(ctx: Any) -> Any:
    """`ctx` is a RunnableConfig or a ToolRuntime."""
    return ensure_config(ctx if isinstance(ctx, dict) else getattr(ctx, "config", None))


def interrupt_for(call: Call, error: ToolGuardError) -> NoReturn:
    """Not by `interrupt`, which would take a resume value. None approves, and each is for a tool's own question."""
    from langgraph.errors import GraphInterrupt
    from langgraph.types import Interrupt

    namespace = config_of(call.ctx)["configurable"].get("checkpoint_ns", "")
    raise GraphInterrupt((Interrupt.from_ns(_pause_for(call, error), namespace),))


def _pause_for(call: Call, error: ToolGuardError) -> dict[str, Any]:
    about = {"tool_name": error.tool_name, "call_id": call.call_id}
    if not isinstance(error, ToolApprovalRequiredError):
        return {"type": "retry", **about, "reason": error.reason}
    asked = {"approval_request_id": error.approval_request_id, "tier": error.tier, "requirement": error.requirement}
    return {"type": "approval", **about, "args": to_json(call.args), **asked}


def is_guards_pause(value: Any) -> bool:
    if not isinstance(value, dict) or "tool_name" not in value:
        return False
    return value.get("type") == "retry" or (value.get("type") == "approval" and "approval_request_id" in value)
