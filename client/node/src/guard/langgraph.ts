// Pausing a LangGraph graph while a call is held.
import { isOutage, ToolGuardFailedError, type ToolGuardError } from "../errors.js";
import { isHeld } from "./admission.js";
import type { Invocation } from "./describe.js";
import type { Gate } from "./gate.js";
import type { GraphPause } from "./options.js";
import { Pass } from "./pass.js";

/** Where LangGraph keeps a node's resume values, and how many of them `interrupt` has handed out. */
export interface Scratchpad {
  resume: unknown[];
  nullResume?: unknown;
  interruptCounter: number;
  subgraphCounter: number;
}

function pauseFor({ args, callId }: Invocation, refusal: ToolGuardError): GraphPause | undefined {
  if (isHeld(refusal)) {
    const { toolName, approvalRequestId, tier, requirement } = refusal;
    return { type: "approval", approvalRequestId, toolName, args, callId, tier, requirement };
  }
  // The call may have been approved, and a refusal would lose it.
  return isOutage(refusal.cause) ? retryFor(refusal, callId) : undefined;
}

function retryFor({ toolName, reason }: ToolGuardError, callId: unknown): GraphPause {
  return { type: "retry", toolName, callId, reason };
}

export function isGuardsPause(value: unknown): boolean {
  const { type, toolName, approvalRequestId } = Object(value) as Record<string, unknown>;
  return Boolean(toolName && (type === "retry" || (type === "approval" && approvalRequestId)));
}

function plain(value: unknown): PropertyDescriptor {
  return { value, writable: true, configurable: true };
}

/** No resume value approves, and each is for some tool's own interrupt, so this one sees none. */
function stop(interrupt: (pause: GraphPause) => unknown, pause: GraphPause, ctx: unknown): never {
  const config = ctx as
    { configurable?: { __pregel_scratchpad?: Partial<Scratchpad> } } | undefined;
  const pad = config?.configurable?.__pregel_scratchpad ?? {};
  const { nullResume = plain(undefined), interruptCounter = plain(undefined) } =
    Object.getOwnPropertyDescriptors(pad);
  Object.defineProperties(pad, { nullResume: plain(undefined), interruptCounter: plain(Infinity) });
  try {
    interrupt(pause);
  } finally {
    Object.defineProperties(pad, { nullResume, interruptCounter });
  }
  throw new TypeError("pauseForApproval must be LangGraph's interrupt");
}

/** For a call that cannot be asked about now. */
export function putOff(gate: Gate, call: Invocation, cause: unknown): ToolGuardError {
  const interrupt = gate.options.pauseForApproval;
  const failure = new ToolGuardFailedError({ toolName: gate.toolName, cause });
  if (typeof interrupt !== "function") return failure;
  return stop(interrupt, retryFor(failure, call.callId), call.ctx);
}

export async function admitOrPause(gate: Gate, call: Invocation): Promise<Pass | ToolGuardError> {
  const interrupt = gate.options.pauseForApproval;
  if (typeof interrupt !== "function") return gate.admit(call);
  const refusal = call.receipt ? undefined : await gate.prepare(call);
  const answer = refusal ?? (await gate.admit(call));
  const pause = answer instanceof Pass ? undefined : pauseFor(call, answer);
  return pause ? stop(interrupt, pause, call.ctx) : answer;
}
