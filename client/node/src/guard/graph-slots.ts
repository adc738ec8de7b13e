// LangGraph numbers the graphs that a node invokes and the questions that it asks, as they come, and
// finds checkpoints and answers by those numbers. A call that is skipped or late in a resumed node
// would shift the numbers, so each call is given its own again.
import { AsyncLocalStorage } from "node:async_hooks";
import type { Scratchpad } from "./langgraph.js";

export interface Slots {
  subgraphs: number[];
  answers: number[];
}

interface Turn {
  key: string;
  earlier: Slots;
  drawn: Slots;
}

const turns = new AsyncLocalStorage<Turn & { owner: NodeSlots }>();

class Counter {
  readonly taken = new Set<number>();
  readonly #kind: keyof Slots;
  #fresh: number;

  constructor(kind: keyof Slots, first: number) {
    this.#kind = kind;
    this.#fresh = first;
  }

  next(turn: Turn | undefined): number {
    while (this.taken.has(this.#fresh)) this.#fresh++;
    return turn?.earlier[this.#kind][turn.drawn[this.#kind].length] ?? this.#fresh;
  }

  draw(turn: Turn | undefined): number {
    const slot = this.next(turn);
    this.taken.add(slot);
    turn?.drawn[this.#kind].push(slot);
    return slot;
  }
}

export class NodeSlots {
  readonly #subgraphs: Counter;
  readonly #answers: Counter;
  #newAnswer = { slot: 0, askers: [] as string[] };

  constructor(pad: Scratchpad) {
    this.#subgraphs = new Counter("subgraphs", pad.subgraphCounter);
    this.#answers = new Counter("answers", pad.interruptCounter + 1);
    // LangGraph reads this counter, and then adds one to it.
    Object.defineProperty(pad, "subgraphCounter", {
      get: () => this.#subgraphs.next(this.#turn()),
      set: () => this.#subgraphs.draw(this.#turn()),
    });
    this.#watchQuestions(pad);
  }

  reserve({ subgraphs, answers }: Slots): void {
    for (const slot of subgraphs) this.#subgraphs.taken.add(slot);
    for (const slot of answers) this.#answers.taken.add(slot);
  }

  /** The resume's value is only for the calls, if there are any, whose question was shown. */
  address(slot: number, askers: string[]): void {
    this.#newAnswer = { slot, askers };
  }

  /** Of the node's resume values, those up to the last that anyone has asked for. */
  inUse(answers: unknown[]): unknown[] {
    return answers.slice(0, Math.max(this.#newAnswer.slot - 1, ...this.#answers.taken) + 1);
  }

  /** `work` is given the `earlier` numbers first, and each number is added to `drawn`. */
  turn<Result>(turn: Turn, work: () => Result): Result {
    return turns.run({ ...turn, owner: this }, work);
  }

  #turn(): Turn | undefined {
    const turn = turns.getStore();
    return turn?.owner === this ? turn : undefined;
  }

  #seesNewAnswer(): boolean {
    const { askers } = this.#newAnswer;
    return askers.length === 0 || askers.includes(this.#turn()?.key ?? "");
  }

  #drawAnswer(): number {
    const isNew = this.#answers.next(this.#turn()) >= this.#newAnswer.slot;
    return isNew && !this.#seesNewAnswer() ? Infinity : this.#answers.draw(this.#turn());
  }

  /** LangGraph adds one to this counter, and then reads it. For a retry it sets it back to -1. */
  #watchQuestions(pad: Scratchpad): void {
    let { interruptCounter } = pad;
    const { nullResume } = pad;
    const count = (value: number) => {
      if (value >= 0) interruptCounter = this.#drawAnswer();
      else Object.defineProperty(pad, "interruptCounter", { value, writable: true });
    };
    Object.defineProperties(pad, {
      interruptCounter: { get: () => interruptCounter, set: count },
      nullResume: {
        get: () => (this.#seesNewAnswer() ? nullResume : undefined),
        configurable: true,
      },
    });
  }
}
