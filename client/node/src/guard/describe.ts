// Turns a framework's call and the guard's options into the params of a check.
import { packArguments } from "../arguments.js";
import { messageOf, UnusableArguments } from "../errors.js";
import type { Check } from "../protocol.js";
import { labelArguments, separateLabels, type Labelled } from "../provenance/labels.js";
import { completeIds, type Request } from "../request.js";
import { fitText } from "../wire.js";
import type { GuardOptions, PerCall } from "./options.js";

type Options = GuardOptions<unknown, unknown>;

/** Finds the broker's allow of a call again. */
export interface Receipt {
  attempt: string;
  requestId: string | undefined;
  approvalId: string | undefined;
}

/** A call as a framework makes it. */
export interface Invocation {
  args: unknown;
  ctx: unknown;
  callId?: unknown;
  signal?: AbortSignal;
  /** Another name of the tool, which restricting patterns meet too. */
  alias?: string;
  /** Names the run in every process, for a call that has no other request id. */
  runId?: string;
  /** Set if the call was allowed earlier, paused in its own code, and is now going on. */
  receipt?: Receipt;
}

interface AppContext {
  approved?: unknown;
  aiShield?: { approved?: unknown };
}

function assertsApproval(ctx: unknown): boolean {
  const holder = ctx as { experimental_context?: AppContext; context?: AppContext } | undefined;
  const app = holder?.experimental_context ?? holder?.context;
  return app?.approved === true || app?.aiShield?.approved === true;
}

/** To fall back on the default would take the call past the rules on its real resource. */
function resourceOf(option: Options["resource"], args: unknown): string | undefined {
  if (typeof option !== "function") return option;
  const resource: unknown = option(args);
  if (typeof resource === "string") return resource;
  throw new TypeError(`the resource function returned ${typeof resource}, not a string`);
}

function perCall<Value extends string | readonly string[]>(
  option: PerCall<Value, unknown, unknown> | undefined,
  { ctx, args }: Invocation,
) {
  return typeof option === "function" ? option(ctx, args) : option;
}

function readArguments(given: unknown) {
  try {
    const { plain, labelled } = separateLabels(given);
    return { plain, labelled, packed: packArguments(plain) };
  } catch (cause) {
    throw new UnusableArguments(messageOf(cause), { cause });
  }
}

export function identify(options: Options, call: Invocation, fallback: () => string): Request {
  const stated = {
    requestId: perCall(options.requestId, call),
    sessionId: perCall(options.sessionId, call),
    userId: perCall(options.userId, call),
    agentId: perCall(options.agentId, call),
  };
  const ids = completeIds(stated, fallback);
  ids.sessionId ??= options.tracker?.sessionId;
  return ids;
}

export function describeCall(
  tool: string,
  { requestId, sessionId, userId, agentId }: Request,
  options: Options,
  given: Invocation,
): { check: Check; labelled: Labelled[] } {
  const { allow, deny, maxCallsPerRequest, requireApproval, provenance } = options;
  const { plain: args, packed, labelled } = readArguments(given.args);
  const { ctx, callId, alias } = given;
  const call = { args, ctx };
  const approved = assertsApproval(ctx) || undefined;
  const stated = typeof provenance === "function" ? provenance(args, ctx) : provenance;
  const check = {
    tool,
    alias,
    requestId,
    sessionId,
    userId,
    agentId,
    args: packed,
    action: options.action,
    resource: resourceOf(options.resource, args),
    risk: options.risk?.(args),
    labels: perCall(options.labels, call),
    cwd: perCall(options.cwd, call),
    home: options.home,
    options: { allow, deny, maxCallsPerRequest, requireApproval, approved },
    approvalId: perCall(options.approvalId, call) || undefined,
    openApproval: options.openApproval,
    // The model makes this id, so an odd one is no reason to fail.
    callId: callId && typeof callId === "string" ? fitText(callId, 256) : undefined,
  };
  return { check, labelled: [...labelled, ...labelArguments(args, stated)] };
}
