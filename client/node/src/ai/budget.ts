// A session's `maxCostPerSession`. The broker counts and enforces it; this reads the count.
import type { ModelCall } from "./call.js";
import { sessionOf } from "./sessions.js";

export const SESSION_LIMIT = "max_cost_per_session";

export interface Budget {
  max: number;
  /** What the session had spent when this process reset it, which no longer counts. */
  spentBefore: number;
}

/** To the millionth that the broker counts in. */
export const rounded = (dollars: number) => Math.round(dollars * 1e6) / 1e6;

/** What the broker counts against the session, reservations included. A dry run charges nothing. */
async function countedFor({ context }: ModelCall): Promise<number> {
  const { explain } = await context.warden.check({
    model: context.model,
    ...context.ids,
    risk: { amount: 0, currency: "USD" },
    options: { maxCostPerSession: 0 },
    dryRun: true,
  });
  return Number(explain?.limits.find(({ name }) => name === SESSION_LIMIT)?.used ?? 0);
}

export async function budgetOf(call: ModelCall, max: number): Promise<Budget> {
  const { sessionId } = call.context.ids;
  if (!sessionId) {
    throw new TypeError(
      "maxCostPerSession needs a sessionId, in providerOptions.aiShield or withRequest",
    );
  }
  const session = sessionOf(sessionId);
  try {
    return { max, spentBefore: await (session.spentBefore ??= countedFor(call)) };
  } catch (error) {
    session.spentBefore = undefined;
    throw error;
  }
}

export async function warnIfNear(call: ModelCall, budget: Budget, percent: number): Promise<void> {
  const total = rounded((await countedFor(call)) - budget.spentBefore);
  const used = budget.max > 0 ? rounded((total / budget.max) * 100) : 100;
  if (used < percent) return;
  const amounts = { total_cost_usd: total, max_cost_usd: budget.max };
  await call.note("budget.warn", { percent_used: used, ...amounts });
}
