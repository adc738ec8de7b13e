import type { Warden } from "../warden.js";

export type GuardAction = "block" | "redact" | "warn";
export type PiiKind = "email" | "card" | "ssn" | "phone";
export type Role = "system" | "user" | "assistant" | "tool";

export interface PatternGuard {
  /** Stands for the pattern in errors and the audit trail. */
  name: string;
  pattern: RegExp;
  /** Default `block`. */
  action?: GuardAction;
  /** The most characters that the pattern looks at. Without it, a stream is held to its end. */
  maxLength?: number;
}

export type CustomVerdict =
  { action: "block" | "warn"; summary?: string } | { action: "redact"; text: string } | undefined;

export interface Guardrails {
  /** Found anywhere in the text, in any case. Default action `block`. */
  keywords?: { deny: readonly string[]; action?: GuardAction };
  /** Default: all kinds, `redact`. */
  pii?: { kinds?: readonly PiiKind[]; action?: GuardAction };
  patterns?: readonly PatternGuard[];
  /** Sees each text whole, after the others have redacted it. */
  custom?: (text: string) => CustomVerdict | Promise<CustomVerdict>;
}

/** US dollars for a million tokens. Cached tokens default to the input price. */
export interface ModelPricing {
  inputPer1M: number;
  outputPer1M: number;
  cacheReadPer1M?: number;
  cacheWritePer1M?: number;
}

export interface CostOptions {
  /** US dollars, shared by every process that names the session. */
  maxCostPerSession?: number;
  /** By model id. */
  pricing?: Readonly<Record<string, ModelPricing>>;
  defaultPricing?: ModelPricing;
  /** What to reserve for a call without `maxOutputTokens`. Default 1,000. */
  expectedOutputTokens?: number;
}

export interface ShieldOptions {
  /** Default: the connection that `guardTools(tools)` uses. */
  warden?: Warden;
  agentId?: string;
  guardrails?: {
    /** `roles` narrows the messages that are looked at. Default: all. */
    input?: Guardrails & { roles?: readonly Role[] };
    /** `repair: false` leaves malformed JSON as it is. */
    output?: Guardrails & { repair?: boolean };
  };
  cost?: CostOptions;
}
