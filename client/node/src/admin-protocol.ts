// The params and results of the admin methods. Rows are those of the SQL views, in camelCase.
import type { Requirement } from "./errors.js";
import type { Amount, ApprovalStatus, Decision } from "./protocol.js";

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
  amount: Amount | null;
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
  requirement: Requirement;
  approvedBy: string[];
  revokedBy: string | null;
  grantId: string | null;
  callId: string | null;
  usedAt: string | null;
  /** Oldest first. */
  votes: Vote[];
  /** While it is pending: what each tier still needs, and the same in words. */
  needs?: Need[];
  waitingFor?: string;
}

export interface Vote {
  person: string;
  verdict: "approved" | "rejected";
  votedAt: string;
  uid: number | null;
  note: string | null;
}

export interface Need {
  tier: string;
  requirement: Requirement;
  approvers?: string[];
  quorum: number;
  missing: number;
}

/** `status` is `pending` while more votes are needed. */
export type VoteResult = Pick<Approval, "status" | "needs" | "waitingFor">;

/** What a waiting call would meet, were it approved now. */
export interface Forecast extends Pick<Decision, "decision" | "code" | "reason" | "rule"> {
  /** The policy judges a part of the call that was masked, erased or pruned. */
  uncertain: boolean;
}

export interface Outlook extends Forecast {
  limits: ({ name: string } & Record<"max" | "used" | "left" | "leftAfter", Amount>)[];
  /** Set if the same call has already run. */
  lastRun?: { time: string; requestId: string };
}

export interface ApprovalPage {
  approvals: Approval[];
  next?: string;
  outlook?: Outlook;
}

export type GrantStatus = "active" | "used" | "expired" | "revoked";

export interface Grant
  extends
    Nullable<"requestId" | "sessionId" | "currency" | "grantedBy" | "revokedBy" | "note", string>,
    Nullable<"uses" | "usesLeft" | "usesFree" | "grantedUid", number>,
    Nullable<"maxAmount" | "amountLeft" | "amountFree", Amount>,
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
    Nullable<"parentId" | "pid" | "uid" | "count", number> {
  id: number;
  amount: Amount | null;
  attempt: string | null;
  /** The id of the event that erased or masked this row's arguments and details. */
  erasure: number | null;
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
  /** With `id`: adds what the call would meet, if it is pending. */
  outlook?: boolean;
  status?: ApprovalStatus;
  requestId?: string;
  sessionId?: string;
  after?: string;
  limit?: number;
}

export interface GrantQuery {
  id?: string;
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
    /** From a dry run. The grant then fails if it would release any other calls. */
    releases?: readonly string[];
  };

export interface GrantEffect {
  /** The pending approvals that it takes the place of. */
  releases: string[];
  leftWaiting: number;
  partial: boolean;
  warnings: string[];
}

export interface GrantForecast extends GrantEffect {
  forecast: (Forecast & { id: string })[];
}

/** After a lost connection, only the id is given again. */
export type GrantResult = { id: string; repeated?: boolean } & Partial<GrantEffect>;

export type AgentStatus = "active" | "revoked" | "expired";

export interface Permission {
  resource: string;
  actions?: readonly string[];
}

export interface Agent extends Nullable<
  "name" | "expiresAt" | "addedBy" | "note" | "revokedAt" | "revokedBy",
  string
> {
  id: string;
  status: AgentStatus;
  owner: string;
  addedAt: string;
  addedUid: number | null;
  permissions: Required<Permission>[];
}

export interface NewAgent extends Signature {
  owner: string;
  permissions: readonly Permission[];
  /** By default the broker makes one. */
  id?: string;
  name?: string;
  ttlMs?: number;
}

export interface AgentQuery {
  owner?: string;
  status?: AgentStatus;
  after?: string;
  limit?: number;
}

export interface Reloaded {
  /** The file's digest. */
  policy: string | null;
  changes: { change: "added" | "removed" | "changed"; key: string; name?: string; line: number }[];
  /** The limits that start from zero, and those that start from the stored calls. */
  resetLimits: string[];
  recountedLimits: string[];
  warnings: string[];
}

export type ErasureScope =
  { events: readonly number[] } | { requestId: string } | { userId: string } | { secrets: true };

export interface Erased {
  /** How many rows of each kind were changed. */
  events: number;
  approvals: number;
  /** Whether no copy is left in the store's files. */
  scrubbed: boolean;
}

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
  /** By code. */
  refusals: Record<string, number>;
  /** If they were asked for: the decisions that each rule and limit has caused. */
  rules?: ({ name: string } & Record<"allow" | "deny" | "escalate" | "noted", number>)[];
  pending: number;
  oldestPendingMs?: number | null;
  pauses: ({ scope: string; since: string } & Nullable<"value" | "by" | "note", string>)[];
  auditHead: { id: number; hash: string };
  store: { kind: string; bytes: number; walBytes: number };
  /** In shadow mode the policy is not enforced. */
  shadow: boolean;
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

export interface Counter {
  /** JSON text. */
  key: string;
  used: Amount;
  /** With any raise. */
  max: Amount;
  currency?: string;
  raisedUntil?: string;
}

export interface Limit {
  name: string;
  kind: "calls" | "amount";
  max: Amount;
  currency?: string;
  windowMs?: number;
  per: string[];
  then: "deny" | "approval" | "step_up";
  shadow: boolean;
  recounting?: boolean;
  /** How many counters matched, and how many of those are used up. */
  counterCount: number;
  exhausted: number;
  partial?: boolean;
  /** Fullest first. */
  counters: Counter[];
}

/** By what the limit counts, as in `{ user: "acme" }`, or a counter's `key` as it was listed. */
export type CounterKey = Readonly<Record<string, string | number | boolean>> | string;

export interface LimitQuery {
  name?: string;
  key?: CounterKey;
  search?: string;
  /** How many counters to list for each limit. Default 10. */
  top?: number;
  all?: boolean;
  after?: string;
}

export interface CounterChange extends Signature {
  name: string;
  key?: CounterKey;
}

export interface Adjustment extends CounterChange {
  add: Amount;
  /** By default, the limit's window. */
  ttlMs?: number;
}
