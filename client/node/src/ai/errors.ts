/** A guardrail or the operator stopped a model call. It never holds the text that matched. */
export class ShieldBlockedError extends Error {
  override name = "ShieldBlockedError";
  /** `keywords`, `pii`, a pattern's name, `custom`, or `policy` for a refusal by the broker. */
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
