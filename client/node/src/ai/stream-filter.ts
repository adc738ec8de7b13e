import type { Answer } from "./answer.js";
import type { TextFilter } from "./screen.js";
import { withReason, type Ending, type StreamPart } from "./sdk.js";
import { asStop } from "./stopped-stream.js";
import { tokensOf } from "./usage.js";

type Controller = TransformStreamDefaultController<StreamPart>;
type Kind = "text" | "reasoning";

/** One text or reasoning part of a stream. */
interface Block {
  kind: Kind;
  id: string;
  filter: TextFilter | undefined;
  /** Its end, while that waits to learn why the answer finished. */
  end?: StreamPart;
}

/** Passes the texts of a streamed answer through its filters. */
export class StreamFilter {
  readonly #answer: Answer;
  readonly #blocks = new Map<string, Block>();
  /** Text that is still held back may yet block the answer, and then its tools must not run. */
  readonly #toolCalls: StreamPart[] = [];
  #judged = false;

  constructor(answer: Answer) {
    this.#answer = answer;
  }

  /** Once blocked the stream is still read, for its usage, but nothing more of it is passed on. */
  transform(part: StreamPart, out: Controller): Promise<void> {
    if (part.type === "finish") return this.#finish(part, out);
    return this.#unlessBlocked(out, () => this.#filter(part, out));
  }

  async flush(out: Controller): Promise<void> {
    await this.#unlessBlocked(out, async () => {
      for (const block of this.#blocks.values()) await this.#close(block, out);
      if (!this.#judged) await this.#answer.judge();
      this.#judged = true;
      for (const part of this.#toolCalls.splice(0)) out.enqueue(part);
    });
    this.#answer.noteFindings();
  }

  async #finish(part: StreamPart & Ending, out: Controller): Promise<void> {
    this.#answer.ending = part;
    await this.flush(out);
    const { withheld } = this.#answer.call;
    if (withheld) withheld.tokens = tokensOf(part);
    out.enqueue(withheld ? withReason(part, "content-filter") : part);
  }

  async #unlessBlocked(out: Controller, work: () => Promise<void>): Promise<void> {
    try {
      if (!this.#answer.call.withheld) await work();
    } catch (error) {
      this.#answer.call.withheld = { error };
      this.#answer.noteFindings();
      for (const { kind, id } of this.#blocks.values()) out.enqueue({ type: `${kind}-end`, id });
      out.enqueue({ type: "error", error: asStop(error) });
    }
  }

  async #filter(part: StreamPart, out: Controller): Promise<void> {
    if (part.type === "text-delta" || part.type === "reasoning-delta") {
      const delta = this.#blockOf(part).filter?.push(part.delta) ?? part.delta;
      if (delta || part.providerMetadata) out.enqueue({ ...part, delta });
    } else if (part.type === "text-end" || part.type === "reasoning-end") {
      const block = Object.assign(this.#blockOf(part), { end: part });
      if (block.kind === "reasoning" || !this.#answer.repairs) await this.#close(block, out);
    } else if (part.type === "text-start" || part.type === "reasoning-start") {
      // Some providers give every block the same id.
      const earlier = this.#blocks.get(keyOf(part));
      if (earlier) await this.#close(earlier, out);
      this.#blockOf(part);
      out.enqueue(part);
    } else if (
      part.type === "tool-call" &&
      !part.providerExecuted &&
      this.#answer.screen?.canBlock
    ) {
      this.#toolCalls.push(part);
    } else if (part.type !== "raw" || !this.#answer.screen) {
      out.enqueue(part);
    }
  }

  #blockOf(part: { type: string; id: string }): Block {
    const kind = kindOf(part);
    let block = this.#blocks.get(keyOf(part));
    if (!block) {
      if (kind === "text") this.#answer.textParts++;
      block = { kind, id: part.id, filter: this.#answer.filterFor(kind) };
      this.#blocks.set(keyOf(part), block);
    }
    return block;
  }

  async #close({ kind, id, filter, end }: Block, out: Controller): Promise<void> {
    const delta = await filter?.end();
    this.#blocks.delete(keyOf({ type: kind, id }));
    if (delta) out.enqueue({ type: `${kind}-delta`, id, delta });
    if (end) out.enqueue(end);
  }
}

const kindOf = (part: { type: string }): Kind =>
  part.type.startsWith("text") ? "text" : "reasoning";
const keyOf = (part: { type: string; id: string }) => `${kindOf(part)} ${part.id}`;
