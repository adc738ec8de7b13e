// Pausing a LangGraph graph while a call is held.
import { isOutage, type ToolGuardError } from "../errors.js";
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
  if (!isOutage(refusal.cause)) return undefined;
  return { type: "retry", toolName: refusal.toolName, callId, reason: refusal.reason };
}

export function isGuardsPause(value: unknown): boolean {
  const { type, toolName, approvalRequestId } = Object(value) as Record<string, unknown>;
  return Boolean(toolName && (type === "retry" || (type === "approval" && approvalRequestId)));
}

/** No resume value approves, and each is for some tool's own interrupt, so this one sees none. */
function stop(interrupt: (pause: GraphPause) => unknown, pause: GraphPause, ctx: unknown): never {
  const config = ctx as
    { configurable?: { __pregel_scratchpad?: Partial<Scratchpad> } } | undefined;
  const pad = config?.configurable?.__pregel_scratchpad ?? {};
  const { resume, nullResume, interruptCounter } = pad;
  Object.assign(pad, { nullResume: undefined, interruptCounter: resume?.length });
  try {
    interrupt(pause);
  } finally {
    Object.assign(pad, { nullResume, interruptCounter });
  }
  throw new TypeError("pauseForApproval must be LangGraph's interrupt");
}

export async function admitOrPause(gate: Gate, call: Invocation): Promise<Pass | ToolGuardError> {
  const interrupt = gate.options.pauseForApproval;
  if (typeof interrupt !== "function") return gate.admit(call);
  const refusal = call.receipt ? undefined : await gate.prepare(call);
  const answer = refusal ?? (await gate.admit(call));
  const pause = answer instanceof Pass ? undefined : pauseFor(call, answer);
  return pause ? stop(interrupt, pause, call.ctx) : answer;
}
