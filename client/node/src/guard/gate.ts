import type { ToolGuardError } from "../errors.js";
import { Admission, isHeld, type Guard } from "./admission.js";
import type { Invocation } from "./describe.js";
import type { Pass } from "./pass.js";

/** Stands in front of one tool. Its methods reject on abort, and with an error of `onEscalate`. */
export class Gate {
  readonly toolName: string;
  readonly options: Guard["options"];
  readonly #guard: Guard;
  /** Refusals of prepared checks, by holder and call id. To ask again would log each one twice. */
  readonly #refusals = new WeakMap<object, Map<unknown, ToolGuardError>>();

  constructor(guard: Guard, toolName: string) {
    this.toolName = toolName;
    this.options = guard.options;
    this.#guard = guard;
  }

  /** Resolves to a pass, or to why the tool must not run. */
  admit(call: Invocation): Promise<Pass | ToolGuardError> {
    const refusals = this.#refusals.get(call.holder as object);
    const refusal = refusals?.get(call.callId);
    refusals?.delete(call.callId);
    return refusal ? Promise.resolve(refusal) : this.#admission(call).admit();
  }

  /** Resolves to what would stop the call now, if anything. It asks a person, and spends nothing. */
  prepare(call: Invocation): Promise<ToolGuardError | undefined> {
    return this.#admission(call).prepare();
  }

  /** For a framework that takes only yes or no: a refusal is kept for the call that follows. */
  mustPause({ holder, callId }: Invocation, refusal: ToolGuardError | undefined): boolean {
    if (refusal && !isHeld(refusal) && typeof holder === "object" && holder !== null) {
      const refusals = this.#refusals.get(holder) ?? new Map<unknown, ToolGuardError>();
      this.#refusals.set(holder, refusals.set(callId, refusal));
    }
    return isHeld(refusal);
  }

  observe(call: Invocation, value: unknown): Promise<void> {
    return this.#admission(call).observe(value);
  }

  #admission(call: Invocation): Admission {
    return new Admission(this.#guard, this.toolName, call);
  }
}
