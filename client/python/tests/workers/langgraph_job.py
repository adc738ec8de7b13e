"""One step of a LangGraph run that can pause: `langgraph_job.py STATE_FILE STYLE`. It starts the run, or resumes it."""

import asyncio
import json
import pickle
import sys
from pathlib import Path

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from callwarden import guard

file, style = Path(sys.argv[1]), sys.argv[2]


@guard(pause_for_approval=True)
@tool
def pay(amount: int) -> str:
    """Pay."""
    return f"paid {amount}"


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


saver = InMemorySaver()
if file.exists():
    checkpoints, writes, blobs = pickle.loads(file.read_bytes())
    saver.storage["run-1"][""].update(checkpoints)
    saver.writes.update(writes)
    saver.blobs.update(blobs)
    reply, given = "done", Command(resume=True) if style == "command" else None
else:
    reply, given = (
        AIMessage("", tool_calls=[{"id": "call-0", "name": "pay", "args": {"amount": 5}}]),
        {"messages": "go"},
    )

agent = create_agent(ScriptedModel(messages=iter([reply])), [pay], checkpointer=saver)
config = {"configurable": {"thread_id": "run-1"}}
result = asyncio.run(agent.ainvoke(given, config)) if style == "awaited" else agent.invoke(given, config)

paused = "__interrupt__" in result
if paused:
    file.write_bytes(pickle.dumps((saver.storage["run-1"][""], dict(saver.writes), saver.blobs)))
print(json.dumps("paused" if paused else result["messages"][-2].content))
