import type { AuditEvent, EventFilter } from "./admin-protocol.js";
import { Connection, type Endpoint, type Subscriber } from "./connection.js";
import { isOutage } from "./errors.js";

/** Past this many unread events the socket is not read, and the broker holds the rest. */
const MAX_UNREAD = 256;

/** One `watch` on a connection of its own, until that is lost. */
class Subscription implements Subscriber {
  readonly #connection: Connection;
  readonly #keepAlive = setInterval(() => undefined, 2 ** 30);
  #unread: AuditEvent[] = [];
  #ended = false;
  #wakeReader: (() => void) | undefined;

  constructor(endpoint: Endpoint) {
    this.#connection = new Connection(endpoint, this);
  }

  async start(filter: EventFilter): Promise<number> {
    const { head } = await this.#connection.call<{ head: number }>("watch", filter);
    return head;
  }

  /** The events that came since the last call. None means that the subscription has ended. */
  async read(): Promise<AuditEvent[]> {
    if (this.#unread.length === 0 && !this.#ended) {
      await new Promise<void>((resolve) => (this.#wakeReader = resolve));
    }
    this.#connection.setReading(true);
    return this.#unread.splice(0);
  }

  notified(row: unknown): void {
    this.#unread.push(row as AuditEvent);
    this.#wakeReader?.();
    if (this.#unread.length >= MAX_UNREAD) this.#connection.setReading(false);
  }

  readonly lost = (): void => {
    this.#ended = true;
    clearInterval(this.#keepAlive);
    this.#connection.close();
    this.#wakeReader?.();
  };
}

/** Outages are waited out, but for the first attempt: that one shows a wrong path at once. */
export async function* watchEvents(
  endpoint: Endpoint,
  filter: EventFilter,
  stop: AbortSignal,
): AsyncGenerator<AuditEvent, void> {
  const stopped = () => stop.aborted;
  let after = filter.after;
  let started = false;
  while (!stopped()) {
    const subscription = new Subscription(endpoint);
    stop.addEventListener("abort", subscription.lost);
    try {
      const head = await subscription.start({ ...filter, after });
      after ??= head;
      started = true;
      for (let events; (events = await subscription.read()).length > 0;) {
        for (const event of events) {
          if (stopped()) return;
          after = event.id;
          yield event;
        }
      }
    } catch (error) {
      if (!(started && isOutage(error)) && !stopped()) throw error;
    } finally {
      stop.removeEventListener("abort", subscription.lost);
      subscription.lost();
    }
  }
}
