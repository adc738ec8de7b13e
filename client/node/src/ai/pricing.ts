import { rejectUnknownKeys } from "../errors.js";
import type { CostOptions, ModelPricing } from "./options.js";
import type { Params, Tokens } from "./sdk.js";

const BYTES_PER_TOKEN = 4;
/** About one image. A file's bytes say little of its tokens. */
const TOKENS_PER_FILE = 1500;
const FILE_PART = /^(file|image|media|reasoning-file)(-|$)/;

export function checkAmount(name: string, amount: unknown): void {
  if (!Number.isFinite(amount) || Number(amount) < 0) {
    throw new TypeError(`${name} must be a number, 0 or more`);
  }
}

export function findPricing(model: string, options: CostOptions): ModelPricing | undefined {
  const { pricing = {}, defaultPricing } = options;
  const found = Object.hasOwn(pricing, model) ? pricing[model] : defaultPricing;
  if (!found) return undefined;
  const { inputPer1M, outputPer1M, cacheReadPer1M = 0, cacheWritePer1M = 0 } = found;
  const prices = { inputPer1M, outputPer1M, cacheReadPer1M, cacheWritePer1M };
  rejectUnknownKeys(`the pricing of "${model}"`, found, Object.keys(prices));
  for (const [key, price] of Object.entries(prices)) checkAmount(`${key} of "${model}"`, price);
  return found;
}

/** US dollars, rounded up to the millionth that the broker counts in. */
export function costOf(tokens: Tokens, pricing: ModelPricing): number {
  const { inputPer1M, outputPer1M } = pricing;
  const { cacheReadPer1M = inputPer1M, cacheWritePer1M = inputPer1M } = pricing;
  const { input, output, cacheRead = 0, cacheWrite = 0 } = tokens;
  // Some providers for AI SDK 5 leave the cached tokens out of the input count.
  const fresh = input >= cacheRead + cacheWrite ? input - cacheRead - cacheWrite : input;
  const cached = cacheRead * cacheReadPer1M + cacheWrite * cacheWritePer1M;
  const millionths = fresh * inputPer1M + cached + output * outputPer1M;
  return Math.ceil(Number(millionths.toFixed(6))) / 1e6;
}

export function estimateTokens(params: Params, expectedOutputTokens: number): Tokens {
  let files = 0;
  const withoutFiles = (_: string, value: { type?: unknown; mediaType?: unknown } | null) => {
    const isFile = value?.mediaType && FILE_PART.test(String(value.type));
    if (isFile) files++;
    return isFile ? undefined : value;
  };
  const sent = JSON.stringify([params.prompt, params.tools, params.responseFormat], withoutFiles);
  return {
    input: Math.ceil(Buffer.byteLength(sent) / BYTES_PER_TOKEN) + files * TOKENS_PER_FILE,
    output: params.maxOutputTokens ?? expectedOutputTokens,
  };
}
