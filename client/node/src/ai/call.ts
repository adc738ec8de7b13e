import { messageOf } from "../errors.js";
import type { OwnEvent } from "../protocol.js";
import type { Request } from "../request.js";
import type { Warden } from "../warden.js";
import { ShieldBlockedError } from "./errors.js";
import type { Finding } from "./screen.js";
import type { Params, Tokens } from "./sdk.js";

/** The middlewares hand one params object down, so that is what finds a call. */
const calls = new WeakMap<Params, ModelCall>();

/** What the middlewares share about one model call, and its voice in the audit trail. */
export class ModelCall {
  readonly warden: Warden;
  readonly model: string;
  readonly ids: Request;
  /** Set when an answer was paid for and then withheld. */
  withheldTokens: Tokens | undefined;

  constructor(warden: Warden, model: string, ids: Request) {
    this.warden = warden;
    this.model = model;
    this.ids = ids;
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

  /** Rejects if the event cannot be logged. */
  async record(type: OwnEvent["type"], details?: OwnEvent["details"]): Promise<void> {
    await this.warden.record({ type, ...this.ids, details: { model: this.model, ...details } });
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
