// A stream that the shield stops must not look like a short answer: `result.text` has to reject.
// AI SDK 6 and 7 do that for an error that is marked as a `NoOutputGeneratedError`. Version 5 gives
// a middleware no way to (a stream that fails leaves `text` pending for ever), so there the class of
// `streamText`'s results is taught to look for the shield's errors.
import { createRequire } from "node:module";
import { setImmediate } from "node:timers/promises";
import type * as ai from "ai";
import { BrokerError } from "../errors.js";
import { ShieldBlockedError, ShieldBudgetError, ShieldRepairError } from "./errors.js";
import type { Middleware } from "./sdk.js";

const NO_OUTPUT = Symbol.for("vercel.ai.error.AI_NoOutputGeneratedError");
const REFUSALS = [ShieldBlockedError, ShieldBudgetError, ShieldRepairError, BrokerError];

const stops = new WeakSet<object>();

/** Whatever a guardrail throws stops the call as a block does. */
export function noteGuardrailError(error: unknown): void {
  if (error instanceof Object) stops.add(error);
}

/** Marks an error as the reason why a stream has no result. */
export function asStop(thrown: unknown): object {
  const canMark = thrown instanceof Object && Object.isExtensible(thrown);
  const error = canMark ? thrown : new Error("the answer was withheld", { cause: thrown });
  stops.add(error);
  return Object.defineProperty(error, NO_OUTPUT, { value: true, configurable: true });
}

/** Without it, a refusal in a later step would leave the text of the step before as the result. */
export const markRefusals: Middleware = {
  async wrapStream({ doStream }) {
    try {
      return await doStream();
    } catch (error) {
      const isRefusal = REFUSALS.some((refusal) => error instanceof refusal);
      throw isRefusal || stops.has(error as object) ? asStop(error) : error;
    }
  },
};

interface StreamResult {
  fullStream: AsyncIterable<{ type: string; error?: unknown }>;
}

async function throwAtStop({ fullStream }: StreamResult): Promise<void> {
  for await (const { type, error } of fullStream) {
    if (type === "error" && stops.has(error as object)) throw error;
  }
}

/** `text`, `content` and the other promises of the answer all come from `steps`. */
function rejectStepsOnStop(results: object): void {
  const original = Object.getOwnPropertyDescriptor(results, "steps");
  Object.defineProperty(results, "steps", {
    async get(this: StreamResult): Promise<unknown> {
      const reading = throwAtStop(this);
      const steps = original?.get?.call(this) as Promise<unknown>;
      reading.catch(() => undefined);
      await steps.catch(() => undefined);
      // All parts are out by now. The end is not: it waits for `onFinish`, which may wait for this.
      await Promise.race([reading, setImmediate()]);
      return steps;
    },
  });
}

/** A program that requires the SDK has a second copy of it, with a class of its own. */
function copiesOf(sdk: typeof ai): (typeof ai)[] {
  try {
    const require = createRequire(import.meta.url);
    const required = require.cache[require.resolve("ai")];
    return required ? [sdk, required.exports as typeof ai] : [sdk];
  } catch {
    // A bundle, which has no files to resolve.
    return [sdk];
  }
}

const taught = new WeakSet<object>();

export function teachVersion5(sdk: typeof ai): void {
  for (const { streamText } of copiesOf(sdk)) {
    if (taught.has(streamText)) continue;
    taught.add(streamText);
    // The class is not exported. With no prompt, this call fails before it reaches the model.
    const unused = { model: { specificationVersion: "v2" }, onError() {} };
    rejectStepsOnStop(Reflect.getPrototypeOf(streamText(unused as never)) as object);
  }
}
