import type { RequestIds } from "../request.js";
import type { Warden } from "../warden.js";

export type ShieldMode = "balanced" | "strict" | "cheap" | "local" | "custom";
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
  /** Found in any case: anywhere, or as whole words under a mode. Default action `block`. */
  keywords?: { enabled?: boolean; deny?: readonly string[]; action?: GuardAction };
  /** Default: all kinds, `redact`. */
  pii?: { enabled?: boolean; kinds?: readonly PiiKind[]; action?: GuardAction };
  patterns?: readonly PatternGuard[];
  /** Sees each text whole, after the others have redacted it. */
  custom?: (text: string) => CustomVerdict | Promise<CustomVerdict>;
}

export interface InjectionGuard {
  enabled?: boolean;
  /** Default `block`. */
  action?: GuardAction;
  /** The weight of stock phrases that flags a text. Default 0.5; the plainest weigh 1. */
  threshold?: number;
}

export interface InputGuardrails extends Guardrails {
  injection?: InjectionGuard;
  /** The messages that are looked at. Default: all. */
  roles?: readonly Role[];
}

export interface RepairConfig {
  enabled?: boolean;
  /** How many times the model may be asked again. Default 2. */
  maxAttempts?: number;
  /** False keeps the faulty answer out of the next prompt. */
  includePartialInRetry?: boolean;
}

export interface GuardrailsConfig {
  input?: InputGuardrails;
  /** `repair: false` leaves malformed JSON as it is. */
  output?: Guardrails & { repair?: boolean | RepairConfig };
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
  /** Records costs, and does not hold the session to `maxCostPerSession`. */
  trackOnly?: boolean;
  /** Logs `budget.warn` after each call that leaves this much of the session's budget used. */
  warnAtPercent?: number;
  /** By model id. */
  pricing?: Readonly<Record<string, ModelPricing>>;
  defaultPricing?: ModelPricing;
  /** What to reserve for a call without `maxOutputTokens`. Default 1,000. */
  expectedOutputTokens?: number;
}

export type AuditLogLevel = "basic" | "detailed";

export interface AuditLog extends RequestIds {
  type: string;
  timestamp: string;
  modelId?: string;
  details?: Record<string, unknown>;
}

/** Copies of the shield's events, in this process. The broker's trail is kept regardless. */
export interface AuditConfig {
  enabled?: boolean;
  /** Hears every event. Its errors are ignored. */
  sink?: (log: AuditLog) => unknown;
  console?: boolean;
  /** `detailed` prints an event whole. */
  logLevel?: AuditLogLevel;
}

export interface ShieldOptions {
  /** A preset, which the other options override. */
  mode?: ShieldMode;
  /** Default: the connection that `guardTools(tools)` uses. */
  warden?: Warden;
  agentId?: string;
  guardrails?: GuardrailsConfig;
  cost?: CostOptions;
  audit?: AuditConfig;
}

type Issue = { message: string; path?: readonly (PropertyKey | { key: PropertyKey })[] };
type Validation = { issues?: readonly Issue[] };

/** A Standard Schema, as Zod, Valibot and ArkType make. */
export interface OutputSchema {
  "~standard": { validate(value: unknown): Validation | Promise<Validation> };
}

/** What `providerOptions.aiShield` takes. */
export interface ShieldProviderOptions extends RequestIds {
  /** Logged with the call. */
  metadata?: Record<string, unknown>;
  outputSchema?: OutputSchema;
  /** Overrides `guardrails.output.repair` for this call. */
  repair?: RepairConfig;
  /** Accepted for shieldkit's sake. Guarded tools read it from their own context. */
  approved?: boolean;
}

export type { CostOptions as CostConfig, ShieldOptions as ShieldConfig };
