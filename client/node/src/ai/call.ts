import { messageOf } from "../errors.js";
import type { Decision, OwnEvent } from "../protocol.js";
import type { Request } from "../request.js";
import type { Warden } from "../warden.js";
import type { Json } from "../wire.js";
import { ShieldBlockedError } from "./errors.js";
import type { Listener } from "./listeners.js";
import type { Repair } from "./repair.js";
import type { Finding } from "./screen.js";
import type { Message, Params } from "./sdk.js";
import type { Tokens } from "./usage.js";

/** The middlewares hand one params object down, so that is what finds a call. */
const calls = new WeakMap<Params, ModelCall>();

/** What stays the same when the model is asked again. */
export interface CallContext {
  warden: Warden;
  model: string;
  /** For the trail and the budget, with the missing ones made up. */
  ids: Request;
  /** Those that the caller gave, which its tools can have too. */
  statedIds: Partial<Request>;
  /** As the caller gave it. */
  prompt: Message[];
  metadata: Json | undefined;
  repair: Repair | undefined;
  listener: Listener | undefined;
}

/** What the middlewares share about one model call, and its voice in the audit trail. */
export class ModelCall {
  readonly context: CallContext;
  allow: Decision | undefined;
  /** The provider has been called. */
  invoked = false;
  /** Set when a guardrail withheld the answer, which was still paid for. */
  withheld: { error: unknown; tokens?: Tokens } | undefined;
  /** Absent when the answer had no broken JSON. */
  mending: "success" | "failed" | undefined;
  /** Why the answer is not the JSON that was asked for. */
  flaw: string | undefined;

  constructor(context: CallContext) {
    this.context = context;
  }

  static of(params: Params): ModelCall {
    const call = calls.get(params);
    if (!call) throw new Error("a model call did not pass the shield's input guards");
    return call;
  }

  attachTo(params: Params): Params {
    calls.set(params, this);
    return params;
  }

  /** Tells the listeners in this process, and not the broker. */
  announce(type: string, details?: OwnEvent["details"]): void {
    const { listener, ids, model, metadata } = this.context;
    listener?.({ type, ...ids, modelId: model, details: { metadata, ...details } });
  }

  /** Rejects if the event cannot be logged. */
  async record(type: OwnEvent["type"], details?: OwnEvent["details"]): Promise<void> {
    const { warden, ids, model } = this.context;
    this.announce(type, details);
    await warden.record({ type, ...ids, details: { model, ...details } });
  }

  /** For events whose loss must not cost the caller an answer, or hide a better error. */
  note(type: OwnEvent["type"], details?: OwnEvent["details"]): Promise<void> {
    return this.record(type, details).catch(warnOf(`log ${type}`));
  }

  noteFindings(stage: "input" | "output", findings: Iterable<Finding>): void {
    for (const { guard, kind, action, matches } of findings) {
      void this.note("guard.triggered", { stage, guard, kind, action, matches });
    }
  }

  /** An error's message may quote the prompt, so only its name is logged. */
  noteFailure(stage: "input" | "output", error: unknown): Promise<void> {
    if (error instanceof ShieldBlockedError) {
      return this.note("request.blocked", { stage, guard: error.guard });
    }
    return this.note("request.failed", { error: nameOf(error) });
  }
}

export function nameOf(error: unknown): string {
  return error instanceof Error ? error.name : "Error";
}

export function warnOf(task: string): (error: unknown) => void {
  return (error) => process.emitWarning(`callwarden could not ${task}: ${messageOf(error)}`);
}
