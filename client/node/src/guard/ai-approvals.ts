// Pausing an AI SDK run. The SDK asks whether a call needs approval, ends the run with a request in
// its messages, and runs the call when a later run finds a response there. It cannot pause on that
// call a second time, so `answerApprovals` writes the response only once the broker has decided.
import { isOutage, ToolGuardFailedError } from "../errors.js";
import { isHeld } from "./admission.js";
import type { Method } from "./clone.js";
import type { Invocation } from "./describe.js";
import type { ExecutableTool } from "./execute.js";
import type { Gate } from "./gate.js";

interface Message {
  role: string;
  content: unknown;
}

interface Part {
  type: string;
  approvalId?: string;
  approved?: boolean;
  toolCallId?: string;
  toolName?: string;
  input?: unknown;
}

interface Context {
  toolCallId: string;
  messages: readonly Message[];
  experimental_context?: unknown;
  context?: unknown;
}

/** A call in the messages that has asked for approval, and has no result yet. */
interface OpenCall {
  toolName: string;
  callId: string;
  args: unknown;
  /** The SDK's own id for the request, which is not the broker's. */
  approvalId: string | undefined;
  response: Part | undefined;
}

export interface WaitingCall {
  toolName: string;
  callId: string;
  args: unknown;
  /** Absent if the request is your application's to answer, and not the broker's. */
  approvalRequestId: string | undefined;
}

export type ToolApprovalStatus =
  "not-applicable" | "user-approval" | { type: "denied"; reason: string };

type ToolSet = Readonly<Record<string, object>>;
type Guarded = { original: ExecutableTool; gate: Gate };

/** By `execute`, which outlives a spread of the tool. */
const guardedTools = new WeakMap<object, Guarded>();

export function rememberGuarded(execute: Method, original: ExecutableTool, gate: Gate): void {
  guardedTools.set(execute, { original, gate });
}

function findGuarded(tool: object | undefined): Guarded | undefined {
  return guardedTools.get((tool as ExecutableTool | undefined)?.execute as object);
}

function openCalls(messages: readonly Message[]): OpenCall[] {
  const calls = new Map<string | undefined, Part>();
  const open = new Map<string | undefined, OpenCall>();
  const parts = messages.flatMap(
    ({ content }) => (Array.isArray(content) ? content : []) as Part[],
  );
  for (const part of parts) {
    const { type, toolCallId: callId = "", approvalId } = part;
    if (type === "tool-call") calls.set(callId, part);
    if (type === "tool-result") open.delete(callId);
    if (type === "tool-approval-request") {
      const { toolName = "", input: args } = calls.get(callId) ?? {};
      open.set(callId, { toolName, callId, args, approvalId, response: undefined });
    }
    if (type === "tool-approval-response") {
      for (const call of open.values()) if (call.approvalId === approvalId) call.response = part;
    }
  }
  return [...open.values()];
}

function isResumed({ toolCallId, messages }: Context): boolean {
  return openCalls(messages).some((call) => call.callId === toolCallId && call.response);
}

async function asksItself(tool: ExecutableTool, args: unknown, ctx: Context): Promise<boolean> {
  const { needsApproval: own } = tool;
  return Boolean(typeof own === "function" ? await own.call(tool, args, ctx) : own);
}

function invocation(args: unknown, ctx: Context): Invocation {
  return { args, ctx, callId: ctx.toolCallId };
}

/** With the broker away, the real check fails too, and the model is told. */
function refuseLater(error: unknown): false {
  if (isOutage(error)) return false;
  throw error;
}

/** On a resume it says yes, or AI SDK 6 would drop the call. The real check is in `execute`. */
export function approvalHooks(tool: ExecutableTool, gate: Gate) {
  if (!gate.options.pauseForApproval) return {};
  const needsApproval = async (args: unknown, ctx: Partial<Context>) => {
    if (!ctx.messages) {
      throw new TypeError("pauseForApproval needs the tool that OpenAI Agents' tool() returns");
    }
    if (isResumed(ctx as Context)) return true;
    const mustPause = await gate.mustPause(invocation(args, ctx as Context)).catch(refuseLater);
    return mustPause || asksItself(tool, args, ctx as Context);
  };
  return { needsApproval };
}

