// How many tokens a provider bills for. From AI SDK 6 on, the totals include everything. Providers
// made for version 5 pass on their API's own counts, and some APIs count cache and thinking apart.
import type { Ending } from "./sdk.js";

/** `input` includes the cached tokens, and `output` the thinking. */
export interface Tokens {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

const isCount = (value: unknown): value is number => Number.isFinite(value) && Number(value) >= 0;
const countOf = (value: unknown) => (isCount(value) ? value : 0);

/** Undefined unless the API is Claude's or Bedrock's, whose input count leaves the cache out. */
function cacheWritesApart({ providerMetadata }: Ending): number | undefined {
  const { anthropic, bedrock } = providerMetadata ?? {};
  if (bedrock) {
    return countOf((bedrock.usage as Record<string, unknown> | undefined)?.cacheWriteInputTokens);
  }
  return anthropic && countOf(anthropic.cacheCreationInputTokens);
}

function inputOf(ending: Ending): Omit<Tokens, "output"> | undefined {
  const { inputTokens, cachedInputTokens } = ending.usage;
  const told =
    inputTokens && typeof inputTokens === "object"
      ? inputTokens
      : { total: inputTokens, cacheRead: cachedInputTokens };
  if (!isCount(told.total)) return undefined;
  const writes = told.noCache === undefined ? cacheWritesApart(ending) : undefined;
  const cacheRead = countOf(told.cacheRead);
  const cacheWrite = writes ?? countOf(told.cacheWrite);
  const apart = writes !== undefined || cacheRead + cacheWrite > told.total;
  return { input: told.total + (apart ? cacheRead + cacheWrite : 0), cacheRead, cacheWrite };
}

function outputOf({ usage, providerMetadata }: Ending): number | undefined {
  const { inputTokens, outputTokens, reasoningTokens, totalTokens } = usage;
  const told =
    outputTokens && typeof outputTokens === "object"
      ? outputTokens
      : { total: outputTokens, reasoning: reasoningTokens };
  const thinking = countOf(told.reasoning);
  // Gemini tells no count of the answer when thinking took all the room.
  if (!isCount(told.total)) return thinking || undefined;
  if (told.text !== undefined) return told.total;
  const apart = isCount(totalTokens)
    ? totalTokens >= countOf(inputTokens) + told.total + thinking
    : providerMetadata?.google !== undefined;
  return told.total + (apart || thinking > told.total ? thinking : 0);
}

/** Undefined unless the provider told both counts. */
export function tokensOf(ending: Ending): Tokens | undefined {
  const input = inputOf(ending);
  const output = outputOf(ending);
  return input && output !== undefined ? { ...input, output } : undefined;
}

/** Adds two usages of one SDK version, count by count. The provider's `raw` is the later one's. */
export function addUsage<Usage>(earlier: unknown, later: Usage): Usage {
  if (typeof earlier === "number") return (earlier + countOf(later)) as Usage;
  if (!earlier || typeof earlier !== "object") return later;
  const sum: Record<string, unknown> = { ...(later as object) };
  for (const [key, count] of Object.entries(earlier)) {
    if (key !== "raw") sum[key] = addUsage(count, sum[key]);
  }
  return sum as Usage;
}
