// @openai/agents skips `needsApproval` for a call that `state.approve` has named, and cannot pause
// after that. So for a tool that can pause, the runner is not shown that approval: it asks the
// guard, which pauses again while the broker holds the call.
import { isPlainObject } from "../wire.js";
import { withHiddenModule } from "./openai-internals.js";

interface Agent {
  tools: { invoke?: object }[];
}

interface Lookup {
  toolName: string;
  callId: string;
  agent?: Agent;
  functionTool?: boolean;
}

interface Context {
  isToolApproved: (lookup: Lookup) => boolean | undefined;
  _validateToolInvocation: (agent: Agent, toolName: string, call: Call) => unknown;
  _resolveToolInvocationApproval: (agent: Agent, toolName: string, call: Call) => unknown;
}

interface Call {
  callId?: string;
  arguments?: string;
}

/** By the guarded `invoke`, which outlives a copy of the tool. */
const pausing = new WeakSet<object>();
const stateKeys = new Set<(tool: object) => string | undefined>();
const watched = new WeakSet<Context>();
/** For each run: by call id, the key of a pausing tool, and whether the application approved. */
const runs = new WeakMap<object, Map<unknown, { toolName: string; isApproved?: boolean }>>();

function pauses({ tools }: Agent, toolName: string): boolean {
  const isNamed = (tool: object) => [...stateKeys].some((keyOf) => keyOf(tool) === toolName);
  return tools.some((tool) => tool.invoke && pausing.has(tool.invoke) && isNamed(tool));
}

/** About other arguments the SDK never asks the guard, so there only `approve` ends the pause. */
function hasObject(call: Call): boolean {
  try {
    return isPlainObject(JSON.parse(call.arguments ?? ""));
  } catch {
    return false;
  }
}

function noteCall(context: Context, agent: Agent, toolName: string, call: Call): void {
  if (!pauses(agent, toolName)) return;
  if (!runs.has(context)) runs.set(context, new Map());
  if (hasObject(call)) runs.get(context)?.set(call.callId, { toolName });
  else runs.get(context)?.delete(call.callId);
}

function watch(prototype: Context): void {
  if (watched.has(prototype)) return;
  watched.add(prototype);
  const { isToolApproved, _validateToolInvocation: validate } = prototype;
  const { _resolveToolInvocationApproval: resolve } = prototype;
  prototype._validateToolInvocation = function (agent, toolName, call) {
    noteCall(this, agent, toolName, call);
    return validate.call(this, agent, toolName, call);
  };
  prototype._resolveToolInvocationApproval = function (agent, toolName, call) {
    const answer = resolve.call(this, agent, toolName, call);
    const isHidden = answer === true && runs.get(this)?.get(call.callId)?.toolName === toolName;
    return isHidden ? undefined : answer;
  };
  prototype.isToolApproved = function (lookup) {
    const answer = isToolApproved.call(this, lookup);
    const call = runs.get(this)?.get(lookup.callId);
    const isRunner = lookup.agent && lookup.functionTool === false;
    if (!isRunner || call?.toolName !== lookup.toolName) return answer;
    call.isApproved = answer;
    return answer === true ? undefined : answer;
  };
}

export function askDespiteApproval(invoke: object): void {
  pausing.add(invoke);
  if (stateKeys.size > 0) return;
  withHiddenModule("toolIdentity", (module: { getFunctionToolStateKey?: () => string }) => {
    if (module.getFunctionToolStateKey) stateKeys.add(module.getFunctionToolStateKey);
  });
  withHiddenModule("runContext", (module: { RunContext: { prototype: Context } }) =>
    watch(module.RunContext.prototype),
  );
}

/** Whether the runner has just been kept from seeing that the application approved this call. */
export function isApprovedByApplication(ctx: unknown, callId: unknown): boolean {
  return runs.get(ctx as object)?.get(callId)?.isApproved === true;
}
