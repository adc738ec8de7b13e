// Pipelined MessagePack-RPC over a link that may drop. A call stays in `#calls` until it is answered
// or its deadline passes, and each new link is sent whatever is still there. The deadline timers are
// all that keeps the process alive, so an idle connection lets it exit. A posted call has nobody
// waiting for it, so it stays past its deadline, and is delivered if the process lives that long.
import { BrokerError, messageOf } from "./errors.js";
import { Link } from "./link.js";
import { encodeMessage, fromWire, toWire, type Fields } from "./wire.js";

const REQUEST = 0;
const REPLY = 1;
const NOTIFICATION = 2;
const FIRST_RETRY_MS = 10;
const LONGEST_RETRY_MS = 250;
/** Past this many calls, a posted one is dropped at its deadline, so that memory is bounded. */
const MAX_KEPT_CALLS = 100_000;
/** Faults that a broker's restart does not explain, so that waiting would not help. */
const LASTING_FAULTS = new Set(["EACCES", "EPERM", "ENOTDIR", "ENOTSOCK", "EINVAL"]);

/** Told that it is a resend, the broker looks for the first. */
const RESENT = new Set(["check", "finish"]);

export interface Endpoint {
  path: string;
  timeoutMs: number;
}

export interface CallOptions {
  /** The params to send again after a lost connection. Without it, such a call fails. */
  again?: () => object;
  /** How long the broker may rightly hold the call, on top of the usual deadline. */
  holdMs?: number;
  signal?: AbortSignal;
}

type Caller = Pick<Call, "resolve" | "reject" | "isPosted">;

interface Call {
  method: string;
  bytes: Uint8Array;
  sent: boolean;
  storeFailure?: BrokerError;
  isPosted: boolean;
  isOverdue: boolean;
  again: CallOptions["again"];
  resolve: (result: unknown) => void;
  reject: (error: unknown) => void;
  release(): void;
}

/** For the connection's one `watch`, which ends with its link. */
export interface Subscriber {
  notified(row: unknown): void;
  lost(): void;
}

export class Connection {
  readonly #endpoint: Endpoint;
  readonly #subscriber: Subscriber | undefined;
  readonly #calls = new Map<number, Call>();
  #state: "idle" | "connecting" | "open" | "resting" = "idle";
  #isClosed = false;
  #link: Link | undefined;
  #lastId = 0;
  #retryMs = FIRST_RETRY_MS;
  #lastFault: Error | undefined;

  constructor(endpoint: Endpoint, subscriber?: Subscriber) {
    this.#endpoint = endpoint;
    this.#subscriber = subscriber;
  }

