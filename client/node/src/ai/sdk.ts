// The AI SDK's provider types, as far as versions 5, 6 and 7 agree, and readers for where they differ.
import type { LanguageModelMiddleware } from "ai";

export type Middleware = Omit<LanguageModelMiddleware, "specificationVersion">;
type WrapGenerate = NonNullable<Middleware["wrapGenerate"]>;
type WrapStream = NonNullable<Middleware["wrapStream"]>;

export type Params = Parameters<WrapGenerate>[0]["params"];
/** Version 7 may carry the answer for `Output.object` beside the content. */
export type Generated = Awaited<ReturnType<WrapGenerate>> & { structuredOutputText?: string };
export type Streamed = Awaited<ReturnType<WrapStream>>;
export type Message = Params["prompt"][number];
export type Part = Exclude<Message["content"], string>[number];
export type StreamPart = Streamed["stream"] extends ReadableStream<infer Part> ? Part : never;

export interface Ending {
  finishReason: string | { unified: string };
  usage: {
    inputTokens?:
      number | Partial<Record<"total" | "noCache" | "cacheRead" | "cacheWrite", number>>;
    outputTokens?: number | Partial<Record<"total" | "text" | "reasoning", number>>;
    cachedInputTokens?: number;
    reasoningTokens?: number;
    totalTokens?: number;
  };
  providerMetadata?: Record<string, Record<string, unknown> | undefined>;
}

export function reasonOf({ finishReason }: Ending): string {
  return typeof finishReason === "string" ? finishReason : finishReason.unified;
}

export function withReason<Part extends Ending>(part: Part, unified: string): Part {
  const { finishReason: old } = part;
  return { ...part, finishReason: typeof old === "string" ? unified : { ...old, unified } };
}

export function wantsJson(params: Params): boolean {
  return params.responseFormat?.type === "json";
}

export interface ModelName {
  provider: string;
  modelId: string;
}
