import { isOutage } from "../errors.js";
import { completeIds, currentRequest, newRequestId, type RequestIds } from "../request.js";
import { defaultWarden, type Warden } from "../warden.js";
import { labelOf, labelsOf, sourceOf, union, type LabelInput, type Labelled } from "./labels.js";
import { wordsOf } from "./value.js";

export type Scope = Pick<RequestIds, "requestId" | "sessionId">;

/** Reports a value for each of its labels that the policy names. Nothing else leaves the worker. */
export async function reportLabelled(warden: Warden, scope: Scope, { value, labels }: Labelled) {
  if (value === undefined) return;
  for (const source of labels.map(sourceOf)) {
    const { wanted } = await warden.observe({ ...scope, source });
    if (wanted) await warden.observe({ ...scope, source, value });
  }
}

export interface ProvenanceTrackerOptions {
  /** The session for calls that name none. Give the same one in each process. Default: a new id. */
  sessionId?: string;
  /** By default, the connection of the guard that last used the tracker. */
  warden?: Warden;
  /** These five are theAuth's, and are ignored: the broker has its own matching and limits. */
  substringMatch?: boolean;
  minTextLength?: number;
  maxTextEntries?: number;
  maxTextBytes?: number;
  maxSubstringLength?: number;
}

/** Ties guards together, so that what one tool returned is known when another is checked. */
export class ProvenanceTracker {
  readonly sessionId: string;
  #warden: Warden | undefined;
  /** The scope of the last guarded call, for use outside any request. */
  #lastScope: Scope = {};
  readonly #unsent = new Set<Labelled & { scope: Scope | undefined }>();

  constructor({ sessionId = newRequestId(), warden }: ProvenanceTrackerOptions = {}) {
    this.sessionId = sessionId;
    this.#warden = warden;
  }

  /** Says where a value came from. The broker hears of it before the next guarded call. */
  track<T>(value: T, labels: LabelInput): T {
    this.#unsent.add({ value, labels: union(labels), scope: currentRequest() && this.#scope() });
    return value;
  }

  trackResult<T>(toolName: string, result: T, inherited: readonly string[] = []): T {
    return this.track(result, [`tool_output:${toolName}`, ...inherited]);
  }

  /** Resolves once the broker has all that was tracked, so that other processes meet it. */
  flush(): Promise<void> {
    return this.#send(this.#warden ?? defaultWarden(), this.#scope());
  }

  /** The labels of a value: its own, and the sources that the broker saw any part of it from. */
  async labelsOf(value: unknown): Promise<string[]> {
    await this.flush();
    const [warden, scope] = [this.#warden ?? defaultWarden(), this.#scope()];
    const asked = wordsOf(value).map((word) => warden.origins({ ...scope, value: word }));
    const sources = (await Promise.all(asked)).flatMap((origins) => origins.sources);
    return union(labelsOf(value), sources.map(labelOf));
  }

  /** @internal */
  beforeCall(warden: Warden, scope: Scope): Promise<void> {
    this.#warden = warden;
    this.#lastScope = scope;
    return this.#send(warden, scope);
  }

  #scope(): Scope {
    const { requestId, sessionId } = completeIds(currentRequest() ? {} : this.#lastScope);
    return { requestId, sessionId: sessionId ?? this.sessionId };
  }

  /** An entry stays until it is stored, so a call beside this one cannot overtake it. */
  async #send(warden: Warden, scope: Scope): Promise<void> {
    const sending = Array.from(this.#unsent, async (entry) => {
      try {
        await reportLabelled(warden, entry.scope ?? scope, entry);
      } catch (error) {
        // A label that the broker refuses would otherwise fail every later call.
        if (!isOutage(error)) this.#unsent.delete(entry);
        throw error;
      }
      this.#unsent.delete(entry);
    });
    await Promise.all(sending);
  }
}
