// The three majors of the AI SDK, each with a scripted model in its own dialect.
import { register } from "node:module";
import { collect } from "./broker.js";

register("./choose-ai.js", import.meta.url);
globalThis.AI_SDK_LOG_WARNINGS = false;

export const VERSIONS = [5, 6, 7];
const MODULES = { 5: "ai5", 6: "ai", 7: "ai7" };

function ending(version, content, { usage: [input, output, cached] = [10, 20], stop = "stop" }) {
  const reason = content.some((part) => part.type === "tool-call") ? "tool-calls" : stop;
  if (version === 5) {
    const usage = { inputTokens: input, outputTokens: output, cachedInputTokens: cached };
    return { finishReason: reason, usage };
  }
  const usage = {
    inputTokens: { total: input, cacheRead: cached },
    outputTokens: { total: output },
  };
  return { finishReason: { unified: reason, raw: reason }, usage };
}

function streamParts(part, id, chunk) {
  if (part.type !== "text" && part.type !== "reasoning") return [part];
  const deltas = part.text.match(new RegExp(`[^]{1,${chunk}}`, "g")) ?? [];
  return [
    { type: `${part.type}-start`, id },
    ...deltas.map((delta) => ({ type: `${part.type}-delta`, id, delta })),
    { type: `${part.type}-end`, id },
  ];
}

/** Each reply is a text, a list of content parts or an error to throw. The last one repeats. */
function scriptedModel(version, replies, options = {}) {
  const { chunk = 3, modelId = "test" } = options;
  const calls = [];
  const next = (params) => {
    const reply = replies[Math.min(calls.push(params), replies.length) - 1];
    if (reply instanceof Error) throw reply;
    return typeof reply === "string" ? [{ type: "text", text: reply }] : reply;
  };
  return {
    specificationVersion: `v${version - 3}`,
    provider: "scripted",
    modelId,
    supportedUrls: {},
    calls,
    async doGenerate(params) {
      const content = next(params);
      return { content, ...ending(version, content, options), warnings: [] };
    },
    async doStream(params) {
      const content = next(params);
      const parts = content.flatMap((part, index) => streamParts(part, `part-${index}`, chunk));
      const finish = { type: "finish", ...ending(version, content, options) };
      return { stream: ReadableStream.from([...parts, finish]) };
    },
  };
}

export function toolCalls(toolName, inputs) {
  return inputs.map((input, index) => ({
    type: "tool-call",
    toolCallId: `call-${index}`,
    toolName,
    input: JSON.stringify(input),
  }));
}

export async function loadSdk(version) {
  const ai = await import(MODULES[version]);
  const shieldApi = await import(`${import.meta.resolve("callwarden/ai")}?ai=${MODULES[version]}`);
  return {
    ai,
    ...shieldApi,
    version,
    model: (replies, options) => scriptedModel(version, replies, options),
    /** Both run to the end, give `{text, parts}`, and reject if the model call fails. */
    modes: {
      async generateText(options) {
        const result = await ai.generateText({ prompt: "go", maxRetries: 0, ...options });
        return { text: result.text, parts: result.steps.flatMap((step) => step.content), result };
      },
      async streamText(options) {
        const result = ai.streamText({ prompt: "go", maxRetries: 0, onError() {}, ...options });
        const parts = await collect(result.fullStream);
        const failure = parts.find((part) => part.type === "error");
        if (failure) throw failure.error;
        return { text: await result.text, parts, result };
      },
    },
  };
}
