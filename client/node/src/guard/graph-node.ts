// The guarded calls of one LangGraph node. A resumed graph starts the whole node again, so when one
// call pauses, the others leave their results for it, and a call that was allowed leaves its receipt.
import { AsyncLocalStorage } from "node:async_hooks";
import { setImmediate as nextTurn } from "node:timers/promises";
import { isInterrupt, messageOf } from "../errors.js";
import type { Receipt } from "./describe.js";
import { digestOf, Notebook, packResult } from "./graph-notes.js";
import type { Ended, Note, StoredNote, TaskConfig } from "./graph-notes.js";
import { NodeSlots, type Slots } from "./graph-slots.js";
import { isGuardsPause, type Scratchpad } from "./langgraph.js";

interface NodeConfig extends TaskConfig {
  __pregel_scratchpad: Scratchpad;
  __pregel_resuming?: boolean;
  __pregel_send?: (writes: [string, unknown][]) => void;
}

/** What is known of a call from earlier runs of its node. Its gate sets `receipt` on an allow. */
export interface Visit {
  receipt?: Receipt;
  ended?: Ended;
  /** Set if the notes could not be read. The call may have run already, so it must not now. */
  doubt?: { cause: unknown };
}

interface Call {
  toolName: string;
  callId: string | undefined;
  input: unknown;
}

type Work = (visit: Visit) => Promise<unknown>;

const nodes = new WeakMap<Scratchpad, NodeRun>();
const enclosing = new AsyncLocalStorage<NodeRun>();

class NodeRun {
  /** From 1. A retry policy starts the node again with the same scratchpad. */
  readonly attempt: number;
  readonly #notebook: Notebook;
  readonly #config: NodeConfig;
  readonly #pad: Scratchpad;
  readonly #slots: NodeSlots;
  readonly #earlier: Promise<StoredNote[]>;
  readonly #timesCalled = new Map<string, number>();
  readonly #running = new Set<Promise<unknown>>();
  readonly #unsaved: Note[] = [];
  /** The first, which is the one that the application is shown. */
  #interrupt: Error | undefined;
  #hasStopped = false;

  constructor(config: NodeConfig, attempt: number) {
    this.attempt = attempt;
    this.#notebook = new Notebook(config);
    this.#config = config;
    this.#pad = config.__pregel_scratchpad;
    this.#slots = new NodeSlots(this.#pad);
    this.#earlier = config.__pregel_resuming ? this.#read() : Promise.resolve([]);
  }

