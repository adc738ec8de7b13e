// Reserves a call's estimated cost with the broker, and settles to the real cost afterwards.
// Whenever the real cost is in doubt, the reservation stands.
import { rejectUnknownKeys } from "../errors.js";
import type { Check, Decision } from "../protocol.js";
import { ModelCall, nameOf, warnOf } from "./call.js";
import { ShieldBlockedError, ShieldBudgetError } from "./errors.js";
import { around, type End } from "./observe.js";
import type { CostOptions } from "./options.js";
import { checkAmount, costOf, estimateTokens, findPricing } from "./pricing.js";
import { tokensOf, type Middleware, type Params, type Tokens } from "./sdk.js";

const KEYS = ["maxCostPerSession", "pricing", "defaultPricing", "expectedOutputTokens"];

function refusalOf(call: ModelCall, check: Check, decision: Decision): Error {
  const { limit, code, reason = "refused" } = decision;
  if (limit?.kind === "amount") {
    const amounts = { totalCostUsd: limit.used, maxCostUsd: limit.max };
    return new ShieldBudgetError({ sessionId: call.ids.sessionId, limit: limit.name, ...amounts });
  }
  const unpriced = code === "RISK_INVALID" && !check.risk;
  const summary = unpriced ? `"${call.model}" is under a budget and has no pricing` : reason;
  return new ShieldBlockedError({ guard: "policy", summary });
}

async function reserve(call: ModelCall, amount?: number, maxCostPerSession?: number) {
  if (maxCostPerSession !== undefined && !call.ids.sessionId) {
    throw new TypeError(
      "maxCostPerSession needs a sessionId, in providerOptions.aiShield or withRequest",
    );
  }
  const risk = amount === undefined ? undefined : { amount, currency: "USD" };
  const check = { model: call.model, ...call.ids, risk, options: { maxCostPerSession } };
  const decision = await call.warden.check(check);
  if (decision.decision === "allow") return decision.eventId ?? 0;
  await call.note("request.blocked", { stage: "cost", code: decision.code });
  throw refusalOf(call, check, decision);
}

/** The provider turned the request away, as with a rate limit, so it has not billed for it. */
function wasTurnedAway(error: unknown): boolean {
  const status = (error as { statusCode?: number } | undefined)?.statusCode ?? 0;
  return status >= 400 && status < 499 && status !== 408;
}

function usedTokens(
  call: ModelCall,
  params: Params,
  { ending, failure, streamed }: End,
): Tokens | undefined {
  if (call.withheldTokens) return call.withheldTokens;
  if (ending) return failure || params.abortSignal?.aborted ? undefined : tokensOf(ending);
  return !streamed && wasTurnedAway(failure?.error) ? { input: 0, output: 0 } : undefined;
}

export function cost(model: string, options: CostOptions = {}): Middleware {
  rejectUnknownKeys("cost", options, KEYS);
  const { maxCostPerSession, expectedOutputTokens = 1000 } = options;
  const pricing = findPricing(model, options);
  checkAmount("expectedOutputTokens", expectedOutputTokens);
  if (maxCostPerSession !== undefined) {
    checkAmount("maxCostPerSession", maxCostPerSession);
    if (!pricing) throw new TypeError(`maxCostPerSession needs cost.pricing for "${model}"`);
  }
  return around(async (params) => {
    const call = ModelCall.of(params);
    params.abortSignal?.throwIfAborted();
    const estimate = pricing && costOf(estimateTokens(params, expectedOutputTokens), pricing);
    const eventId = await reserve(call, estimate, maxCostPerSession);
    return async (end) => {
      const tokens = usedTokens(call, params, end);
      const amount = pricing && tokens && costOf(tokens, pricing);
      const error = end.failure && nameOf(end.failure.error);
      await call.warden
        .finish({ eventId, ok: !error, error, amount })
        .catch(warnOf("settle a cost"));
    };
  });
}
