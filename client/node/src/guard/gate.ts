import { isOutage, ToolResultWithheldError, type ToolGuardError } from "../errors.js";
import { Admission, isHeld, type Guard } from "./admission.js";
import type { Invocation } from "./describe.js";
import type { Pass } from "./pass.js";
import { readResult } from "./results.js";

/** Stands in front of one tool. Its methods reject on abort, and with an error of `onEscalate`. */
export class Gate {
  readonly toolName: string;
  readonly options: Guard["options"];
  readonly #guard: Guard;

  constructor(guard: Guard, toolName: string) {
    this.toolName = toolName;
    this.options = guard.options;
    this.#guard = guard;
  }

  /** Resolves to a pass, or to why the tool must not run. */
  admit(call: Invocation): Promise<Pass | ToolGuardError> {
    return this.#admission(call).admit();
  }

  /** Resolves to what would stop the call now, if anything. It asks a person, and spends nothing. */
  prepare(call: Invocation): Promise<ToolGuardError | undefined> {
    return this.#admission(call).prepare();
  }

  /**
   * For a framework that takes only yes or no, and on a no goes on to the real check. A dry run
   * comes first, so that a denial is logged by that check alone. Rejects if the broker is away.
   */
  async mustPause(call: Invocation): Promise<boolean> {
    if (!(await this.#admission(call).wouldEscalate())) return false;
    const refusal = await this.prepare(call);
    if (refusal && isOutage(refusal.cause)) throw refusal.cause;
    return isHeld(refusal);
  }

  /** Hands on the result of a call that was allowed earlier, once the broker has seen it. */
  async observed(call: Invocation, result: unknown, read = readResult): Promise<unknown> {
    try {
      await this.#admission(call).observe(read(result).value);
      return result;
    } catch (cause) {
      throw new ToolResultWithheldError(this.toolName, cause);
    }
  }

  #admission(call: Invocation): Admission {
    return new Admission(this.#guard, this.toolName, call);
  }
}
