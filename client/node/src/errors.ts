/** The broker refused a request as such, or could not be asked. A refused call is never this. */
export class BrokerError extends Error {
  override name = "BrokerError";
  /** The broker's error code, or `UNAVAILABLE`, `TIMEOUT`, `CONNECTION_LOST` or `CLOSED`. */
  readonly code: string;

  constructor(code: string, message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

const OUTAGES = new Set(["UNAVAILABLE", "TIMEOUT", "CONNECTION_LOST", "STORE_FAILED"]);

/** Whether the same request may well succeed later. */
export function isOutage(error: unknown): boolean {
  return error instanceof BrokerError && OUTAGES.has(error.code);
}

export interface ToolGuardErrorFields {
  toolName: string;
  agentId?: string;
  code: string;
  reason: string;
  /** Written for the model: what happened, and whether to retry. */
  message: string;
  provenance?: string;
}

/** The tool did not run. */
export class ToolGuardError extends Error {
  override name = "ToolGuardError";
  readonly toolName: string;
  readonly agentId: string | undefined;
  readonly code: string;
  readonly reason: string;

  constructor(fields: ToolGuardErrorFields, options?: ErrorOptions) {
    super(fields.message, options);
    this.toolName = fields.toolName;
    this.agentId = fields.agentId;
    this.code = fields.code;
    this.reason = fields.reason;
  }
}

/** The broker refused the call. */
export class ShieldToolError extends ToolGuardError {
  override name = "ShieldToolError";
  /** Where the value came from, in words, if a rule on provenance refused the call. */
  readonly provenance: string | undefined;

  constructor(fields: ToolGuardErrorFields, options?: ErrorOptions) {
    super(fields, options);
    this.provenance = fields.provenance;
  }
}

export class ToolDeniedError extends ShieldToolError {
  override name = "ToolDeniedError";
  /** The rule or limit that refused the call, if one did. */
  readonly rule: string | undefined;
  /** Set when a rolling limit will admit the call later. */
  readonly retryAfterMs: number | undefined;

  constructor(fields: ToolGuardErrorFields & { rule?: string; retryAfterMs?: number }) {
    super(fields);
    this.rule = fields.rule;
    this.retryAfterMs = fields.retryAfterMs;
  }
}

/** `step_up` if the call's own user must confirm it. */
export type Requirement = "approval" | "step_up";

export interface Escalation {
  tier: string;
  requirement: Requirement;
  /** Absent when no approval was opened. */
  approvalRequestId: string | undefined;
}

export class ToolApprovalRequiredError extends ShieldToolError implements Escalation {
  override name = "ToolApprovalRequiredError";
  readonly tier: string;
  readonly requirement: Requirement;
  readonly approvalRequestId: string | undefined;

  constructor(fields: Omit<ToolGuardErrorFields, "code"> & Escalation) {
    super({ ...fields, code: "TOOL_APPROVAL_REQUIRED" });
    this.tier = fields.tier;
    this.requirement = fields.requirement;
    this.approvalRequestId = fields.approvalRequestId;
  }
}

/** The arguments cannot be sent. Unlike other failures, that is the model's to mend. */
export class UnusableArguments extends TypeError {}

/** The check could not be made. `reason` and `cause` say why; the model hears only of its own part. */
export class ToolGuardFailedError extends ToolGuardError {
  override name = "ToolGuardFailedError";

  constructor({
    toolName,
    agentId,
    cause,
  }: {
    toolName: string;
    agentId?: string;
    cause: unknown;
  }) {
    const reason = messageOf(cause);
    const isTooLarge = cause instanceof BrokerError && cause.code === "TOO_LARGE";
    const why =
      cause instanceof UnusableArguments || isTooLarge
        ? `its arguments cannot be checked: ${reason}`
        : "its policy check could not be made";
    const message = `Tool "${toolName}" did not run, because ${why}.`;
    super({ toolName, agentId, code: "TOOL_GUARD_FAILED", reason, message }, { cause });
  }
}

/** The tool has run, but the broker could not be told its result, so nobody else is told either. */
export class ToolResultWithheldError extends Error {
  override name = "ToolResultWithheldError";
  readonly code = "TOOL_RESULT_WITHHELD";
  readonly toolName: string;

  constructor(toolName: string, cause: unknown) {
    const why = "it could not be reported to the policy broker";
    super(`Tool "${toolName}" ran, but its result is withheld, because ${why}.`, { cause });
    this.toolName = toolName;
  }
}

/** LangGraph pauses a graph by throwing. */
export function isInterrupt(error: unknown): error is Error {
  return error instanceof Error && /^(Graph|Node)Interrupt$/.test(error.name);
}

export function messageOf(error: unknown): string {
  if (error instanceof Error) return error.message;
  return typeof error === "string" ? error : "unknown error";
}

/** A misspelt option must not silently drop a restriction. */
export function rejectUnknownKeys(what: string, given: object, known: readonly string[]): void {
  const unknown = Object.keys(given).find((key) => !known.includes(key));
  if (unknown !== undefined) {
    throw new TypeError(`${what} has no "${unknown}"; it takes ${known.join(", ")}`);
  }
}