  call<Result>(method: string, params: object, options: CallOptions = {}): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.#isClosed) throw closedError();
      options.signal?.throwIfAborted();
      const caller = { resolve: resolve as Caller["resolve"], reject, isPosted: false };
      this.#start(method, params, options, caller);
    });
  }

  /** A call that is harmless to repeat. */
  repeatable<Result>(method: string, params: object): Promise<Result> {
    return this.call(method, params, { again: () => params });
  }

  /** A call whose answer nobody waits for. A tool that outlasts `close()` can still post its end. */
  post(method: string, params: object, again: () => object): void {
    const reject = (error: unknown) =>
      process.emitWarning(`callwarden could not deliver ${method}: ${messageOf(error)}`);
    this.#start(method, params, { again }, { resolve: () => undefined, reject, isPosted: true });
  }

  setReading(reading: boolean): void {
    this.#link?.setReading(reading);
  }

  close(): void {
    this.#isClosed = true;
    for (const [id, call] of this.#calls) {
      if (!call.isPosted || call.isOverdue) this.#take(id)?.reject(closedError());
    }
    this.#hangUpIfDone();
  }

  #start(method: string, params: object, options: CallOptions, caller: Caller): void {
    // Never 0: that is the id of an error about the whole stream.
    const id = (this.#lastId = (this.#lastId % 0xffff_ffff) + 1);
    const call: Call = {
      method,
      bytes: encodeRequest(id, method, params),
      sent: false,
      isPosted: caller.isPosted,
      isOverdue: false,
      again: options.again,
      resolve: caller.resolve,
      reject: caller.reject,
      release: this.#watchDeadline(id, options),
    };
    this.#calls.set(id, call);
    if (this.#state === "open") this.#send(call);
    else this.#connect();
  }

  #watchDeadline(id: number, { holdMs = 0, signal }: CallOptions): () => void {
    const expire = () => this.#expire(id);
    // After a blocked event loop timers fire first, so let an answer that has arrived be read.
    const timer = setTimeout(() => setImmediate(expire), this.#endpoint.timeoutMs + holdMs);
    const abort = () => this.#abandon(id, signal?.reason);
    signal?.addEventListener("abort", abort);
    return () => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", abort);
    };
  }

  #expire(id: number): void {
    const call = this.#calls.get(id);
    if (!call) return;
    if (call.isPosted && !this.#isClosed && this.#calls.size <= MAX_KEPT_CALLS) {
      call.isOverdue = true;
    } else {
      this.#abandon(id, call.storeFailure ?? this.#lateError());
    }
  }

  /** The broker would hold a wait until its time was up. */
  #abandon(id: number, error: unknown): void {
    const call = this.#take(id);
    if (call?.sent && call.method === "wait") {
      this.#link?.send(encodeMessage([NOTIFICATION, "cancel", [{ id }]]));
    }
    call?.reject(error);
  }

  #take(id: number): Call | undefined {
    const call = this.#calls.get(id);
    this.#calls.delete(id);
    call?.release();
    this.#hangUpIfDone();
    return call;
  }

  #hangUpIfDone(): void {
    if (this.#isClosed && this.#calls.size === 0) this.#link?.close();
  }

  #send(call: Call): void {
    call.sent = true;
    if (call.isPosted) this.#link?.sendSoon(call.bytes);
    else this.#link?.send(call.bytes);
  }

  #connect(): void {
    if (this.#state !== "idle" || this.#calls.size === 0) return;
    this.#state = "connecting";
    this.#link = new Link(this.#endpoint.path, {
      opened: () => this.#opened(),
      received: (message) => this.#received(message),
      closed: (cause) => this.#dropped(cause),
    });
  }

  #opened(): void {
    this.#state = "open";
    for (const call of this.#calls.values()) this.#send(call);
  }

  #received(message: unknown[]): void {
    if (message[0] === NOTIFICATION && message[1] === "event") {
      this.#subscriber?.notified(fromWire((message[2] as unknown[])[0]));
    }
    if (message[0] !== REPLY) return;
    const [, id, error, result] = message as [number, number, Fields | null, unknown];
    const failure = error && new BrokerError(String(error.code), String(error.message));
    if (failure?.code === "STORE_FAILED" && this.#retryLater(id, failure)) return;
    const call = this.#take(id);
    if (call) this.#retryMs = FIRST_RETRY_MS;
    if (failure) call?.reject(failure);
    else call?.resolve(fromWire(result));
  }

  /** A batch that failed may yet turn out committed, and only a resend can tell. */
  #retryLater(id: number, failure: BrokerError): boolean {
    const call = this.#calls.get(id);
    if (!call || !RESENT.has(call.method)) return false;
    call.storeFailure = failure;
    this.#prepareResend(id, call);
    const resend = () => {
      if (this.#state === "open" && this.#calls.has(id) && !call.sent) this.#send(call);
    };
    setTimeout(resend, LONGEST_RETRY_MS).unref();
    return true;
  }

  #dropped(cause: NodeJS.ErrnoException): void {
    const wasOpen = this.#state === "open";
    this.#state = "resting";
    this.#lastFault = cause;
    for (const [id, call] of this.#calls) {
      if (LASTING_FAULTS.has(cause.code ?? "")) this.#take(id)?.reject(this.#lateError());
      else if (call.sent) this.#prepareResend(id, call);
    }
    setTimeout(() => this.#retry(), this.#retryMs).unref();
    this.#retryMs = Math.min(this.#retryMs * 2, LONGEST_RETRY_MS);
    if (wasOpen && !this.#isClosed) this.#subscriber?.lost();
  }

  #prepareResend(id: number, call: Call): void {
    try {
      if (!call.again) throw lostError(call.method);
      call.bytes = encodeRequest(id, call.method, call.again());
      call.sent = false;
    } catch (error) {
      this.#take(id)?.reject(error);
    }
  }

  #retry(): void {
    if (this.#state === "resting") this.#state = "idle";
    this.#connect();
  }

  #lateError(): BrokerError {
    const { path, timeoutMs } = this.#endpoint;
    if (this.#state === "open" || !this.#lastFault) {
      return new BrokerError("TIMEOUT", `the broker at ${path} gave no answer in ${timeoutMs} ms`);
    }
    const cause: NodeJS.ErrnoException = this.#lastFault;
    const message = `cannot reach the broker at ${path} (${cause.code ?? cause.message})`;
    return new BrokerError("UNAVAILABLE", `${message}; is "callwarden serve" running?`, { cause });
  }
}

function encodeRequest(id: number, method: string, params: object): Uint8Array {
  return encodeMessage([REQUEST, id, method, [toWire(params)]]);
}

function closedError(): BrokerError {
  return new BrokerError("CLOSED", "this connection to the broker was closed");
}

function lostError(method: string): BrokerError {
  const message = `the connection was lost during ${method}, which may or may not have taken effect`;
  return new BrokerError("CONNECTION_LOST", message);
}
