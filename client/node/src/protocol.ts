// The params and results of the methods on both sockets, with keys in camelCase.
import type { Requirement } from "./errors.js";
import type { RequestIds } from "./request.js";
import type { Json } from "./wire.js";

export interface Hello {
  protocol: number;
  version: string;
  methods: string[];
  role: "agent" | "admin" | "auditor";
}

/** Text only where a number would round it: with a fraction, and over 15 digits. */
export type Amount = number | string;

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
    /** Names this check. With `resend`, the broker gives the answer that it gave that attempt. */
    attempt?: string;
    resend?: boolean;
    /** Opens an approval if one is needed, but spends nothing. Never run a tool on its allow. */
    prepare?: boolean;
    /** Another name of the tool, which patterns that restrict also meet. */
    alias?: string;
    /** The absolute paths from which the tool takes a relative path, and `~`. */
    cwd?: string;
    home?: string;
  };

export interface Decision {
  /** Anything but `allow` is a refusal. */
  decision: "allow" | "deny" | "escalate";
  /** Absent on a dry run, and on a prepared allow. */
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
  requirement?: Requirement;
  /** On a refusal: where the arguments that a rule asked about came from, in words. */
  provenance?: string;
  /** On an allow in shadow mode: what the policy would have answered. */
  would?: { decision: "deny" | "escalate"; code: string; rule?: string; reason: string };
  retryAfterMs?: number;
  limit?: { name: string; kind: "calls" | "amount"; used: number; max: number; windowMs?: number };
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
  /** It may have been sent before, and is then not logged again. */
  resend?: boolean;
}

export interface Observation extends Pick<RequestIds, "requestId" | "sessionId"> {
  /** `user`, `system`, or `tool:` and a tool's name. */
  source: string;
  /** Taken as `JSON.stringify` takes it. Without one, the broker only says if it wants the source. */
  value?: unknown;
  /** The value is only the start of a larger one. */
  partial?: boolean;
  /** The allow of the call that gave the value. */
  eventId?: number;
}

export interface OriginsQuery extends Pick<RequestIds, "requestId" | "sessionId"> {
  value: string | number;
}

export interface OwnEvent extends RequestIds {
  type: `${"request" | "guard" | "repair" | "budget" | "app"}.${string}`;
  details?: Record<string, Json | undefined>;
}
