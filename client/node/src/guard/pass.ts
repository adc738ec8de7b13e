import { messageOf } from "../errors.js";
import type { Outcome } from "../protocol.js";
import type { Warden } from "../warden.js";
import { fitText } from "../wire.js";
import type { GuardOptions } from "./options.js";

export function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.asyncIterator in value;
}

/** Leave to run a tool once. It tells the broker how that ended. */
export class Pass {
  /** A private copy of the arguments that were checked. */
  readonly args: unknown;
  readonly #warden: Warden;
  readonly #eventId: number;
  readonly #spent: GuardOptions["spent"];
  readonly #start = performance.now();

  constructor(warden: Warden, eventId: number, args: unknown, spent: GuardOptions["spent"]) {
    this.#warden = warden;
    this.#eventId = eventId;
    this.args = args;
    this.#spent = spent;
  }

  async run(body: () => unknown): Promise<unknown> {
    const result = await this.attempt(body);
    await this.completed(result);
    return result;
  }

  /** Reports a failure, and leaves it to the caller to report success. */
  async attempt(body: () => unknown): Promise<unknown> {
    try {
      return await body();
    } catch (error) {
      this.failed(error);
      throw error;
    }
  }

  /** Passes on a stream. Frameworks differ on whether its last yield or its return is the result. */
  async *relay(source: AsyncIterable<unknown>, resultIs: "yield" | "return") {
    const ends: { yield?: unknown; return?: unknown } = {};
    let failure: { error: unknown } | undefined = { error: "the stream was not read to its end" };
    const keepingReturn = async function* () {
      ends.return = yield* source;
    };
    try {
      for await (const item of keepingReturn()) yield (ends.yield = item);
      failure = undefined;
      return ends.return;
    } catch (error) {
      failure = { error };
      throw error;
    } finally {
      if (failure) this.failed(failure.error);
      else await this.completed(ends[resultIs]);
    }
  }

  completed(result: unknown): Promise<void> | undefined {
    if (this.#spent) return this.#settle(result);
    this.#warden.report(this.#outcome(true));
    return undefined;
  }

  failed(error: unknown): void {
    this.#warden.report({ ...this.#outcome(false), error: fitText(messageOf(error), 4096) });
  }

  /** Waits for the broker, so that the next call in any process finds the charge corrected. */
  async #settle(result: unknown): Promise<void> {
    const outcome = this.#outcome(true);
    try {
      await this.#warden.finish({ ...outcome, amount: this.#spent?.(result) });
    } catch (error) {
      // The tool has run, so its result must get through. The estimate stays charged.
      process.emitWarning(`callwarden could not settle a call: ${messageOf(error)}`);
      this.#warden.report(outcome);
    }
  }

  #outcome(ok: boolean): Outcome {
    return { eventId: this.#eventId, ok, durationMs: Math.round(performance.now() - this.#start) };
  }
}
