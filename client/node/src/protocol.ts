// The params and results of the methods on both sockets, with keys in camelCase.
import type { RequestIds } from "./request.js";
import type { Json } from "./wire.js";

export interface Hello {
  protocol: number;
  version: string;
  methods: string[];
  role: "agent" | "admin";
}

export interface Risk {
  /** A number, or plain decimal text. */
  amount?: number | string;
  currency?: string;
  dataClass?: string;
  irreversible?: boolean;
}

/** A worker's own restrictions. They add to the operator's policy and never loosen it. */
export interface WorkerPolicy {
  /** Patterns of tool names. An empty list restricts nothing. */
  allow?: readonly string[];
  deny?: readonly string[];
  /** For each tool. */
  maxCallsPerRequest?: number;
  requireApproval?: boolean | readonly string[];
}

export type Check = ({ tool: string; model?: never } | { model: string; tool?: never }) &
  RequestIds & {
    action?: string;
    resource?: string;
    args?: Json;
    risk?: Risk;
    labels?: readonly string[];
    options?: WorkerPolicy & { approved?: boolean; maxCostPerSession?: number };
    approvalId?: string;
    openApproval?: boolean;
    callId?: string;
    dryRun?: boolean;
  };

export interface Decision {
  /** Anything but `allow` is a refusal. */
  decision: "allow" | "deny" | "escalate";
  /** Absent on a dry run. */
  eventId?: number;
  /** This tool's allowed calls in the request so far, this one included. */
  count?: number;
  code?: string;
  reason?: string;
  /** Written for the model. */
  message?: string;
  rule?: string;
  approvalId?: string;
  grantId?: string;
  tier?: string;
  requirement?: "approval";
  retryAfterMs?: number;
  limit?: { name: string; kind: "calls" | "amount"; used: number; max: number };
  /** The stored answer to a check that was sent again after a lost connection. */
  repeated?: boolean;
  /** On an allow: the sources that the policy wants to hear from, through `observe`. */
  observe?: string[];
  /** On a dry run: the steps taken, and the rules and limits that apply. */
  explain?: Record<"steps" | "rules" | "limits", Record<string, Json>[]>;
}

export type ApprovalStatus =
  "pending" | "approved" | "rejected" | "expired" | "superseded" | "used" | "revoked";

export interface Outcome {
  eventId: number;
  ok: boolean;
  durationMs?: number;
  error?: string;
  /** What was really spent. */
  amount?: number | string;
}

export interface Observation extends Pick<RequestIds, "requestId" | "sessionId"> {
  /** `user`, `system`, or `tool:` and a tool's name. */
  source: string;
  value?: Json;
  /** The value was too large to send whole. */
  partial?: boolean;
  /** The allow of the call that gave the value. */
  eventId?: number;
}

export interface OwnEvent extends RequestIds {
  type: `${"request" | "guard" | "repair" | "budget" | "app"}.${string}`;
  details?: Record<string, Json | undefined>;
}
