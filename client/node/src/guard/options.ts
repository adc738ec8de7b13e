import { rejectUnknownKeys, type Escalation } from "../errors.js";
import type { Decision, Risk, WorkerPolicy } from "../protocol.js";
import type { ProvenanceMap } from "../provenance/labels.js";
import { ProvenanceTracker } from "../provenance/tracker.js";
import { isPlainObject } from "../wire.js";

/** What a callback is given when a tool's type does not tell its arguments or context. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any -- callers may annotate it freely
export type Untyped = any;

/** A value, or a function that finds it for each call. */
export type PerCall<Value, Args, Ctx> = Value | ((ctx: Ctx, args: Args) => Value | undefined);

export interface GuardDecisionInfo<Args = Untyped, Ctx = Untyped> {
  toolName: string;
  agentId: string | undefined;
  args: Args;
  ctx: Ctx;
  decision: Decision;
}

export type GuardEscalationInfo<Args = Untyped, Ctx = Untyped> = GuardDecisionInfo<Args, Ctx> &
  Escalation;

/** The value of LangGraph's interrupt: a call waits for approval, or cannot be checked now. */
export type GraphPause = { toolName: string; callId: unknown } & (
  ({ type: "approval"; args: unknown } & Escalation) | { type: "retry"; reason: string }
);

export interface AuditLog {
  type: "tool.executed" | "tool.blocked";
  timestamp: string;
  requestId: string | undefined;
  sessionId: string | undefined;
  userId: string | undefined;
  details: { toolName: string; reason?: string };
}

export interface GuardOptions<Args = Untyped, Ctx = Untyped> extends WorkerPolicy {
  requestId?: PerCall<string, Args, Ctx>;
  sessionId?: PerCall<string, Args, Ctx>;
  userId?: PerCall<string, Args, Ctx>;
  agentId?: PerCall<string, Args, Ctx>;
  /** The tool's name, for `guardTool`. */
  name?: string;
  /** Default `tool:<name>`. */
  resource?: string | ((args: Args) => string);
  /** Default `execute`. */
  action?: string;
  risk?: (args: Args) => Risk | undefined;
  labels?: PerCall<readonly string[], Args, Ctx>;
  /** The absolute paths from which the tool takes a relative path, and `~`. */
  cwd?: PerCall<string, Args, Ctx>;
  home?: string;
  /** Where the arguments came from, as labels by argument name. */
  provenance?: ProvenanceMap | ((args: Args, ctx: Ctx) => ProvenanceMap | undefined);
  /** Guards that share one know each other's results, and what it was told. */
  tracker?: ProvenanceTracker;
  /** An approval to spend. A retry within the same request needs none. */
  approvalId?: PerCall<string, Args, Ctx>;
  /** False escalates without opening an approval. */
  openApproval?: boolean;
  /** How many milliseconds an escalated call waits for a decision. Default 0. */
  waitForApproval?: number;
  /** Pauses the framework's run while a call waits. For LangGraph, give its `interrupt`. */
  pauseForApproval?: boolean | ((pause: GraphPause) => unknown);
  /** What the call really cost, for limits with `settle: true`. */
  spent?: (result: Untyped) => number | string | undefined;
  /** Marks tools, all or by name, whose `execute` returns an async iterable but is no generator. */
  streaming?: boolean | readonly string[];
  /** Hears every answer of the broker. Its errors are ignored. */
  onDecision?: (info: GuardDecisionInfo<Args, Ctx>) => unknown;
  /** Called before an escalated call waits or is refused. Its errors propagate. */
  onEscalate?: (info: GuardEscalationInfo<Args, Ctx>) => unknown;
  /** Hears of each call that does not run. Its errors are ignored. */
  onBlocked?: (toolName: string, reason: string) => unknown;
  /** Hears how each call was decided. Its errors are ignored. */
  auditSink?: (log: AuditLog) => unknown;
}

/** The options that may be a function of the framework's context. */
export const CONTEXT_OPTIONS = [
  ...(["requestId", "sessionId", "userId", "agentId"] as const),
  ...(["labels", "cwd", "approvalId"] as const),
];
const VALUES = [
  ...["allow", "deny", "maxCallsPerRequest", "requireApproval", ...CONTEXT_OPTIONS],
  ...["name", "resource", "action", "home", "provenance", "tracker"],
  ...["openApproval", "waitForApproval", "pauseForApproval", "streaming"],
];
const CALLBACKS = ["risk", "spent", "onDecision", "onEscalate", "onBlocked", "auditSink"];

/** Checks what only the client uses. The broker judges the values that it is sent. */
export function checkOptions(options: unknown): GuardOptions<unknown, unknown> {
  if (!isPlainObject(options)) throw new TypeError("the guard's options must be a plain object");
  rejectUnknownKeys("the guard", options, [...VALUES, ...CALLBACKS]);
  for (const key of CALLBACKS) {
    if (options[key] != null && typeof options[key] !== "function") {
      throw new TypeError(`${key} must be a function`);
    }
  }
  const wait = options.waitForApproval ?? 0;
  if (typeof wait !== "number" || !(wait >= 0)) {
    throw new TypeError("waitForApproval must be a number of milliseconds");
  }
  if (!["undefined", "boolean", "function"].includes(typeof options.pauseForApproval)) {
    throw new TypeError("pauseForApproval must be true, or LangGraph's interrupt");
  }
  if (options.tracker != null && !(options.tracker instanceof ProvenanceTracker)) {
    throw new TypeError("tracker must be a ProvenanceTracker of this package");
  }
  return { ...options };
}
