// Tools with `execute(args, ctx)`: the AI SDK's, and plain ones. A refusal is thrown.
import { cloneWith, type Method } from "./clone.js";
import type { Gate } from "./gate.js";
import type { OpenAIDetails } from "./openai.js";
import { isAsyncIterable, Pass } from "./pass.js";

export interface ExecutableTool {
  execute: Method;
}

interface AiSdkContext {
  toolCallId?: string;
  abortSignal?: AbortSignal;
  messages?: unknown;
}

/** The third argument is there when an OpenAI Agents definition is guarded before `tool()`. */
function seek(gate: Gate, [args, ctx, third]: unknown[]): ReturnType<Gate> {
  const context = ctx as AiSdkContext | undefined;
  const details = third as OpenAIDetails | undefined;
  const callId = context?.toolCallId ?? details?.toolCall?.callId;
  return gate({ args, ctx, callId, signal: context?.abortSignal ?? details?.signal });
}

async function lastOf(stream: AsyncIterable<unknown>): Promise<unknown> {
  let last: unknown;
  for await (const item of stream) last = item;
  return last;
}

function guardPlain(tool: ExecutableTool, gate: Gate): Method {
  return async (...given) => {
    const pass = await seek(gate, given);
    if (!(pass instanceof Pass)) throw pass;
    return pass.run(() => {
      const result = tool.execute(pass.args, ...given.slice(1));
      // The AI SDK has by now been given a promise, and would take a stream in it for the result.
      const inAiSdk = Array.isArray((given[1] as AiSdkContext | undefined)?.messages);
      return inAiSdk && isAsyncIterable(result) ? lastOf(result) : result;
    });
  };
}

async function* asStream(start: () => unknown): AsyncGenerator {
  const result = start();
  if (isAsyncIterable(result)) return (yield* result) as unknown;
  yield await result;
  return undefined;
}

/** The AI SDK streams only if the value that `execute` returns, unawaited, is iterable. */
function guardStreaming(tool: ExecutableTool, gate: Gate): Method {
  return async function* (...given) {
    const pass = await seek(gate, given);
    if (!(pass instanceof Pass)) throw pass;
    const source = asStream(() => tool.execute(pass.args, ...given.slice(1)));
    return yield* pass.relay(source, "yield");
  };
}

export function guardExecute(tool: ExecutableTool, gate: Gate, markedStreaming: boolean): object {
  // Unlike util.types, the tag also tells a bound generator.
  const isGenerator = Reflect.get(tool.execute, Symbol.toStringTag) === "AsyncGeneratorFunction";
  const guard = isGenerator || markedStreaming ? guardStreaming : guardPlain;
  return cloneWith(tool, { execute: guard(tool, gate) });
}
