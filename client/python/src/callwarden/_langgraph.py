"""Pausing a LangGraph graph. A resumed graph starts the whole node again, with every call in it."""

from typing import Any, NoReturn

from langchain_core.runnables import ensure_config
from langchain_core.runnables.config import set_config_context

from ._arguments import Call
from ._errors import ToolApprovalRequiredError
from ._values import to_json


def config_of(ctx: Any) -> Any:
    """`ctx` is a RunnableConfig or a ToolRuntime."""
    return ensure_config(ctx if isinstance(ctx, dict) else getattr(ctx, "config", None))


def shares_its_node(call: Call) -> bool:
    """Whether the model made other calls in this turn, and the graph did not `Send` each to a node of its own."""
    config = config_of(call.ctx)
    if next(iter(config["metadata"].get("langgraph_path", ())), None) != "__pregel_pull":
        return False
    try:
        messages = config["configurable"]["__pregel_read"]("messages", False)
    except KeyError:
        return False
    if not isinstance(messages, list):
        return False
    turn = next(filter(None, (getattr(message, "tool_calls", None) for message in reversed(messages))), ())
    return len(turn) > 1 and any(other["id"] == call.call_id for other in turn)


def interrupt_for(call: Call, held: ToolApprovalRequiredError) -> NoReturn:
    from langgraph.types import interrupt

    pause = {
        "type": "approval",
        "approval_request_id": held.approval_request_id,
        "tool_name": held.tool_name,
        "args": to_json(call.args),
        "call_id": call.call_id,
        "tier": held.tier,
        "requirement": held.requirement,
    }
    # Before Python 3.11, an async tool does not inherit the config.
    with set_config_context(config_of(call.ctx)) as context:
        while True:
            # It returns once for each value that the graph has been resumed with, and none of those approves.
            context.run(interrupt, pause)
