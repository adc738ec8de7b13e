// Reserves a call's estimated cost with the broker, and settles to the real cost afterwards.
// Whenever the real cost is in doubt, the reservation stands.
import { rejectUnknownKeys } from "../errors.js";
import type { Decision } from "../protocol.js";
import { around, type End } from "./around.js";
import { budgetOf, rounded, SESSION_LIMIT, warnIfNear, type Budget } from "./budget.js";
import { ModelCall, nameOf, warnOf } from "./call.js";
import { checkFlag } from "./detectors.js";
import { ShieldBlockedError, ShieldBudgetError } from "./errors.js";
import { guessPricing, NOMINAL_PRICING } from "./guessed-pricing.js";
import type { ModelPricing, ShieldOptions } from "./options.js";
import { checkAmount, costOf, estimateInputTokens, findPricing } from "./pricing.js";
import type { Middleware, ModelName, Params } from "./sdk.js";
import { sessionOf } from "./sessions.js";
import { wasUnbilled } from "./unbilled.js";
import { tokensOf, type Tokens } from "./usage.js";

const KEYS = [
  ...["maxCostPerSession", "trackOnly", "warnAtPercent"],
  ...["pricing", "defaultPricing", "expectedOutputTokens"],
];
const NOTHING: Tokens = { input: 0, output: 0 };

function overBudget(call: ModelCall, limit: NonNullable<Decision["limit"]>, budget?: Budget) {
  const { sessionId } = call.context.ids;
  const own = limit.name === SESSION_LIMIT ? budget : undefined;
  const totalCostUsd = rounded(limit.used - (own?.spentBefore ?? 0));
  const maxCostUsd = own?.max ?? limit.max;
  if (own && sessionId) sessionOf(sessionId).state.budgetExceeded = true;
  const amounts = { total_cost_usd: totalCostUsd, max_cost_usd: maxCostUsd };
  void call.note("budget.exceeded", { limit: limit.name, ...amounts });
  return new ShieldBudgetError({ sessionId, limit: limit.name, totalCostUsd, maxCostUsd });
}

async function reserve(call: ModelCall, amount?: number, budget?: Budget): Promise<Decision> {
  const { warden, model, ids } = call.context;
  const risk = amount === undefined ? undefined : { amount, currency: "USD" };
  const maxCostPerSession = budget && rounded(budget.max + budget.spentBefore);
  const decision = await warden.check({ model, ...ids, risk, options: { maxCostPerSession } });
  if (decision.decision === "allow") return decision;
  const { limit, code, reason = "refused" } = decision;
  const unpriced = code === "RISK_INVALID" && !risk;
  const summary = unpriced ? `"${model}" is under a budget and has no pricing` : reason;
  const error =
    limit?.kind === "amount"
      ? overBudget(call, limit, budget)
      : new ShieldBlockedError({ guard: "policy", summary });
  await call.note("request.blocked", { stage: "cost", code });
  throw error;
}

/** A worker may guess for its own budget, but not for the operator's. */
async function operatorNeedsPrice({ context: { warden, model, ids } }: ModelCall) {
  return (await warden.check({ model, ...ids, dryRun: true })).code === "RISK_INVALID";
}

function usedTokens(call: ModelCall, params: Params, end: End): Tokens | undefined {
  const { ending, failure, streamed } = end;
  if (!call.invoked) return NOTHING;
  if (call.withheld) return call.withheld.tokens;
  if (ending) return failure || params.abortSignal?.aborted ? undefined : tokensOf(ending);
  return !streamed && wasUnbilled(failure?.error) ? NOTHING : undefined;
}

function tally(call: ModelCall, tokens: Tokens | undefined, cost: number | undefined): void {
  const { sessionId } = call.context.ids;
  const state = sessionId ? sessionOf(sessionId).state : undefined;
  if (state) {
    state.requestCount++;
    state.totalCostUsd = rounded(state.totalCostUsd + (cost ?? 0));
    state.totalInputTokens += tokens?.input ?? 0;
    state.totalOutputTokens += tokens?.output ?? 0;
  }
  call.announce("cost.recorded", {
    input_tokens: tokens?.input,
    output_tokens: tokens?.output,
    cost_usd: cost,
    session_total_cost_usd: state?.totalCostUsd,
  });
}

/** A mode's budget may be tiny, and a guess at the answer's length must not refuse its first call. */
function guessOutputTokens(pricing: ModelPricing | undefined, modeBudget = Infinity): number {
  const inTenthOfBudget = (modeBudget / 10 / (pricing?.outputPer1M ?? 0)) * 1e6;
  return inTenthOfBudget < 1000 ? Math.floor(inTenthOfBudget) : 1000;
}

const warnedModels = new Set<string>();

function compileCost(model: string, { mode, cost: options = {} }: ShieldOptions) {
  rejectUnknownKeys("cost", options, KEYS);
  const { maxCostPerSession, trackOnly, warnAtPercent } = options;
  checkFlag("trackOnly", trackOnly);
  const given = findPricing(model, options);
  const isGuess = given === NOMINAL_PRICING;
  const pricing = isGuess ? guessPricing(model) : given;
  const max = trackOnly || maxCostPerSession === Infinity ? undefined : maxCostPerSession;
  if (max !== undefined) {
    checkAmount("maxCostPerSession", max);
    if (!pricing) throw new TypeError(`maxCostPerSession needs cost.pricing for "${model}"`);
    if (isGuess && !warnedModels.has(model)) {
      warnedModels.add(model);
      const guess = `$${pricing.inputPer1M} and $${pricing.outputPer1M} for a million tokens in and out`;
      process.emitWarning(`"${model}" has no cost.pricing, so its budget counts ${guess}`);
    }
  }
  const { expectedOutputTokens = guessOutputTokens(pricing, mode && max) } = options;
  checkAmount("expectedOutputTokens", expectedOutputTokens);
  checkAmount("warnAtPercent", warnAtPercent ?? 0);
  return { pricing, isGuess, max, warnAtPercent, expectedOutputTokens };
}

export function cost(model: ModelName, options: ShieldOptions): Middleware {
  const { pricing, isGuess, max, ...settings } = compileCost(model.modelId, options);
  const { warnAtPercent, expectedOutputTokens } = settings;
  return around(async (params) => {
    const call = ModelCall.of(params);
    params.abortSignal?.throwIfAborted();
    const output = params.maxOutputTokens ?? expectedOutputTokens;
    const estimate =
      pricing && costOf({ input: estimateInputTokens(params, model), output }, pricing);
    const budget = max === undefined ? undefined : await budgetOf(call, max);
    const isUnpriced = isGuess && (await operatorNeedsPrice(call));
    call.allow = await reserve(call, isUnpriced ? undefined : estimate, budget);
    const { eventId = 0 } = call.allow;
    return async (end) => {
      const tokens = usedTokens(call, params, end);
      const amount = pricing && tokens && costOf(tokens, pricing);
      const error = end.failure && nameOf(end.failure.error);
      tally(call, tokens, amount ?? estimate);
      await call.context.warden.settle({ eventId, ok: !error, error, amount });
      if (budget && warnAtPercent !== undefined)
        await warnIfNear(call, budget, warnAtPercent).catch(warnOf("read a budget"));
    };
  });
}
