import { createConnection, type Socket } from "node:net";
import { Decoder } from "@msgpack/msgpack";
import { Framer, notTheProtocol } from "./frames.js";

export interface LinkListener {
  opened(): void;
  received(message: unknown[]): void;
  closed(cause: NodeJS.ErrnoException): void;
}

/** All links read into this, since each is done with the bytes before another can read. */
const inbox = Buffer.allocUnsafe(64 * 1024);
const decoder = new Decoder();

const unflushed = new Set<Link>();
process.on("exit", () => unflushed.forEach((link) => link.flush()));

/** One socket's life, from connecting to closing. It never keeps the process alive by itself. */
export class Link {
  readonly #socket: Socket;
  readonly #listener: LinkListener;
  readonly #framer = new Framer();
  #outbox: Uint8Array[] = [];

  constructor(path: string, listener: LinkListener) {
    this.#listener = listener;
    const onread = { buffer: inbox, callback: (size: number) => this.#read(size) };
    let cause = new Error("the broker closed the connection");
    this.#socket = createConnection({ path, onread }, () => listener.opened())
      .on("error", (error) => (cause = error))
      .on("close", () => listener.closed(cause))
      .unref();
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

  setReading(reading: boolean): void {
    if (reading) this.#socket.resume();
    else this.#socket.pause();
  }

  close(): void {
    this.flush();
    this.#socket.destroy();
  }

  #read(size: number): true {
    try {
      this.#framer.push(inbox.subarray(0, size), this.#deliver);
    } catch (error) {
      this.#socket.destroy(error as Error);
    }
    return true;
  }

  readonly #deliver = (bytes: Buffer): void => {
    const message = decoder.decode(bytes);
    if (!Array.isArray(message)) throw notTheProtocol();
    this.#listener.received(message);
  };
}