  /** The graph stops at the first interrupt, so none is thrown while another call still runs. */
  async run(call: Call, work: Work): Promise<unknown> {
    if (enclosing.getStore() === this) return this.#visit(call, work);
    if (this.#interrupt && this.#hasStopped) throw this.#interrupt;
    const running = enclosing.run(this, () => this.#visit(call, work));
    this.#running.add(running);
    try {
      return await running.finally(() => this.#running.delete(running));
    } catch (error) {
      if (!isInterrupt(error)) throw error;
      while (this.#running.size > 0) await Promise.allSettled(this.#running);
      // Another call's error goes first. If it ends the run, it must do so now and not at the resume.
      await nextTurn();
      this.#hasStopped = true;
      this.#keepAnswers();
      throw this.#interrupt ?? error;
    }
  }

  async #visit({ toolName, callId, input }: Call, work: Work): Promise<unknown> {
    const key = this.#keyOf(`${toolName} ${callId ?? ""}`);
    const digest = callId ? digestOf(input) : "";
    const { ended, paused, doubt } = await this.#recall(key, digest);
    if (ended || doubt) return work({ ended, doubt });
    const visit: Visit = { receipt: paused?.receipt };
    // Only a model's call ends in a message, which a checkpoint is sure to give back as it was.
    const keep = (end: Omit<Ended, "digest">) => {
      if (callId) this.#unsaved.push({ key, ended: { ...end, digest } });
    };
    try {
      const result = await this.#inOwnSlots(key, () => work(visit));
      keep(packResult(result));
      return result;
    } catch (error) {
      if (isInterrupt(error)) this.#notePause(key, error, visit);
      else if (visit.receipt && !steersGraph(error)) keep({ error: messageOf(error) });
      throw error;
    } finally {
      if (this.#interrupt) await this.#save();
    }
  }

  async #read(): Promise<StoredNote[]> {
    const { notes, asked, answered, hasFailed } = await this.#notebook.read();
    if (asked.some(isGuardsPause)) {
      // A value sent to resume a guard's pause must not answer a tool's own question.
      this.#pad.resume.splice(answered);
      delete this.#pad.nullResume;
    }
    // A replay may have dropped the answers.
    const known = Math.min(answered, this.#pad.resume.length);
    for (const { slots } of notes) {
      if (!slots) continue;
      slots.answers = slots.answers.filter((slot) => slot < known);
      this.#slots.reserve(slots);
    }
    const shown = asked.map(digestOf);
    const askers = notes.filter(({ paused }) => paused?.questions.some((q) => shown.includes(q)));
    this.#slots.address(
      known,
      askers.map(({ key }) => key),
    );
    // A node that is run again after an error is meant to try the failed call again.
    return hasFailed || this.attempt > 1 ? notes.filter((note) => !isFailure(note)) : notes;
  }

  /** LangGraph would save them only up to the one that it handed out last. */
  #keepAnswers(): void {
    const answers = this.#slots.inUse(this.#pad.resume);
    if (answers.length > 0) this.#config.__pregel_send?.([["__resume__", answers]]);
  }

  #keyOf(call: string): string {
    const times = (this.#timesCalled.get(call) ?? 0) + 1;
    this.#timesCalled.set(call, times);
    return `${times} ${call}`;
  }

  /** A receipt lets one run go on, however often the resume is delivered. */
  async #recall(key: string, digest: string): Promise<Omit<Note, "key"> & Visit> {
    try {
      const notes = (await this.#earlier).filter((note) => note.key === key);
      const ends = notes.filter(({ ended }) => ended?.digest === digest);
      const note = ends.find((end) => !isFailure(end)) ?? ends[0] ?? notes.find((n) => n.paused);
      return note && (note.ended || (await this.#notebook.claim(note))) ? note : {};
    } catch (cause) {
      return { doubt: { cause } };
    }
  }

  async #inOwnSlots(key: string, work: () => Promise<unknown>): Promise<unknown> {
    const notes = (await this.#earlier).filter((note) => note.key === key);
    const longest = (kind: keyof Slots) =>
      notes.map(({ slots }) => slots?.[kind] ?? []).sort((a, b) => b.length - a.length)[0] ?? [];
    const earlier = { subgraphs: longest("subgraphs"), answers: longest("answers") };
    const drawn: Slots = { subgraphs: [], answers: [] };
    try {
      return await this.#slots.turn({ key, earlier, drawn }, work);
    } finally {
      drawn.answers = drawn.answers.filter((slot) => slot < this.#pad.resume.length);
      const hasMore = (kind: keyof Slots) => drawn[kind].length > earlier[kind].length;
      if (hasMore("subgraphs") || hasMore("answers")) this.#unsaved.push({ key, slots: drawn });
    }
  }

  #notePause(key: string, interrupt: Error, { receipt }: Visit): void {
    this.#interrupt ??= interrupt;
    const { interrupts = [] } = interrupt as { interrupts?: { value: unknown }[] };
    const questions = interrupts.map(({ value }) => digestOf(value));
    if (receipt) this.#unsaved.push({ key, paused: { receipt, questions } });
  }

  async #save(): Promise<void> {
    await Promise.all(this.#unsaved.splice(0).map((note) => this.#notebook.add(note)));
  }
}

function steersGraph(error: unknown): boolean {
  return (error as { is_bubble_up?: boolean } | undefined)?.is_bubble_up === true;
}

function isFailure({ ended }: Note): boolean {
  return ended?.error !== undefined;
}

/** Runs a call. Outside a graph that can be resumed, it is only that. */
export function inNode(ctx: unknown, call: Call, work: Work) {
  const { configurable: config, executionInfo } = (ctx ?? {}) as {
    configurable?: Partial<NodeConfig>;
    executionInfo?: { nodeAttempt?: number };
  };
  const pad = config?.__pregel_scratchpad;
  if (!pad || !config.__pregel_checkpointer || !config.checkpoint_map) return work({});
  const attempt = executionInfo?.nodeAttempt ?? 1;
  const known = nodes.get(pad);
  const node =
    known && known.attempt >= attempt ? known : new NodeRun(config as NodeConfig, attempt);
  nodes.set(pad, node);
  return node.run(call, work);
}
