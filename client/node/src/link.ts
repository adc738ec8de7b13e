import { createConnection, type Socket } from "node:net";
import { decodeMultiStream } from "@msgpack/msgpack";

export interface LinkListener {
  opened(): void;
  /** Reading stops until a returned promise settles. */
  received(message: unknown[]): Promise<void> | undefined;
  closed(cause: NodeJS.ErrnoException): void;
}

const unflushed = new Set<Link>();
process.on("exit", () => unflushed.forEach((link) => link.flush()));

/** One socket's life, from connecting to closing. It never keeps the process alive by itself. */
export class Link {
  readonly #socket: Socket;
  #outbox: Uint8Array[] = [];

  constructor(path: string, listener: LinkListener) {
    this.#socket = createConnection({ path }, () => listener.opened()).unref();
    void this.#read(listener);
  }

  send(bytes: Uint8Array): void {
    this.#outbox.push(bytes);
    this.flush();
  }

  /** Holds the bytes until the end of this tick, so they share a write with a call that follows. */
  sendSoon(bytes: Uint8Array): void {
    if (this.#outbox.push(bytes) > 1) return;
    unflushed.add(this);
    process.nextTick(() => this.flush());
  }

  flush(): void {
    const [first, second] = this.#outbox;
    if (!first) return;
    const bytes = second ? Buffer.concat(this.#outbox) : first;
    this.#outbox = [];
    unflushed.delete(this);
    this.#socket.write(bytes);
  }

  close(): void {
    this.flush();
    this.#socket.destroy();
  }

  async #read(listener: LinkListener): Promise<void> {
    try {
      for await (const message of decodeMultiStream(this.#socket)) {
        if (!Array.isArray(message)) throw new Error("the peer does not speak MessagePack-RPC");
        const busy = listener.received(message);
        if (busy) await busy;
      }
      listener.closed(new Error("the broker closed the connection"));
    } catch (error) {
      listener.closed(error as Error);
    }
  }
}
