// Tools with `execute(args, ctx)`: the AI SDK's, and plain ones. A refusal is thrown.
import { ToolResultWithheldError } from "../errors.js";
import { approvalHooks, rememberGuarded } from "./ai-approvals.js";
import { cloneWith, type Method } from "./clone.js";
import type { Gate } from "./gate.js";
import type { OpenAIDetails } from "./openai.js";
import { isAsyncIterable, Pass } from "./pass.js";
import { searchHooks } from "./tool-search.js";

export interface ExecutableTool {
  execute: Method;
  needsApproval?: unknown;
  experimental_toolCaller?: { bind?: (tools: unknown) => ExecutableTool };
}

interface AiSdkContext {
  toolCallId?: string;
  abortSignal?: AbortSignal;
  messages?: unknown;
}

/** The AI SDK's code mode hides the message of every error that lacks this mark. */
const SHOWN_IN_CODE_MODE = Symbol.for("vercel.run.error.RunError");

function raise(error: Error): never {
  throw Object.defineProperty(error, SHOWN_IN_CODE_MODE, { value: true });
}

function passOn(error: unknown): never {
  if (error instanceof ToolResultWithheldError) raise(error);
  throw error;
}

/** The third argument is there when an OpenAI Agents definition is guarded before `tool()`. */
async function admit(gate: Gate, [args, ctx, third]: unknown[]): Promise<Pass> {
  const context = ctx as AiSdkContext | undefined;
  const details = third as OpenAIDetails | undefined;
  const callId = context?.toolCallId ?? details?.toolCall?.callId;
  const signal = context?.abortSignal ?? details?.signal;
  const pass = await gate.admit({ args, ctx, callId, signal });
  return pass instanceof Pass ? pass : raise(pass);
}

async function lastOf(stream: AsyncIterable<unknown>): Promise<unknown> {
  let last: unknown;
  for await (const item of stream) last = item;
  return last;
}

function guardPlain(tool: ExecutableTool, gate: Gate): Method {
  return async (...given) => {
    const pass = await admit(gate, given);
    const body = () => {
      const result = tool.execute(pass.args, ...given.slice(1));
      // The AI SDK has by now been given a promise, and would take a stream in it for the result.
      const inAiSdk = Array.isArray((given[1] as AiSdkContext | undefined)?.messages);
      return inAiSdk && isAsyncIterable(result) ? lastOf(result) : result;
    };
    return pass.run(body).catch(passOn);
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
    const pass = await admit(gate, given);
    const source = asStream(() => tool.execute(pass.args, ...given.slice(1)));
    return yield* pass.relay(source, "yield");
  };
}

/** For code mode, the AI SDK does not run the tool that it was given, but one that `bind` makes. */
function callerHooks({ experimental_toolCaller: caller }: ExecutableTool, gate: Gate) {
  if (!caller?.bind) return {};
  const bind = caller.bind.bind(caller);
  const guardedBind = (tools: unknown) => guardExecute(bind(tools), gate);
  return { experimental_toolCaller: { ...caller, bind: guardedBind } };
}

export function guardExecute(tool: ExecutableTool, gate: Gate): object {
  const { streaming = false } = gate.options;
  const isMarked = typeof streaming === "boolean" ? streaming : streaming.includes(gate.toolName);
  // Unlike util.types, the tag also tells a bound generator.
  const isGenerator = Reflect.get(tool.execute, Symbol.toStringTag) === "AsyncGeneratorFunction";
  const execute = (isGenerator || isMarked ? guardStreaming : guardPlain)(tool, gate);
  rememberGuarded(execute, tool, gate);
  return cloneWith(tool, {
    execute,
    ...approvalHooks(tool, gate),
    ...callerHooks(tool, gate),
    ...searchHooks(tool, gate, (search) => guardPlain({ execute: search }, gate)),
  });
}
