// Built tools of @openai/agents. A refusal is returned as the tool's output: every way of throwing
// either hides the reason from the model or ends the run.
import { cloneWith, type Method } from "./clone.js";
import type { Gate } from "./gate.js";
import { Pass } from "./pass.js";

export interface OpenAITool {
  invoke: Method;
}

export interface OpenAIDetails {
  toolCall?: { callId?: string };
  signal?: AbortSignal;
}

const NOT_JSON = Symbol();

function parseInput(input: unknown): unknown {
  try {
    if (typeof input !== "string") return NOT_JSON;
    return input === "" ? undefined : JSON.parse(input);
  } catch {
    return NOT_JSON;
  }
}

export function guardOpenAI(tool: OpenAITool, gate: Gate): object {
  const invoke: Method = async (ctx, input, details) => {
    const args = parseInput(input);
    if (args === NOT_JSON) return "The tool did not run: its arguments are not valid JSON.";
    const { toolCall, signal } = (details ?? {}) as OpenAIDetails;
    const pass = await gate({ args, ctx, callId: toolCall?.callId, signal });
    if (!(pass instanceof Pass)) return pass.message;
    return pass.run(() => tool.invoke(ctx, input, details));
  };
  return cloneWith(tool, { invoke });
}
