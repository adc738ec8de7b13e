// LangChain tools. Every way to run one leads through `call`, which validates the arguments, to
// `_call`, so the guard sits there. A model's tool call is refused with a ToolMessage whose status
// is "error", since a throw ends the run in some graphs. A direct call is refused with a throw.
import { isInterrupt, ToolResultWithheldError } from "../errors.js";
import { cloneWith, type Method } from "./clone.js";
import type { Invocation } from "./describe.js";
import type { Gate } from "./gate.js";
import { inNode, type Visit } from "./graph-node.js";
import { unpackResult } from "./graph-notes.js";
import { admitOrPause, putOff } from "./langgraph.js";
import { isAsyncIterable, Pass } from "./pass.js";
import { readResult, type ReadResult } from "./results.js";

export interface LangChainTool {
  call: Method;
  _call: Method;
  func?: Method;
  responseFormat?: string;
  metadata?: { headlessTool?: boolean };
}

interface Config {
  toolCall?: { id?: string };
  signal?: AbortSignal;
  configurable?: { thread_id?: string | number };
}

type Refuse = (error: Error) => unknown;
type Body = (args: unknown) => unknown;
type Admit = () => ReturnType<typeof admitOrPause>;

const raise: Refuse = (error) => {
  throw error;
};

function invocation(gate: Gate, args: unknown, ctx: unknown): Invocation {
  const { toolCall, signal, configurable } = (ctx ?? {}) as Config;
  const thread = gate.options.pauseForApproval ? configurable?.thread_id : undefined;
  return { args, ctx, callId: toolCall?.id, signal, runId: thread?.toString() };
}

/** An artifact is not shown to the model, and a `Command` carries its messages in an update. */
function reader({ responseFormat }: LangChainTool): ReadResult {
  return (result) => {
    const isPair = responseFormat === "content_and_artifact" && Array.isArray(result);
    const content: unknown = isPair ? result[0] : result;
    const command = content as { lg_name?: string; update?: { messages?: unknown } } | undefined;
    if (command?.lg_name !== "Command") return readResult(content);
    const readings = [command.update?.messages ?? []].flat().map(readResult);
    const error = readings.find((reading) => reading.error !== undefined)?.error;
    return { value: readings.map(({ value }) => value), error };
  };
}

async function runHere(admit: Admit, body: Body, read: ReadResult, refuse: Refuse) {
  const pass = await admit();
  if (!(pass instanceof Pass)) return refuse(pass);
  const result = await pass.attempt(() => body(pass.args));
  if (isAsyncIterable(result) && "next" in result) return pass.relay(result, "return", read);
  await pass.returned(result, read);
  return result;
}

/**
 * A headless tool's body only interrupts the graph, for the application to run the call. So it is
 * the interrupt that needs an allow. A body that returns has the result of a call that had one.
 */
async function handOn(admit: Admit, body: () => unknown, observed: Body, refuse: Refuse) {
  let result: unknown;
  try {
    result = await body();
  } catch (interrupt) {
    if (!isInterrupt(interrupt)) throw interrupt;
    const pass = await admit();
    if (!(pass instanceof Pass)) return refuse(pass);
    // No outcome is logged, since how the call ends is not known here.
    throw interrupt;
  }
  return observed(result);
}

function guardBody(tool: LangChainTool, gate: Gate, refuse: Refuse, visit: Visit): Method {
  // Metadata alone proves nothing, as a tool with a body can be given any.
  const isHeadless = tool.metadata?.headlessTool && "implement" in tool;
  const read = reader(tool);
  return async (args, runManager, ctx) => {
    const call = { ...invocation(gate, args, ctx), receipt: visit.receipt };
    const body: Body = (checked) => tool._call(checked, runManager, ctx);
    const observed: Body = (result) => gate.observed(call, result, read);
    const admit: Admit = async () => {
      if (visit.doubt) return putOff(gate, call, visit.doubt.cause);
      const pass = await admitOrPause(gate, call);
      if (pass instanceof Pass) visit.receipt = pass.receipt;
      return pass;
    };
    try {
      if (isHeadless) return await handOn(admit, () => body(args), observed, refuse);
      return await runHere(admit, body, read, refuse);
    } catch (error) {
      if (error instanceof ToolResultWithheldError) return refuse(error);
      throw error;
    }
  };
}

type CallWith = (body: Method) => Promise<unknown>;

/** LangChain builds the message around our text, so that this package need not import its class. */
async function answerToolCall(tool: LangChainTool, gate: Gate, visit: Visit, callWith: CallWith) {
  const { ended } = visit;
  if (ended && ended.error === undefined) return unpackResult(ended);
  const seen = { refusal: false };
  const refuse: Refuse = ({ message }) => {
    seen.refusal = true;
    return tool.responseFormat === "content_and_artifact" ? [message, undefined] : message;
  };
  // What the model reads of an error is for the node to say.
  const body = ended ? () => raise(new Error(ended.error)) : guardBody(tool, gate, refuse, visit);
  const message = await callWith(body);
  return seen.refusal ? Object.assign(message as object, { status: "error" }) : message;
}

export function guardLangChain(tool: LangChainTool, gate: Gate): object {
  if (gate.options.pauseForApproval === true) {
    throw new TypeError("for LangGraph, pass its interrupt function as pauseForApproval");
  }
  const _call: Method = (...given) => guardBody(tool, gate, raise, {})(...given);
  function call(this: object, ...given: unknown[]): unknown {
    const callId = (given[1] as Config | undefined)?.toolCall?.id;
    const callWith: CallWith = async (value) =>
      await tool.call.apply(Object.create(this, { _call: { value } }), given);
    return inNode(given[1], { toolName: gate.toolName, callId, input: given[0] }, (visit) =>
      callId
        ? answerToolCall(tool, gate, visit, callWith)
        : callWith(guardBody(tool, gate, raise, visit)),
    );
  }
  return cloneWith(tool, { call, _call, ...(tool.func && { func: _call }) });
}
