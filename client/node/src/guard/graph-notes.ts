// What a guard leaves with a LangGraph checkpoint, for the process that resumes the node. Each note
// is the pending write of a task that does not exist, so the graph's state never shows it.
import { randomUUID } from "node:crypto";
import { messageOf } from "../errors.js";
import type { Receipt } from "./describe.js";

const CHANNEL = "__callwarden__";

/** A call that had paused in its own code, when the node had been given `answered` resume values. */
export interface Paused {
  receipt: Receipt;
  answered: number;
}

/** How a call ended, and how many of the node's resume values it took. */
export interface Ended {
  message?: unknown;
  /** The fields of a `Command`, which a checkpointer would give back without its class. */
  command?: object;
  error?: string;
  took: number;
}

export interface Note {
  /** Names the call within its node. */
  key: string;
  paused?: Paused;
  ended?: Ended;
  /** The numbers of the graphs that it invoked. */
  subgraphs?: number[];
}

export interface StoredNote extends Note {
  task: string;
  /** Whoever first writes under this task id has the note. */
  claim: string;
}

type Write = [task: string, channel: string, value: unknown];

export interface Checkpointer {
  getTuple(config: object): Promise<{ pendingWrites?: Write[] } | undefined>;
  putWrites(config: object, writes: [string, unknown][], task: string): Promise<void>;
}

export interface TaskConfig {
  thread_id?: string | number;
  checkpoint_ns: string;
  checkpoint_map: Record<string, string>;
  __pregel_task_id: string;
  __pregel_checkpointer: Checkpointer;
}

export interface EarlierRuns {
  notes: StoredNote[];
  /** The values of the interrupts that the node last stopped with. */
  asked: unknown[];
  /** How many resume values it had taken by then. */
  answered: number;
}

/** A `task()` has a namespace of its own, but shares the checkpoint of the graph around it. */
function checkpointOf({ thread_id, checkpoint_ns: own, checkpoint_map: ids }: TaskConfig): object {
  const checkpoint_id = ids[own.slice(0, Math.max(0, own.lastIndexOf("|")))];
  const checkpoint_ns = Object.keys(ids).find((name) => ids[name] === checkpoint_id);
  return { configurable: { thread_id, checkpoint_ns, checkpoint_id } };
}

/** Without its note a call is checked and run as a new one, so a failure here is only a warning. */
function warn(error: unknown): undefined {
  process.emitWarning(`callwarden could not use the graph's checkpointer: ${messageOf(error)}`);
}

export function packResult(result: unknown): Pick<Ended, "message" | "command"> {
  const { lg_name, update, goto, graph, resume } = Object(result) as Record<string, unknown>;
  return lg_name === "Command" ? { command: { update, goto, graph, resume } } : { message: result };
}

export async function unpackResult({ message, command }: Ended): Promise<unknown> {
  return command ? new (await import("@langchain/langgraph")).Command(command) : message;
}

export class Notebook {
  readonly #config: TaskConfig;

  constructor(config: TaskConfig) {
    this.#config = config;
  }

  async read(): Promise<EarlierRuns> {
    const own = this.#config.__pregel_task_id;
    const writes = await this.#writes();
    const listIn = (wanted: string) =>
      writes.flatMap(([task, channel, value]) => (task === own && channel === wanted ? value : []));
    const notes = writes.filter(([, name]) => name === CHANNEL).map(([, , v]) => v as StoredNote);
    const isClaimed = ({ claim }: StoredNote) => writes.some(([task]) => task === claim);
    return {
      notes: notes.filter((note) => note.task === own && !isClaimed(note)),
      asked: listIn("__interrupt__").map((interrupt) => (interrupt as { value?: unknown }).value),
      answered: listIn("__resume__").length,
    };
  }

  add(note: Note): Promise<void> {
    const stored: StoredNote = {
      ...note,
      task: this.#config.__pregel_task_id,
      claim: randomUUID(),
    };
    return this.#put(randomUUID(), stored);
  }

  /** True for one of all who try: a checkpointer keeps only the first write of a task. */
  async claim({ claim }: StoredNote): Promise<boolean> {
    const by = randomUUID();
    await this.#put(claim, { by });
    const kept = (await this.#writes()).find(([task]) => task === claim)?.[2];
    return (kept as { by?: string } | undefined)?.by === by;
  }

  async #writes(): Promise<Write[]> {
    const reading = this.#config.__pregel_checkpointer.getTuple(checkpointOf(this.#config));
    return (await reading.catch(warn))?.pendingWrites ?? [];
  }

  async #put(task: string, value: object): Promise<void> {
    const checkpointer = this.#config.__pregel_checkpointer;
    await checkpointer.putWrites(checkpointOf(this.#config), [[CHANNEL, value]], task).catch(warn);
  }
}
