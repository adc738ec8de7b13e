// LangChain tools. Every way to run one leads through `call`, which validates the arguments, to
// `_call`, so the guard sits there. A model's tool call is refused with a ToolMessage whose status
// is "error", since a throw ends the run in some graphs. A direct call is refused with a throw.
import { cloneWith, type Method } from "./clone.js";
import type { Gate } from "./gate.js";
import { isAsyncIterable, Pass } from "./pass.js";
import type { ToolGuardError } from "../errors.js";

export interface LangChainTool {
  call: Method;
  _call: Method;
  func?: Method;
  responseFormat?: string;
}

interface Config {
  toolCall?: { id?: string };
  signal?: AbortSignal;
}

type Refuse = (error: ToolGuardError) => unknown;

const raise: Refuse = (error) => {
  throw error;
};

function guardBody(tool: LangChainTool, gate: Gate, refuse: Refuse): Method {
  return async (args, runManager, ctx) => {
    const { toolCall, signal } = (ctx ?? {}) as Config;
    const pass = await gate({ args, ctx, callId: toolCall?.id, signal });
    if (!(pass instanceof Pass)) return refuse(pass);
    const result = await pass.attempt(() => tool._call(pass.args, runManager, ctx));
    if (isAsyncIterable(result) && "next" in result) return pass.relay(result, "return");
    await pass.completed(result);
    return result;
  };
}

/** LangChain builds the message around our text, so that this package need not import its class. */
async function answerToolCall(tool: LangChainTool, gate: Gate, self: object, given: unknown[]) {
  const seen = { refusal: false };
  const _call = guardBody(tool, gate, ({ message }) => {
    seen.refusal = true;
    return tool.responseFormat === "content_and_artifact" ? [message, undefined] : message;
  });
  const message = await tool.call.apply(Object.create(self, { _call: { value: _call } }), given);
  return seen.refusal ? Object.assign(message as object, { status: "error" }) : message;
}

export function guardLangChain(tool: LangChainTool, gate: Gate): object {
  const _call = guardBody(tool, gate, raise);
  function call(this: object, ...given: unknown[]): unknown {
    const fromModel = (given[1] as Config | undefined)?.toolCall?.id;
    return fromModel ? answerToolCall(tool, gate, this, given) : tool.call.apply(this, given);
  }
  return cloneWith(tool, { call, _call, ...(tool.func && { func: _call }) });
}
