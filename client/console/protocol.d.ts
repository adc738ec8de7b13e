// What the admin methods return, as far as the page reads it.

/** The columns that an approval and an event have in common. */
export interface Call {
  request_id: string | null;
  session_id: string | null;
  user_id: string | null;
  agent_id: string | null;
  tool: string | null;
  action: string | null;
  resource: string | null;
  args: string | null;
  amount: number | null;
  currency: string | null;
}

export interface Approval extends Call {
  id: string;
  status: string;
  request_id: string;
  tool: string;
  tiers: string[];
  reason: string | null;
  masked: boolean;
  data_class: string | null;
  irreversible: boolean | null;
  opened_at: string;
  expires_at: string;
  decided_by: string | null;
  decided_uid: number | null;
  note: string | null;
}

/** A pending approval in the list, which keeps only the start of arguments that may be megabytes long. */
export type Waiting = Omit<Approval, "args"> & { preview: string };

export interface AuditEvent extends Call {
  id: number;
  time: string;
  type: string;
  call_id: string | null;
  decision: string | null;
  code: string | null;
  reason: string | null;
  rule: string | null;
  approval_id: string | null;
  grant_id: string | null;
  actor: string | null;
  details: string | null;
  host: string | null;
  pid: number | null;
  uid: number | null;
}

export interface Terms {
  tiers: string[];
  tools?: string[] | null;
  agents?: string[] | null;
  uses?: number | null;
  max_amount?: number | null;
  currency?: string | null;
}

export interface Grant extends Terms {
  id: string;
  request_id: string | null;
  session_id: string | null;
  uses_left: number | null;
  amount_left: number | null;
  expires_at: string;
  granted_by: string | null;
  note: string | null;
}

export interface Pause {
  scope: string;
  value: string | null;
  since: string;
  by: string | null;
  note: string | null;
}

export interface Status {
  version: string;
  started_at: string;
  policy: string | null;
  pauses: Pause[];
  audit_head: { id: number };
  warnings: string[];
}

export interface Limit {
  name: string;
  kind: "calls" | "amount";
  max: number;
  currency?: string;
  window_ms?: number;
  per: string[];
  then: string;
  shadow: boolean;
  counters: { key: string; used: number }[];
}

export type Decision = "allow" | "escalate" | "deny";
export type Counts = Record<Decision, number>;

export interface Results {
  approvals: { approvals: Approval[]; next?: string };
  approve: unknown;
  reject: unknown;
  grant: unknown;
  grants: { grants: Grant[]; next?: string };
  revoke: unknown;
  events: { events: AuditEvent[]; next?: number };
  pause: unknown;
  resume: unknown;
  status: Status;
  tally: {
    buckets: (Counts & { time: string })[];
    refused: { tool: string; calls: number }[];
    next?: number;
  };
  limits: { limits: Limit[] };
}
