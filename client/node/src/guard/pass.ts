import { isInterrupt, messageOf, ToolResultWithheldError } from "../errors.js";
import type { Outcome } from "../protocol.js";
import type { Scope } from "../provenance/tracker.js";
import type { Warden } from "../warden.js";
import { fitText } from "../wire.js";
import type { Receipt } from "./describe.js";
import type { GuardOptions } from "./options.js";
import { readResult, type ReadResult } from "./results.js";

/** Far more than is stored, because the broker must see a secret whole to mask it. */
const MAX_ERROR_BYTES = 1024 * 1024;

export function isAsyncIterable(value: unknown): value is AsyncIterable<unknown> {
  return typeof value === "object" && value !== null && Symbol.asyncIterator in value;
}

interface Allow {
  toolName: string;
  scope: Scope;
  eventId: number;
  /** The sources under which the policy wants the result reported. */
  sources: string[];
  spent: GuardOptions["spent"];
}

/** Leave to run a tool once. It tells the broker how that ended, and what the tool said. */
export class Pass {
  /** A private copy of the arguments that were checked. */
  readonly args: unknown;
  readonly receipt: Receipt;
  readonly #warden: Warden;
  readonly #allow: Allow;
  readonly #start = performance.now();

  constructor(warden: Warden, args: unknown, receipt: Receipt, allow: Allow) {
    this.#warden = warden;
    this.args = args;
    this.receipt = receipt;
    this.#allow = allow;
  }

  async run(body: () => unknown, read?: ReadResult): Promise<unknown> {
    const result = await this.attempt(body);
    await this.returned(result, read);
    return result;
  }

  /** Reports a throw, and leaves it to the caller to report a result. */
  async attempt(body: () => unknown): Promise<unknown> {
    try {
      return await body();
    } catch (error) {
      await this.#threw(error);
      throw error;
    }
  }

  /** Passes on a stream. Frameworks differ on whether its last yield or its return is the result. */
  async *relay(source: AsyncIterable<unknown>, resultIs: "yield" | "return", read?: ReadResult) {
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
      if (failure) await this.#threw(failure.error);
      else await this.returned(ends[resultIs], read);
    }
  }

  async returned(result: unknown, read = readResult): Promise<void> {
    const { value, error } = read(result);
    if (error !== undefined) this.failed(error);
    else if (this.#allow.spent) await this.#settle(result);
    else this.completed();
    if (this.#allow.sources.length > 0) await this.#observe(value);
  }

  completed(): void {
    this.#warden.report(this.#outcome(true));
  }

  failed(error: unknown): void {
    const text = fitText(messageOf(error), MAX_ERROR_BYTES);
    this.#warden.report({ ...this.#outcome(false), error: text });
  }

  /** The model reads an error's message too. The error itself must get through, whatever happens. */
  async #threw(error: unknown): Promise<void> {
    // The call has not ended: it goes on when its graph is resumed.
    if (isInterrupt(error)) return;
    this.failed(error);
    await this.#observe(messageOf(error)).catch(() => undefined);
  }

  /** The model must not act on a value before the broker knows where it came from. */
  async #observe(value: unknown): Promise<void> {
    const { toolName, scope, eventId, sources } = this.#allow;
    try {
      for (const source of sources)
        await this.#warden.observe({ ...scope, eventId, source, value });
    } catch (cause) {
      throw new ToolResultWithheldError(toolName, cause);
    }
  }

  async #settle(result: unknown): Promise<void> {
    const outcome = this.#outcome(true);
    try {
      outcome.amount = this.#allow.spent?.(result);
    } catch (error) {
      // The tool has run, so its result must get through. The estimate stays charged.
      process.emitWarning(`callwarden could not settle a call: ${messageOf(error)}`);
    }
    await this.#warden.settle(outcome);
  }

  #outcome(ok: boolean): Outcome {
    const durationMs = Math.round(performance.now() - this.#start);
    return { eventId: this.#allow.eventId, ok, durationMs };
  }
}
