// The params and results of the admin methods. Rows are those of the SQL views, in camelCase.
import type { ApprovalStatus } from "./protocol.js";

type Nullable<Keys extends string, Value> = Record<Keys, Value | null>;
type Subject = Nullable<"requestId" | "sessionId" | "userId" | "agentId", string>;

export interface Approval extends Subject {
  id: string;
  status: ApprovalStatus;
  verdict: "approved" | "rejected" | null;
  tool: string;
  action: string;
  resource: string;
  /** JSON text. */
  args: string | null;
  /** Whether `args` hides a value. */
  masked: boolean;
  amount: number | null;
  currency: string | null;
  dataClass: string | null;
  irreversible: boolean | null;
  tiers: string[];
  reason: string | null;
  openedAt: string;
  expiresAt: string;
  decidedAt: string | null;
  decidedBy: string | null;
  decidedUid: number | null;
  note: string | null;
}

export type GrantStatus = "active" | "used" | "expired" | "revoked";

export interface Grant
  extends
    Nullable<"requestId" | "sessionId" | "currency" | "grantedBy" | "note", string>,
    Nullable<"uses" | "usesLeft" | "maxAmount" | "amountLeft" | "grantedUid", number>,
    Nullable<"tools" | "agents", string[]> {
  id: string;
  status: GrantStatus;
  tiers: string[];
  grantedAt: string;
  expiresAt: string;
}

export interface AuditEvent
  extends
    Subject,
    Nullable<"tool" | "action" | "resource" | "callId" | "decision" | "code" | "reason", string>,
    Nullable<"rule" | "approvalId" | "grantId" | "actor" | "currency" | "host" | "policy", string>,
    Nullable<"parentId" | "amount" | "pid" | "uid", number> {
  id: number;
  time: string;
  type: string;
  /** JSON text. */
  args: string | null;
  /** JSON text. */
  details: string | null;
  hash: string;
}

/** Who decided, as the calling program vouches, and why. */
export interface Signature {
  by?: string;
  note?: string;
}

export interface ApprovalQuery {
  id?: string;
  status?: ApprovalStatus;
  requestId?: string;
  sessionId?: string;
  after?: string;
  limit?: number;
}

export interface GrantQuery {
  status?: GrantStatus;
  after?: string;
  limit?: number;
}

export type NewGrant = ({ requestId: string } | { sessionId: string }) &
  Signature & {
    tiers: readonly string[];
    tools?: readonly string[];
    agents?: readonly string[];
    uses?: number;
    maxAmount?: number | string;
    currency?: string;
    ttlMs?: number;
  };

export interface EventFilter {
  /** Patterns, such as `approval.*`. */
  types?: readonly string[];
  requestId?: string;
  sessionId?: string;
  userId?: string;
  agentId?: string;
  tool?: string;
  decision?: "allow" | "deny" | "escalate";
  since?: string;
  after?: number;
}

export interface EventQuery extends EventFilter {
  before?: number;
  limit?: number;
  newestFirst?: boolean;
}

export type PauseScope =
  | { agentId: string }
  | { sessionId: string }
  | { requestId: string }
  | { tool: string }
  | { all: true };

export interface Status {
  version: string;
  protocol: number;
  host: string;
  startedAt: string;
  policy: string | null;
  policyFile: string | null;
  sync: string;
  retainMs: number | null;
  connections: number;
  decisions: Record<"allow" | "deny" | "escalate", number>;
  pending: number;
  pauses: ({ scope: string; since: string } & Nullable<"value" | "by" | "note", string>)[];
  auditHead: { id: number; hash: string };
  store: { kind: string; bytes: number; walBytes: number };
  workersHaveAdmin: boolean;
  latency: { count: number; sumUs: number; buckets: { leUs: number; count: number }[] };
  hosts: { host: string; policy: string | null; loadedAt: string }[];
  warnings: string[];
}

export interface TallyQuery {
  since: string;
  bucketMs: number;
  before?: number;
}

export interface Tally {
  buckets: { time: string; allow: number; deny: number; escalate: number }[];
  refused: { tool: string; calls: number }[];
  next?: number;
}

export interface Limit {
  name: string;
  kind: "calls" | "amount";
  max: number;
  currency?: string;
  windowMs?: number;
  per: string[];
  then: "deny" | "approval";
  shadow: boolean;
  /** The fullest few. Each key is JSON text. */
  counters: { key: string; used: number }[];
}
