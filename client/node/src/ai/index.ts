import * as ai from "ai";
import { rejectUnknownKeys } from "../errors.js";
import { audit } from "./audit.js";
import { cost } from "./cost.js";
import { inputGuards } from "./input.js";
import type { ShieldOptions } from "./options.js";
import { outputGuards } from "./output.js";
import { wantsJson, type Middleware } from "./sdk.js";

export { ShieldBlockedError, ShieldBudgetError } from "./errors.js";
export type * from "./options.js";

/** AI SDK 5 has none. It is kept to JSON calls: it would strip the fences from code in prose. */
function jsonExtraction(): Middleware {
  const { wrapGenerate, wrapStream } = (ai as Partial<typeof ai>).extractJsonMiddleware?.() ?? {};
  if (!wrapGenerate || !wrapStream) return {};
  return {
    wrapGenerate: (call) => (wantsJson(call.params) ? wrapGenerate(call) : call.doGenerate()),
    wrapStream: (call) => (wantsJson(call.params) ? wrapStream(call) : call.doStream()),
  };
}

/** Wraps a language model in guardrails, a budget shared through the broker, and its audit trail. */
export function shield(
  model: Parameters<typeof ai.wrapLanguageModel>[0]["model"],
  options: ShieldOptions = {},
): ReturnType<typeof ai.wrapLanguageModel> {
  if (typeof model !== "object") {
    throw new TypeError("shield takes a model object; make one from an id with gateway(id)");
  }
  rejectUnknownKeys("shield", options, ["warden", "agentId", "guardrails", "cost"]);
  rejectUnknownKeys("guardrails", options.guardrails ?? {}, ["input", "output"]);
  const middleware = [
    inputGuards(model.modelId, options),
    cost(model.modelId, options.cost),
    audit,
    outputGuards(options),
    jsonExtraction(),
  ];
  return ai.wrapLanguageModel({ model, middleware: middleware as ai.LanguageModelMiddleware[] });
}
