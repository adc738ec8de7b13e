/** A guardrail or the operator stopped a model call. It never holds the text that matched. */
export class ShieldBlockedError extends Error {
  override name = "ShieldBlockedError";
  /** `injection`, `keywords`, `pii`, a pattern's name, `custom`, or `policy` for a refusal by the broker. */
  readonly guard: string;
  readonly summary: string;

  constructor({ guard, summary }: { guard: string; summary: string }) {
    super(`The model call was blocked (${guard}): ${summary}`);
    this.guard = guard;
    this.summary = summary;
  }
}

interface Budget {
  sessionId: string | undefined;
  totalCostUsd: number;
  maxCostUsd: number;
  limit: string;
}

/** The call's estimated cost does not fit what is left of a budget. */
export class ShieldBudgetError extends Error implements Budget {
  override name = "ShieldBudgetError";
  readonly sessionId: string | undefined;
  /** Spent or reserved so far, without this call. */
  readonly totalCostUsd: number;
  readonly maxCostUsd: number;
  /** `max_cost_per_session`, or the name of the operator's limit. */
  readonly limit: string;

  constructor({ sessionId, totalCostUsd, maxCostUsd, limit }: Budget) {
    super(`The model call does not fit ${limit}: $${totalCostUsd} of $${maxCostUsd} is taken`);
    this.sessionId = sessionId;
    this.totalCostUsd = totalCostUsd;
    this.maxCostUsd = maxCostUsd;
    this.limit = limit;
  }
}

interface FailedRepair {
  partialText: string;
  attempts: number;
  lastError: string;
  usage?: { inputTokens: number; outputTokens: number; totalTokens: number };
}

/** No answer was the JSON that the call asked for. */
export class ShieldRepairError extends Error implements FailedRepair {
  override name = "ShieldRepairError";
  /** The last answer, as the output guardrails left it. */
  readonly partialText: string;
  /** How many times the model was called. */
  readonly attempts: number;
  readonly lastError: string;
  /** Of all the attempts, if the provider told it. */
  readonly usage: FailedRepair["usage"];

  constructor({ partialText, attempts, lastError, usage }: FailedRepair) {
    super(`The model's answer was not the JSON asked for (attempts: ${attempts}): ${lastError}`);
    this.partialText = partialText;
    this.attempts = attempts;
    this.lastError = lastError;
    this.usage = usage;
  }
}
