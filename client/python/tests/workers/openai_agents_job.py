"""One step of an OpenAI Agents run that can pause: `openai_agents_job.py STATE_FILE STYLE`. It starts or resumes it."""

import asyncio
import json
import sys
from pathlib import Path

from agents import Agent, Runner, RunState, function_tool

from callwarden import guard, release_decided, request
from scripted_openai import ScriptedModel

file, style = Path(sys.argv[1]), sys.argv[2]


@guard(pause_for_approval=True)
@function_tool
def pay(amount: int) -> str:
    return f"paid {amount}"


async def main():
    model = ScriptedModel([] if file.exists() else ['{"amount": 5}'])
    agent, given = Agent(name="payer", model=model, tools=[pay]), "go"
    if file.exists():
        given = await RunState.from_string(agent, file.read_text())
        if style == "release":
            await release_decided(given)
        else:
            for item in given.get_interruptions():
                given.approve(item)
    result = await Runner.run(agent, given)
    if result.interruptions:
        file.write_text(result.to_state().to_string())
    print(json.dumps("paused" if result.interruptions else model.seen[0]))


with request("run-1"):
    asyncio.run(main())
