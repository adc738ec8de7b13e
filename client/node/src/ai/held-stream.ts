// A stream that the shield stops must not look like a short answer: `result.text` has to reject.
import { BrokerError } from "../errors.js";
import { ModelCall } from "./call.js";
import { ShieldBlockedError, ShieldBudgetError, ShieldRepairError } from "./errors.js";
import { asNoOutput, type Middleware, type StreamPart } from "./sdk.js";

/** Throws if a guardrail withheld the answer. */
export async function readWhole(stream: ReadableStream<StreamPart>, call: ModelCall) {
  const parts: StreamPart[] = [];
  for await (const part of stream) parts.push(part);
  if (call.withheld) throw call.withheld.error;
  return parts;
}

export function replay(parts: StreamPart[]): ReadableStream<StreamPart> {
  return new ReadableStream({
    start(controller) {
      for (const part of parts) controller.enqueue(part);
      controller.close();
    },
  });
}

/** AI SDK 5 rejects only for a stream that never began, so it gets none that may yet be blocked. */
export const holdForVersion5: Middleware = {
  async wrapStream({ params, model, doStream }) {
    const result = await doStream();
    if ((model.specificationVersion as string) !== "v2") return result;
    return { ...result, stream: replay(await readWhole(result.stream, ModelCall.of(params))) };
  },
};

const REFUSALS = [ShieldBlockedError, ShieldBudgetError, ShieldRepairError, BrokerError];

/** Without it, a refusal in a later step would leave the text of the step before as the result. */
export const markRefusals: Middleware = {
  async wrapStream({ doStream }) {
    try {
      return await doStream();
    } catch (error) {
      throw REFUSALS.some((refusal) => error instanceof refusal) ? asNoOutput(error) : error;
    }
  },
};
