import * as ai from "ai";
import { rejectUnknownKeys } from "../errors.js";
import { askAgain } from "./ask-again.js";
import { audit } from "./audit.js";
import { cost } from "./cost.js";
import { inputGuards } from "./input.js";
import { withPreset } from "./modes.js";
import type { ShieldOptions } from "./options.js";
import { outputGuards } from "./output.js";
import { reportWords } from "./provenance.js";
import { compileRails } from "./screen.js";
import { wantsJson, type Middleware } from "./sdk.js";
import { markRefusals, teachVersion5 } from "./stopped-stream.js";
import { shielded, withRepair, type RepairParams } from "./text-calls.js";

// All of the package, so that a program which uses the AI SDK needs one import.
export * from "../index.js";
export { ShieldRepairError } from "./errors.js";
export { resolveConfig, type ResolvedShieldConfig } from "./modes.js";
export type * from "./options.js";
export type { AuditLog } from "./options.js";
export { createShieldContext, getOrCreateSession, resetSession } from "./sessions.js";
export type { SessionState } from "./sessions.js";

export type LanguageModel = ReturnType<typeof ai.wrapLanguageModel>;

/** AI SDK 5 has none. It is kept to JSON calls: it would strip the fences from code in prose. */
function jsonExtraction(): Middleware {
  const { wrapGenerate, wrapStream } = (ai as Partial<typeof ai>).extractJsonMiddleware?.() ?? {};
  if (!wrapGenerate || !wrapStream) return {};
  return {
    wrapGenerate: (call) => (wantsJson(call.params) ? wrapGenerate(call) : call.doGenerate()),
    wrapStream: (call) => (wantsJson(call.params) ? wrapStream(call) : call.doStream()),
  };
}

const KEYS = ["mode", "warden", "agentId", "guardrails", "cost", "audit"];

/** Wraps a language model in guardrails, a budget shared through the broker, and its audit trail. */
export function shield(
  model: Parameters<typeof ai.wrapLanguageModel>[0]["model"],
  given: ShieldOptions = {},
): LanguageModel {
  if (typeof model !== "object") {
    throw new TypeError("shield takes a model object; make one from an id with gateway(id)");
  }
  rejectUnknownKeys("shield", given, KEYS);
  rejectUnknownKeys("guardrails", given.guardrails ?? {}, ["input", "output"]);
  const options = withPreset(given);
  // From the caller's side to the provider's.
  const middleware = [
    markRefusals,
    inputGuards(model.modelId, options),
    askAgain,
    cost(model, options),
    reportWords,
    audit,
    outputGuards(compileRails("output", options)),
    jsonExtraction(),
  ] as ai.LanguageModelMiddleware[];
  const wrapped = ai.wrapLanguageModel({ model, middleware });
  if ((wrapped.specificationVersion as string) === "v2") teachVersion5(ai);
  shielded.add(wrapped);
  return wrapped;
}

/** Keeps the SDK's own typing of tools and output, whatever its version, and adds the repair's params. */
type WithRepair<Call extends (params: never) => unknown> = Call &
  ((params: Parameters<Call>[0] & RepairParams) => ReturnType<Call>);

/** `generateText`, which asks again while the answer does not fit `outputSchema` or `output`. */
export const shieldGenerateText = (async (params: Parameters<typeof ai.generateText>[0]) =>
  ai.generateText(withRepair(params))) as WithRepair<typeof ai.generateText>;

/** `streamText`, which asks again while the answer does not fit `outputSchema` or `output`. */
export const shieldStreamText = ((params: Parameters<typeof ai.streamText>[0]) =>
  ai.streamText(withRepair(params))) as WithRepair<typeof ai.streamText>;
