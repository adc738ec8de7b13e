import { randomUUID } from "node:crypto";
import { Connection, type Endpoint } from "./connection.js";
import { findEndpoint, type ConnectOptions } from "./endpoint.js";
import { isOutage, messageOf } from "./errors.js";
import { look, type FileFacts, type Look } from "./files.js";
import type {
  ApprovalStatus,
  Check,
  Decision,
  Hello,
  Observation,
  OriginsQuery,
  Outcome,
  OwnEvent,
} from "./protocol.js";
import { fitValue } from "./provenance/value.js";
import { completeIds } from "./request.js";

/** A long wait is made of several, so that a frozen broker is noticed. */
const LONGEST_HOLD_MS = 30_000;

/** A worker's connection to the broker. It connects on first use. */
export class Warden {
  /** @internal */
  protected readonly connection: Connection;

  /** @internal */
  constructor(endpoint: Endpoint) {
    this.connection = new Connection(endpoint);
  }

  hello(): Promise<Hello> {
    return this.connection.repeatable("hello", {});
  }

  /** Asks whether a call may run. A refusal is a result; only a failure to ask rejects. */
  async check(check: Check): Promise<Decision> {
    const attempt = check.attempt ?? randomUUID();
    const call = Object.assign({ attempt }, check, completeIds(check));
    for (let files: FileFacts = {}; ;) {
      const params = { ...call, files };
      const again = () => ({ ...params, resend: true });
      const answer = await this.connection.call<Decision | Look>("check", params, { again });
      if (answer.decision !== "look") return answer;
      files = await look(answer, files);
    }
  }

  /** Resolves as soon as the approval is not pending, or with `pending` after `timeoutMs`. */
  async wait(approvalId: string, timeoutMs: number, signal?: AbortSignal): Promise<ApprovalStatus> {
    const end = performance.now() + timeoutMs;
    for (;;) {
      const status = await this.#hold(approvalId, end, signal);
      if (status !== "pending" || performance.now() >= end) return status;
    }
  }

  /** Logs how an allowed call ended, and settles its charge if `amount` is given. */
  finish(outcome: Outcome): Promise<{ eventId: number }> {
    return this.connection.call("finish", outcome, { again: () => ({ ...outcome, resend: true }) });
  }

  /** As `finish`, but delivered in the background, however long the broker is away. */
  report(outcome: Outcome): void {
    this.connection.post("finish", outcome, () => ({ ...outcome, resend: true }));
  }

  /**
   * As `finish`, for work whose result must get through whatever happens here. It waits, so that the
   * next call in any process finds the charge corrected. After a failure it goes on as `report`.
   * @internal
   */
  async settle(outcome: Outcome): Promise<void> {
    try {
      await this.finish(outcome);
    } catch (error) {
      process.emitWarning(`callwarden could not settle a call: ${messageOf(error)}`);
      // Unless the broker was away, it is the amount that it refused.
      const amount = isOutage(error) ? outcome.amount : undefined;
      this.report({ ...outcome, amount, resend: true });
    }
  }

  /** Adds an event of the caller's own to the audit trail. */
  record(event: OwnEvent): Promise<{ eventId: number }> {
    return this.connection.repeatable("record", { ...event, ...completeIds(event) });
  }

  /** Says that a value came from a source, for the policy's `from` and `not_from` tests. */
  observe(observation: Observation): Promise<{ wanted: boolean; partial?: boolean }> {
    const { requestId, sessionId } = completeIds(observation);
    const fitted = observation.value === undefined ? {} : fitValue(observation.value);
    const params = { ...observation, ...fitted, requestId, sessionId };
    return this.connection.repeatable("observe", params);
  }

  /** The sources that vouch for a value, in its request or session. */
  origins(query: OriginsQuery): Promise<{ sources: string[]; partial?: boolean }> {
    const { requestId, sessionId } = completeIds(query);
    return this.connection.repeatable("origins", { ...query, requestId, sessionId });
  }

  /** Rejects calls in flight and later ones, but still delivers reports. No process needs it to exit. */
  close(): void {
    this.connection.close();
  }

  async #hold(approvalId: string, end: number, signal?: AbortSignal): Promise<ApprovalStatus> {
    const holdEnd = Math.min(end, performance.now() + LONGEST_HOLD_MS);
    const left = () => Math.max(0, Math.ceil(holdEnd - performance.now()));
    const again = () => ({ approvalId, timeoutMs: left() });
    const options = { again, holdMs: left(), signal };
    const reply = await this.connection.call<{ status: ApprovalStatus }>("wait", again(), options);
    return reply.status;
  }
}

export function connect(options: ConnectOptions = {}): Warden {
  return new Warden(findEndpoint("agent", options));
}

let shared: Warden | undefined;

/** Made at the first call and not at import, by when a program has loaded its environment. */
export function defaultWarden(): Warden {
  return (shared ??= connect());
}
