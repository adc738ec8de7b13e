// What the admin methods return, as far as the page reads it.

/** Text where a number would round it. */
export type Amount = number | string;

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
  amount: Amount | null;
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
  approved_by: string[] | null;
  revoked_by: string | null;
  votes: { person: string; verdict: string; voted_at: string; note: string | null }[];
  needs?: Need[];
  parts?: Part[];
}

export interface Need {
  tier: string;
  requirement: "approval" | "step_up";
  approvers?: string[];
  quorum: number;
  missing: number;
}

export interface Part {
  command?: string;
  rules?: string[];
  file?: string;
  unclear?: string;
  left_out?: number;
}

export interface Forecast {
  decision: Decision;
  reason?: string;
  uncertain: boolean;
}

export interface Outlook extends Forecast {
  limits: (LimitTerms & { left: Amount; left_after: Amount; exceeded: boolean })[];
  last_run?: { time: string; request_id: string };
}

/** A pending approval in the list, which keeps only the start of arguments that may be megabytes long. */
export type Waiting = Omit<Approval, "args"> & { preview: string; text: string };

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
  erasure: "erased" | "masked" | null;
}

export interface Details {
  would?: { decision: Decision; code: string; rule?: string; reason: string };
  provenance?: string;
  parts?: Part[];
  masked?: boolean;
  person?: string;
}

export interface Terms {
  tiers: string[];
  tools?: string[] | null;
  agents?: string[] | null;
  uses?: number | null;
  max_amount?: Amount | null;
  currency?: string | null;
}

export interface Grant extends Terms {
  id: string;
  request_id: string | null;
  session_id: string | null;
  uses_left: number | null;
  amount_left: Amount | null;
  expires_at: string;
  granted_by: string | null;
  granted_uid: number | null;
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
  shadow: boolean;
  pauses: Pause[];
  audit_head: { id: number };
  warnings: string[];
}

export interface LimitTerms {
  name: string;
  kind: "calls" | "amount";
  max: Amount;
  currency?: string;
  window_ms?: number;
  then: string;
  shadow: boolean;
}

export interface Counter {
  key: string;
  used: Amount;
  max: Amount;
  currency?: string;
  raised_until?: string;
}

export interface Limit extends LimitTerms {
  per: string[];
  recounting?: boolean;
  counter_count: number;
  exhausted: number;
  counters: Counter[];
}

export type Decision = "allow" | "escalate" | "deny";
export type Counts = Record<Decision, number>;

export interface Results {
  whoami: { person: string };
  approvals: { approvals: Approval[]; next?: string; outlook?: Outlook };
  approve: { status: string; waiting_for?: string };
  reject: { status: string };
  grant: {
    releases: string[];
    forecast?: (Forecast & { id: string })[];
    left_waiting: number;
    partial: boolean;
    warnings: string[];
  };
  grants: { grants: Grant[]; next?: string };
  revoke: unknown;
  events: { events: AuditEvent[]; next?: number };
  pause: { warnings?: string[] };
  resume: unknown;
  status: Status;
  tally: {
    buckets: (Counts & { time: string })[];
    refused: { tool: string; calls: number }[];
    next?: number;
  };
  limits: { limits: Limit[]; next?: string };
  adjust_limit: Counter;
  reset_limit: Counter;
}
