// The AI SDK's provider types, as far as versions 5, 6 and 7 agree, and readers for where they differ.
import type { LanguageModelMiddleware } from "ai";

export type Middleware = Omit<LanguageModelMiddleware, "specificationVersion">;
type WrapGenerate = NonNullable<Middleware["wrapGenerate"]>;
type WrapStream = NonNullable<Middleware["wrapStream"]>;

export type Params = Parameters<WrapGenerate>[0]["params"];
/** Version 7 may carry the answer for `Output.object` beside the content. */
export type Generated = Awaited<ReturnType<WrapGenerate>> & { structuredOutputText?: string };
export type Streamed = Awaited<ReturnType<WrapStream>>;
export type StreamPart = Streamed["stream"] extends ReadableStream<infer Part> ? Part : never;

export interface Ending {
  finishReason: string | { unified: string };
  usage: {
    inputTokens?: number | { total?: number; cacheRead?: number; cacheWrite?: number };
    outputTokens?: number | { total?: number };
    cachedInputTokens?: number;
  };
}

/** `input` includes the cached tokens. */
export interface Tokens {
  input: number;
  output: number;
  cacheRead?: number;
  cacheWrite?: number;
}

export function reasonOf({ finishReason }: Ending): string {
  return typeof finishReason === "string" ? finishReason : finishReason.unified;
}

export function withReason<Part extends Ending>(part: Part, unified: string): Part {
  const { finishReason: old } = part;
  return { ...part, finishReason: typeof old === "string" ? unified : { ...old, unified } };
}

const isCount = (value: unknown): value is number => Number.isFinite(value) && Number(value) >= 0;

/** Undefined unless the provider told both counts. */
export function tokensOf({ usage }: Ending): Tokens | undefined {
  const { inputTokens, outputTokens, cachedInputTokens } = usage;
  const flat = { total: inputTokens, cacheRead: cachedInputTokens, cacheWrite: undefined };
  const {
    total: input,
    cacheRead,
    cacheWrite,
  } = typeof inputTokens === "object" ? inputTokens : flat;
  const output = typeof outputTokens === "object" ? outputTokens.total : outputTokens;
  if (!isCount(input) || !isCount(output)) return undefined;
  const known = (count: unknown) => (isCount(count) ? count : 0);
  return { input, output, cacheRead: known(cacheRead), cacheWrite: known(cacheWrite) };
}

export function wantsJson(params: Params): boolean {
  return params.responseFormat?.type === "json";
}
