// Built tools and handoffs of @openai/agents. A tool's refusal is returned as its output: every way
// of throwing either hides the reason from the model or ends the run.
import { packArguments } from "../arguments.js";
import { ToolResultWithheldError } from "../errors.js";
import { cloneWith, onOriginal, type Method } from "./clone.js";
import type { Gate } from "./gate.js";
import { askDespiteApproval, isApprovedByApplication } from "./openai-approvals.js";
import { hasHiddenSchema, isMcpError, parseWithSchema, watchForError } from "./openai-internals.js";
import { qualifiedName, shareAgent, shareMcpServer, type ParsedInput } from "./openai-internals.js";
import { Pass } from "./pass.js";
import { readResult, type ReadResult } from "./results.js";

export interface OpenAITool {
  name?: string;
  invoke: Method;
  needsApproval?: Method;
  /** Of `agent.asTool()`. It returns the tool, for chaining. */
  on?: Method;
}

export interface OpenAIHandoff {
  toolName: string;
  onInvokeHandoff: Method;
}

export interface OpenAIDetails {
  toolCall?: { callId?: string };
  signal?: AbortSignal;
  /** The paused run inside an agent's tool, when that is resumed. */
  resumeState?: string;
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

/** What the tool will be given, with its defaults, unless a transform made that uncheckable. */
function argumentsToCheck(written: unknown, parsed: ParsedInput | undefined): unknown {
  if (!parsed) return written;
  try {
    packArguments(parsed.value);
    return parsed.value;
  } catch {
    return written;
  }
}

function reader(isError: (output: unknown) => boolean): ReadResult {
  return (output) => {
    if (isMcpError(output)) return readResult({ content: [output].flat(), isError: true });
    if (!isError(output)) return readResult(output);
    return { value: output, error: typeof output === "string" ? output : JSON.stringify(output) };
  };
}

function guardInvoke(tool: OpenAITool, gate: Gate): Method {
  return async function (this: object | undefined, ctx, input, given) {
    const written = parseInput(input);
    if (written === NOT_JSON) return "The tool did not run: its arguments are not valid JSON.";
    const parsed = await parseWithSchema(tool, input as string);
    const { details, isError } = watchForError<OpenAIDetails>(given ?? {});
    parsed?.useFor(details);
    // The tool's body cannot be reached with these, and the SDK has its own way to say so.
    if (parsed && !parsed.isValid) return tool.invoke(ctx, input, details);
    const args = argumentsToCheck(written, parsed);
    const { toolCall, signal, resumeState } = details;
    const call = {
      args,
      ctx,
      callId: toolCall?.callId,
      signal,
      alias: qualifiedName(this ?? tool),
    };
    const body = () => tool.invoke(ctx, input, details);
    try {
      // It is the same call going on, and it could only have started with an allow.
      if (tool.on && resumeState) return await gate.observed(call, await body());
      const pass = await gate.admit(call);
      return pass instanceof Pass ? await pass.run(body, reader(isError)) : pass.message;
    } catch (error) {
      if (error instanceof ToolResultWithheldError) return error.message;
      throw error;
    }
  };
}

/** `tool()` makes such a function of `needsApproval: true` or `false`. */
function ignoresArguments(predicate: Method | undefined): boolean {
  return !predicate || /^(async\s*)?\(\s*\)\s*=>/.test(String(predicate));
}

/** The SDK gives a guarded copy's `needsApproval` the arguments as the model wrote them. */
function guardNeedsApproval(tool: OpenAITool, gate: Gate): Method {
  return async function (this: object | undefined, ctx, written, callId) {
    const isApproved = isApprovedByApplication(ctx, callId);
    const parsed = await parseWithSchema(tool, JSON.stringify(written));
    const args = argumentsToCheck(written, parsed?.isValid ? parsed : undefined);
    if (gate.options.pauseForApproval && parsed?.isValid !== false) {
      // This may be the resume of an approved call, so an outage ends the run and refuses nothing.
      if (await gate.mustPause({ args, ctx, callId, alias: qualifiedName(this ?? tool) }))
        return true;
    }
    if (isApproved) return false;
    // Without the schema's defaults, the tool's own "no" could be wrong.
    if (!parsed && hasHiddenSchema(tool) && !ignoresArguments(tool.needsApproval)) return true;
    return tool.needsApproval?.(ctx, parsed?.isValid ? parsed.value : written, callId) ?? false;
  };
}

export function guardOpenAI(tool: OpenAITool, gate: Gate): object {
  const asks = Boolean(gate.options.pauseForApproval) || !ignoresArguments(tool.needsApproval);
  const invoke = guardInvoke(tool, gate);
  if (gate.options.pauseForApproval) askDespiteApproval(invoke);
  const copy = cloneWith(tool, {
    invoke,
    ...(asks && { needsApproval: guardNeedsApproval(tool, gate) }),
    ...(tool.on && { on: onOriginal(tool, tool.on) }),
  });
  if (tool.on) shareAgent(tool, copy);
  else shareMcpServer(tool, copy);
  return copy;
}

/** A handoff can only give an agent or throw, so a refusal ends the run. */
export function guardHandoff(handoff: OpenAIHandoff, gate: Gate): object {
  const onInvokeHandoff: Method = async (ctx, input) => {
    const written = parseInput(input);
    const pass = await gate.admit({ args: written === NOT_JSON ? input : written, ctx });
    if (!(pass instanceof Pass)) throw pass;
    const agent = await pass.attempt(() => handoff.onInvokeHandoff(ctx, input));
    pass.completed();
    return agent;
  };
  return cloneWith(handoff, { onInvokeHandoff });
}
