// What a guard leaves with a LangGraph checkpoint, for the process that resumes the node. Each note
// is the pending write of a task that does not exist, so the graph's state never shows it.
import { createHash, randomUUID } from "node:crypto";
import { messageOf } from "../errors.js";
import { isPlainObject } from "../wire.js";
import type { Receipt } from "./describe.js";
import type { Slots } from "./graph-slots.js";

const CHANNEL = "__callwarden__";

/** A call that had paused in its own code. */
export interface Paused {
  receipt: Receipt;
  /** The digests of what it asked. */
  questions: string[];
}

export interface Ended {
  /** Of its arguments, since another call may come with the same id. */
  digest: string;
  message?: unknown;
  /** The fields of a `Command`, which a checkpointer would give back without its class. */
  command?: object;
  error?: string;
}

export interface Note {
  /** Names the call within its node. */
  key: string;
  paused?: Paused;
  ended?: Ended;
  slots?: Slots;
}

export interface StoredNote extends Note {
  task: string;
  /** Unlike the task, it is the same after `updateState`. */
  node: string;
  /** Whoever first writes under this task id has the note. */
  claim: string;
}

type Write = [task: string, channel: string, value: unknown];

interface Saved {
  pendingWrites?: Write[];
  metadata?: { source?: string };
  parentConfig?: object;
}

export interface Checkpointer {
  getTuple(config: object): Promise<Saved | undefined>;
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
  /** Whether an error has come out of the node. */
  hasFailed: boolean;
}

/** A `task()` has a namespace of its own, but shares the checkpoint of the graph around it. */
function checkpointOf({ thread_id, checkpoint_ns: own, checkpoint_map: ids }: TaskConfig): object {
  const checkpoint_id = ids[own.slice(0, Math.max(0, own.lastIndexOf("|")))];
  const checkpoint_ns = Object.keys(ids).find((name) => ids[name] === checkpoint_id);
  return { configurable: { thread_id, checkpoint_ns, checkpoint_id } };
}

/** The call has run by now, so its result must get through. */
function warn(error: unknown): void {
  process.emitWarning(`callwarden could not use the graph's checkpointer: ${messageOf(error)}`);
}

function notesIn(saved: Saved | undefined): StoredNote[] {
  const writes = saved?.pendingWrites ?? [];
  return writes.flatMap(([, channel, value]) => (channel === CHANNEL ? [value as StoredNote] : []));
}

export function digestOf(input: unknown): string {
  const inOrder = (_: string, value: unknown) =>
    isPlainObject(value) ? Object.fromEntries(Object.entries(value).sort(byName)) : value;
  try {
    return createHash("sha256")
      .update(JSON.stringify([input], inOrder))
      .digest("hex");
  } catch {
    return "";
  }
}

function byName([a]: [string, unknown], [b]: [string, unknown]): number {
  return a < b ? -1 : 1;
}

export function packResult(result: unknown): Pick<Ended, "message" | "command"> {
  const { lg_name, update, goto, graph, resume } = Object(result) as Record<string, unknown>;
  return lg_name === "Command" ? { command: { update, goto, graph, resume } } : { message: result };
}

export async function unpackResult({ message, command }: Ended): Promise<unknown> {
  if (!command) return message;
  // Outside a `try`, a bundler would need LangGraph for every program.
  try {
    return new (await import("@langchain/langgraph")).Command(command);
  } catch (cause) {
    throw new Error("the tool has run, but its Command could not be rebuilt", { cause });
  }
}

export class Notebook {
  readonly #config: TaskConfig;
  readonly #node: string;

  constructor(config: TaskConfig) {
    this.#config = config;
    this.#node = config.checkpoint_ns.replace(config.__pregel_task_id, "");
  }

  async read(): Promise<EarlierRuns> {
    const own = this.#config.__pregel_task_id;
    const saved = await this.#get();
    const writes = saved?.pendingWrites ?? [];
    const listIn = (wanted: string) =>
      writes.flatMap(([task, channel, value]) => (task === own && channel === wanted ? value : []));
    const isClaimed = ({ claim }: StoredNote) => writes.some(([task]) => task === claim);
    const notes = notesIn(saved).filter((note) => note.task === own && !isClaimed(note));
    return {
      notes: [...notes, ...(await this.#endedBeforeUpdate(saved))],
      asked: listIn("__interrupt__").map((interrupt) => (interrupt as { value?: unknown }).value),
      answered: listIn("__resume__").length,
      hasFailed: listIn("__error__").length > 0,
    };
  }

  /** `updateState` makes a new checkpoint, where a call that had not ended starts anew. */
  async #endedBeforeUpdate(saved: Saved | undefined): Promise<StoredNote[]> {
    if (saved?.metadata?.source !== "update" || !saved.parentConfig) return [];
    const parent = await this.#get(saved.parentConfig);
    const notes = notesIn(parent).filter(({ ended, node }) => ended && node === this.#node);
    return [...notes, ...(await this.#endedBeforeUpdate(parent))];
  }

  add(note: Note): Promise<void> {
    const stored: StoredNote = {
      ...note,
      task: this.#config.__pregel_task_id,
      node: this.#node,
      claim: randomUUID(),
    };
    return this.#put(randomUUID(), stored).catch(warn);
  }

  /** True for one of all who try: a checkpointer keeps only the first write of a task. */
  async claim({ claim }: StoredNote): Promise<boolean> {
    const by = randomUUID();
    await this.#put(claim, { by });
    const kept = (await this.#get())?.pendingWrites?.find(([task]) => task === claim)?.[2];
    return (kept as { by?: string } | undefined)?.by === by;
  }

  #get(checkpoint = checkpointOf(this.#config)): Promise<Saved | undefined> {
    return this.#config.__pregel_checkpointer.getTuple(checkpoint);
  }

  async #put(task: string, value: object): Promise<void> {
    const checkpointer = this.#config.__pregel_checkpointer;
    await checkpointer.putWrites(checkpointOf(this.#config), [[CHANNEL, value]], task);
  }
}
