// LangGraph numbers the graphs that a node invokes as they start, and finds their checkpoints by
// that number. A call that is skipped or late in a resumed node would shift the numbers, so each
// call is given its own again.
import { AsyncLocalStorage } from "node:async_hooks";

const turns = new AsyncLocalStorage<{ slots: SubgraphSlots; earlier: number[]; drawn: number[] }>();

export class SubgraphSlots {
  readonly #taken = new Set<number>();
  #fresh: number;

  /** LangGraph reads the counter, and then adds one to it. */
  constructor(pad: { subgraphCounter: number }) {
    this.#fresh = pad.subgraphCounter;
    Object.defineProperty(pad, "subgraphCounter", {
      get: () => this.#next(),
      set: () => this.#draw(),
    });
  }

  reserve(slots: number[]): void {
    for (const slot of slots) this.#taken.add(slot);
  }

  /** Graphs that `work` starts get the `earlier` numbers first, and each is added to `drawn`. */
  turn<Result>(earlier: number[], drawn: number[], work: () => Result): Result {
    return turns.run({ slots: this, earlier, drawn }, work);
  }

  #turn() {
    const turn = turns.getStore();
    return turn?.slots === this ? turn : undefined;
  }

  #next(): number {
    while (this.#taken.has(this.#fresh)) this.#fresh++;
    const turn = this.#turn();
    return turn?.earlier[turn.drawn.length] ?? this.#fresh;
  }

  #draw(): void {
    const slot = this.#next();
    this.#taken.add(slot);
    this.#turn()?.drawn.push(slot);
  }
}
