import { rejectUnknownKeys } from "../errors.js";
import type { CostOptions, ModelPricing } from "./options.js";
import type { ModelName, Params, Part } from "./sdk.js";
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

/** A text that is nothing but a file's bytes, bare or as a data URL. */
function isEncodedFile(value: unknown): boolean {
  if (typeof value !== "string" || value.length < TOKENS_PER_FILE * BYTES_PER_TOKEN) return false;
  return !/[^\w+/=-]/.test(value.replace(/^data:[^,]*;base64,/, ""));
}

function tokensWithFilesIn(value: unknown): number {
  let files = 0;
  const rest = JSON.stringify(value, (_, item: unknown) => {
    if (!isEncodedFile(item)) return item;
    files++;
    return null;
  });
  return tokensIn(rest) + files * TOKENS_PER_FILE;
}

/** For these APIs the SDK cannot put such a file in a tool's result, and sends its bytes as text. */
function isSentAsText({ provider, modelId }: ModelName, { type }: { type: string }): boolean {
  if (/^(openai|azure)\.chat$/.test(provider)) return true;
  return provider.startsWith("google") && /gemini-[12]\b/.test(modelId) && type.endsWith("-url");
}

/**
 * A provider knows the results of its own tools, and finds the screenshot or PDF in one. Of any
 * other tool it takes only `content` parts as files, and bills a data URL elsewhere as the text it is.
 */
function tokensInPart(
  part: { type: string },
  model: ModelName,
  isProvidersTool: (name: string) => boolean,
): number {
  const { text, data } = part as { text?: string; data?: { text?: string } };
  if (text !== undefined || data?.text !== undefined) return tokensIn(text ?? data?.text);
  if (/file|image|media/.test(part.type)) return TOKENS_PER_FILE;
  if (part.type !== "tool-result") return tokensIn(part);
  const { toolName, output } = part as Extract<Part, { type: "tool-result" }>;
  if (output.type === "content") {
    const tokensOf = (inner: { type: string }) =>
      isSentAsText(model, inner) ? tokensIn(inner) : tokensInPart(inner, model, isProvidersTool);
    return sum(output.value.map(tokensOf));
  }
  return isProvidersTool(toolName) ? tokensWithFilesIn(part) : tokensIn(part);
}

export function estimateInputTokens(
  { prompt, tools, responseFormat }: Params,
  model: ModelName,
): number {
  const isListed = (name: string) =>
    tools?.some((tool) => tool.type !== "function" && tool.name === name) ?? false;
  const messages = prompt.map(({ role, content }) => {
    if (typeof content === "string") return tokensIn(content);
    // A result in the model's own message is of a tool that the provider ran.
    const isProvidersTool = role === "assistant" ? () => true : isListed;
    return sum(content.map((part) => tokensInPart(part, model, isProvidersTool)));
  });
  const schema = responseFormat?.type === "json" ? responseFormat : undefined;
  return Math.ceil(sum(messages) + tokensIn(tools) + tokensIn(schema));
}