type ApprovalFunction = (
  input: unknown,
  options: { toolCallId: string; messages: readonly Message[]; toolContext?: unknown },
) => Promise<ToolApprovalStatus>;

/** The `toolApproval` setting of AI SDK 7, with an entry for each guarded tool. */
export function toolApproval<Tools extends ToolSet>(
  tools: Tools,
): { [Name in keyof Tools]?: ApprovalFunction } {
  const entries = Object.entries(tools).flatMap(([name, tool]) => {
    const guarded = findGuarded(tool);
    if (!guarded) return [];
    const decide: ApprovalFunction = async (args, { toolCallId, messages, toolContext }) => {
      const ctx = { toolCallId, messages, context: toolContext };
      if (isResumed(ctx)) return "user-approval";
      const refusal = await guarded.gate.prepare(invocation(args, ctx));
      if (refusal && !isHeld(refusal)) return { type: "denied", reason: refusal.message };
      const mustAsk = refusal ?? (await asksItself(guarded.original, args, ctx));
      return mustAsk ? "user-approval" : "not-applicable";
    };
    return [[name, decide] as const];
  });
  if (entries.length === 0) throw new TypeError("toolApproval takes what guardTools returns");
  return Object.fromEntries(entries) as { [Name in keyof Tools]?: ApprovalFunction };
}

export interface PausedRun<M extends Message> {
  tools: ToolSet;
  messages: readonly M[];
  /** As you give them to `generateText`, if the guard's options read them. */
  experimental_context?: unknown;
  toolsContext?: Readonly<Record<string, unknown>>;
}

type Answer = { approved: boolean; reason?: string } | { approvalRequestId: string | undefined };

async function answer(run: PausedRun<Message>, call: OpenCall): Promise<Answer> {
  const { tools, messages, experimental_context, toolsContext } = run;
  const { toolName, callId: toolCallId, args, response } = call;
  const applicationsOwn = response ? { approved: true } : { approvalRequestId: undefined };
  const guarded = findGuarded(tools[toolName]);
  if (!guarded || response?.approved === false) return applicationsOwn;
  const ctx = { toolCallId, messages, experimental_context, context: toolsContext?.[toolName] };
  const refusal = await guarded.gate.prepare(invocation(args, ctx));
  // The call may well have been approved, so it is for the caller to try again later.
  if (refusal instanceof ToolGuardFailedError) throw refusal;
  if (isHeld(refusal)) return { approvalRequestId: refusal.approvalRequestId };
  if (refusal) return { approved: false, reason: refusal.message };
  return (await asksItself(guarded.original, args, ctx)) ? applicationsOwn : { approved: true };
}

/**
 * Asks the broker about the calls that a run has paused on. If none is `waiting` any more, the run
 * can go on from the returned `messages`. An approval that has expired is opened again.
 */
export async function answerApprovals<M extends Message>(
  run: PausedRun<M>,
): Promise<{ messages: M[]; waiting: WaitingCall[] }> {
  const waiting: WaitingCall[] = [];
  const responses: Part[] = [];
  for (const call of openCalls(run.messages)) {
    const { approvalId, response, ...named } = call;
    const answered = await answer(run, call);
    if ("approvalRequestId" in answered) waiting.push({ ...named, ...answered });
    else if (!response) responses.push({ type: "tool-approval-response", approvalId, ...answered });
  }
  const messages = [...run.messages];
  if (waiting.length > 0 || responses.length === 0) return { messages, waiting };
  // The SDK reads responses from the last message only, so earlier ones there must stay there.
  const last = messages.at(-1)?.role === "tool" ? messages.pop() : undefined;
  const content = [...((last?.content ?? []) as Part[]), ...responses];
  return { messages: [...messages, { ...last, role: "tool", content } as M], waiting };
}
