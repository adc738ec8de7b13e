const CAPACITY = 10_000;

/** A map that forgets its least recently used entries, so a long-lived worker does not grow. */
export class RecentMap<Value> {
  readonly #entries = new Map<string, Value>();

  get(key: string): Value | undefined {
    const value = this.#entries.get(key);
    if (value !== undefined) this.set(key, value);
    return value;
  }

  set(key: string, value: Value): void {
    this.#entries.delete(key);
    this.#entries.set(key, value);
    if (this.#entries.size > CAPACITY)
      this.#entries.delete(this.#entries.keys().next().value ?? "");
  }
}
