import { rejectUnknownKeys } from "../errors.js";
import type { CostOptions, ModelPricing } from "./options.js";
import type { Params, Part } from "./sdk.js";
import type { Tokens } from "./usage.js";

const BYTES_PER_TOKEN = 4;
/** About one image. A file's bytes say little of its tokens. */
const TOKENS_PER_FILE = 1500;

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
  const fresh = input - cacheRead - cacheWrite;
  const cached = cacheRead * cacheReadPer1M + cacheWrite * cacheWritePer1M;
  const millionths = fresh * inputPer1M + cached + output * outputPer1M;
  return Math.ceil(Number(millionths.toFixed(6))) / 1e6;
}

function tokensIn(value: unknown): number {
  if (value === undefined) return 0;
  const text = typeof value === "string" ? value : JSON.stringify(value);
  return Buffer.byteLength(text) / BYTES_PER_TOKEN;
}

const sum = (counts: number[]) => counts.reduce((a, b) => a + b, 0);

/** A tool's result can hold parts of its own. Any other result is sent as text, whatever is in it. */
function tokensInPart(part: { type: string }): number {
  if (/file|image|media/.test(part.type)) return TOKENS_PER_FILE;
  if ("text" in part) return tokensIn(part.text);
  const { output } = part as Partial<Extract<Part, { type: "tool-result" }>>;
  return output?.type === "content" ? sum(output.value.map(tokensInPart)) : tokensIn(part);
}

export function estimateInputTokens({ prompt, tools, responseFormat }: Params): number {
  const messages = prompt.map(({ content }) =>
    typeof content === "string" ? tokensIn(content) : sum(content.map(tokensInPart)),
  );
  const schema = responseFormat?.type === "json" ? responseFormat : undefined;
  return Math.ceil(sum(messages) + tokensIn(tools) + tokensIn(schema));
}
