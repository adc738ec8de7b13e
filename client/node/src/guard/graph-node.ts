// The guarded calls of one LangGraph node. A resumed graph starts the whole node again, so when one
// call pauses, the others leave their results for it, and a call that was allowed leaves its receipt.
import { AsyncLocalStorage } from "node:async_hooks";
import { isInterrupt, messageOf } from "../errors.js";
import type { Receipt } from "./describe.js";
import { Notebook, packResult } from "./graph-notes.js";
import type { Ended, Note, Paused, TaskConfig } from "./graph-notes.js";
import { SubgraphSlots } from "./graph-slots.js";
import { isGuardsPause, type Scratchpad } from "./langgraph.js";

interface NodeConfig extends TaskConfig {
  __pregel_scratchpad: Scratchpad;
  __pregel_resuming?: boolean;
}

/** What is known of a call from earlier runs of its node. Its gate sets `receipt` on an allow. */
export interface Visit {
  receipt?: Receipt;
  ended?: Ended;
}

type Work = (visit: Visit) => Promise<unknown>;

const nodes = new WeakMap<Scratchpad, NodeRun>();
const enclosing = new AsyncLocalStorage<NodeRun>();

class NodeRun {
  readonly #notebook: Notebook;
  readonly #pad: Scratchpad;
  readonly #slots: SubgraphSlots;
  readonly #earlier: ReturnType<typeof readNotes>;
  readonly #timesCalled = new Map<string, number>();
  readonly #running = new Set<Promise<unknown>>();
  readonly #unsaved: Note[] = [];
  /** The first, since it is that one which LangGraph will give the next resume value. */
  #interrupt: Error | undefined;
  #hasStopped = false;

  constructor(config: NodeConfig) {
    this.#notebook = new Notebook(config);
    this.#pad = config.__pregel_scratchpad;
    this.#slots = new SubgraphSlots(this.#pad);
    this.#earlier = readNotes(this.#notebook, config);
  }

  /** The graph stops at the first interrupt, so none is thrown while another call still runs. */
  async run(toolName: string, callId: string | undefined, work: Work): Promise<unknown> {
    if (enclosing.getStore() === this) return this.#visit(toolName, callId, work);
    if (this.#interrupt && this.#hasStopped) throw this.#interrupt;
    const running = enclosing.run(this, () => this.#visit(toolName, callId, work));
    this.#running.add(running);
    try {
      return await running.finally(() => this.#running.delete(running));
    } catch (error) {
      if (!isInterrupt(error)) throw error;
      while (this.#running.size > 0) await Promise.allSettled(this.#running);
      this.#hasStopped = true;
      throw this.#interrupt ?? error;
    }
  }

  async #visit(toolName: string, callId: string | undefined, work: Work): Promise<unknown> {
    const key = this.#keyOf(`${toolName} ${callId ?? ""}`);
    const { ended, paused } = await this.#recall(key);
    // LangGraph hands out resume values in order, and the next interrupt must not get this call's.
    this.#pad.interruptCounter += ended?.took ?? 0;
    if (ended) return work({ ended });
    const visit: Visit = { receipt: paused?.receipt };
    // Only a model's call ends in a message, which a checkpoint is sure to give back as it was.
    const keep = (end: Omit<Ended, "took">) => {
      const took = paused ? this.#pad.resume.length - paused.answered : 0;
      if (callId) this.#unsaved.push({ key, ended: { ...end, took } });
    };
    try {
      const result = await this.#inOwnSlots(key, () => work(visit));
      keep(packResult(result));
      return result;
    } catch (error) {
      if (isInterrupt(error)) this.#notePause(key, error, visit, paused);
      else if (visit.receipt && !steersGraph(error)) keep({ error: messageOf(error) });
      throw error;
    } finally {
      if (this.#interrupt) await this.#save();
    }
  }

  #keyOf(call: string): string {
    const times = (this.#timesCalled.get(call) ?? 0) + 1;
    this.#timesCalled.set(call, times);
    return `${times} ${call}`;
  }

  /** A receipt lets one run go on, however often the resume is delivered. */
  async #recall(key: string): Promise<Omit<Note, "key">> {
    const notes = (await this.#earlier).filter((note) => note.key === key);
    const note = notes.find(({ ended }) => ended) ?? notes.find(({ paused }) => paused);
    return note && (note.ended || (await this.#notebook.claim(note))) ? note : {};
  }

  async #inOwnSlots(key: string, work: () => Promise<unknown>): Promise<unknown> {
    const notes = await this.#earlier;
    this.#slots.reserve(notes.flatMap((note) => note.subgraphs ?? []));
    const own = notes.filter((note) => note.key === key).map((note) => note.subgraphs ?? []);
    const [earlier = []] = own.sort((a, b) => b.length - a.length);
    const subgraphs: number[] = [];
    try {
      return await this.#slots.turn(earlier, subgraphs, work);
    } finally {
      if (subgraphs.length > earlier.length) this.#unsaved.push({ key, subgraphs });
    }
  }

  #notePause(key: string, interrupt: Error, { receipt }: Visit, earlier: Paused | undefined): void {
    this.#interrupt ??= interrupt;
    const answered = earlier?.answered ?? this.#pad.resume.length;
    if (receipt) this.#unsaved.push({ key, paused: { receipt, answered } });
  }

  async #save(): Promise<void> {
    await Promise.all(this.#unsaved.splice(0).map((note) => this.#notebook.add(note)));
  }
}

function steersGraph(error: unknown): boolean {
  return (error as { is_bubble_up?: boolean } | undefined)?.is_bubble_up === true;
}

async function readNotes(notebook: Notebook, config: NodeConfig) {
  if (!config.__pregel_resuming) return [];
  const { notes, asked, answered } = await notebook.read();
  if (asked.some(isGuardsPause)) {
    // A value sent to resume a guard's pause must not answer a tool's own question.
    config.__pregel_scratchpad.resume.splice(answered);
    delete config.__pregel_scratchpad.nullResume;
  }
  return notes;
}

/** Runs a call. Outside a graph that can be resumed, it is only that. */
export function inNode(ctx: unknown, toolName: string, callId: string | undefined, work: Work) {
  const config = (ctx as { configurable?: Partial<NodeConfig> } | undefined)?.configurable;
  const pad = config?.__pregel_scratchpad;
  if (!pad || !config.__pregel_checkpointer || !config.checkpoint_map) return work({});
  const node = nodes.get(pad) ?? new NodeRun(config as NodeConfig);
  nodes.set(pad, node);
  return node.run(toolName, callId, work);
}
