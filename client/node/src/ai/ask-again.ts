// Asks the model again while its answer is not the JSON that the call wants. Each attempt is a call
// of its own, reserved, screened and logged. Only this one step is repeated, so no tool runs twice.
import { ModelCall } from "./call.js";
import { ShieldRepairError } from "./errors.js";
import type { Repair } from "./repair.js";
import type { Ending, Generated, Message, Middleware, Params, StreamPart } from "./sdk.js";
import { addUsage, tokensOf } from "./usage.js";

interface Attempt<Result> {
  text: string;
  /** Absent when the answer failed, or is not the last word because it calls a tool. */
  ending: Ending | undefined;
  /** The result, with the usage of earlier attempts added. */
  deliver: (earlierUsage: unknown) => Result;
}

const callsTool = (part: StreamPart | Generated["content"][number]) =>
  part.type === "tool-approval-request" || (part.type === "tool-call" && !part.providerExecuted);

/** Throws if a guardrail withheld the answer. */
async function readWhole(stream: ReadableStream<StreamPart>, call: ModelCall) {
  const parts: StreamPart[] = [];
  for await (const part of stream) parts.push(part);
  if (call.withheld) throw call.withheld.error;
  return parts;
}

function replay(parts: StreamPart[]): ReadableStream<StreamPart> {
  return new ReadableStream({
    start(controller) {
      for (const part of parts) controller.enqueue(part);
      controller.close();
    },
  });
}

function feedback(repair: Repair, text: string, flaw: string): Message[] {
  const ask = `Your last answer could not be used: ${flaw}\nAnswer again, with nothing but the JSON.`;
  const shown = repair.includePartialInRetry && text.trim() !== "";
  return [
    ...(shown ? [{ role: "assistant", content: [{ type: "text", text }] } as Message] : []),
    { role: "user", content: [{ type: "text", text: ask }] },
  ];
}

function totalOf(endings: Ending[]): ShieldRepairError["usage"] {
  const all = endings.map(tokensOf);
  if (all.includes(undefined)) return undefined;
  const { input = 0, output = 0 } = all.reduce(addUsage) ?? {};
  return { inputTokens: input, outputTokens: output, totalTokens: input + output };
}

async function untilValid<Result>(
  first: Params,
  repair: Repair,
  attempt: (params: Params) => Promise<Attempt<Result>>,
): Promise<Result> {
  const failed: Ending[] = [];
  for (let params = first; ;) {
    const call = ModelCall.of(params);
    const { text, ending, deliver } = await attempt(params);
    const attempts = failed.length + 1;
    if (!ending || call.flaw === undefined) {
      if (ending && (attempts > 1 || call.mending)) await call.note("repair.success", { attempts });
      return deliver(failed.map(({ usage }) => usage).reduce<unknown>(addUsage, undefined));
    }
    failed.push(ending);
    if (attempts > repair.maxAttempts) {
      await call.note("repair.failed", { attempts });
      const usage = totalOf(failed);
      throw new ShieldRepairError({ partialText: text, attempts, lastError: call.flaw, usage });
    }
    void call.note("repair.attempt", { attempt: attempts });
    const prompt = [...first.prompt, ...feedback(repair, text, call.flaw)];
    params = new ModelCall(call.context).attachTo({ ...first, prompt });
  }
}

export const askAgain: Middleware = {
  async wrapGenerate({ params, model, doGenerate }) {
    const { repair } = ModelCall.of(params).context;
    if (!repair?.findFlaw) return doGenerate();
    return untilValid(params, repair, async (next) => {
      const result = await model.doGenerate(next);
      return {
        text: result.content.map((part) => (part.type === "text" ? part.text : "")).join(""),
        ending: result.content.some(callsTool) ? undefined : result,
        deliver: (earlier) => ({ ...result, usage: addUsage(earlier, result.usage) }),
      };
    });
  },
  async wrapStream({ params, model, doStream }) {
    const { repair } = ModelCall.of(params).context;
    if (!repair?.findFlaw) return doStream();
    return untilValid(params, repair, async (next) => {
      const result = await model.doStream(next);
      const parts = await readWhole(result.stream, ModelCall.of(next));
      const isFinal = !parts.some((part) => part.type === "error" || callsTool(part));
      const adding = (earlier: unknown) => (part: StreamPart) =>
        part.type === "finish" ? { ...part, usage: addUsage(earlier, part.usage) } : part;
      return {
        text: parts.map((part) => (part.type === "text-delta" ? part.delta : "")).join(""),
        ending: isFinal ? parts.find((part) => part.type === "finish") : undefined,
        deliver: (earlier) => ({ ...result, stream: replay(parts.map(adding(earlier))) }),
      };
    });
  },
};
