// Pausing a LangGraph graph. A resumed graph starts the whole node again, with every call in it.
// So no call of a node runs while another one is held, or it would run once for each resume.
import { isOutage, type ToolGuardError } from "../errors.js";
import { isHeld } from "./admission.js";
import type { Invocation } from "./describe.js";
import type { Gate } from "./gate.js";
import type { GraphPause } from "./options.js";
import type { Pass } from "./pass.js";

/** Far more than a graph is ever resumed, and soon reached by a function that never throws. */
const MAX_RESUMES = 10_000;

/** For each run of a node: whether each of its calls must pause. */
const pausesInNode = new WeakMap<object, Promise<GraphPause | undefined>[]>();

function pauseFor({ args, callId }: Invocation, refusal?: ToolGuardError): GraphPause | undefined {
  if (isHeld(refusal)) {
    const { toolName, approvalRequestId, tier, requirement } = refusal;
    return { type: "approval", approvalRequestId, toolName, args, callId, tier, requirement };
  }
  // The call may have been approved, and a refusal would lose it.
  if (!refusal || !isOutage(refusal.cause)) return undefined;
  return { type: "retry", toolName: refusal.toolName, callId, reason: refusal.reason };
}

function pausesBeside({ ctx }: Invocation): Promise<GraphPause | undefined>[] {
  const config = ctx as { configurable?: { __pregel_scratchpad?: object } } | undefined;
  const node = config?.configurable?.__pregel_scratchpad ?? {};
  const pauses = pausesInNode.get(node) ?? [];
  pausesInNode.set(node, pauses);
  return pauses;
}

export async function admitOrPause(gate: Gate, call: Invocation): Promise<Pass | ToolGuardError> {
  const interrupt = gate.options.pauseForApproval;
  if (typeof interrupt !== "function") return gate.admit(call);
  const preparing = gate.prepare(call);
  const pauses = pausesBeside(call);
  pauses.push(preparing.then((refusal) => pauseFor(call, refusal)).catch(() => undefined));
  const refusal = await preparing;
  const pause = (await Promise.all(pauses)).find(Boolean);
  if (!pause) return refusal ?? gate.admit(call);
  // It returns once for each value that the graph was resumed with, and none of those approves.
  for (let resumes = 0; resumes < MAX_RESUMES; resumes++) interrupt(pause);
  throw new TypeError("pauseForApproval must be LangGraph's interrupt");
}
