// What is waiting and what is paused, kept current.
//
// The watch starts first and the list is read second, so nothing falls between them. After any break both
// start again, which is all that catching up takes.
/** @import { Approval, AuditEvent, Status, Waiting } from "../protocol.js" */
import { call, Failure, watch } from "./api.js";
import { preview } from "./json.js";

// Not the calls themselves: a busy broker decides more of them than a page can read.
const WATCHED = ["approval.*", "grant.*", "broker.paused", "broker.resumed", "policy.loaded"];
const RETRY_MS = 1000;

export const live = {
  connected: false,
  /** Whether the list has ever been read. */
  loaded: false,
  /** @type {Failure | undefined} Why it is not connected. */
  failure: undefined,
  /** @type {Map<string, Waiting>} Oldest first. */
  pending: new Map(),
  /** @type {Status | undefined} */
  status: undefined,
};

const changes = new EventTarget();

/**
 * @param {() => void} listener
 * @param {AbortSignal} [signal]
 */
export function onChange(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}

const announce = () => changes.dispatchEvent(new Event("change"));

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * @param {Approval} approval
 * @returns {Waiting}
 */
const summarize = ({ args, ...rest }) => ({ ...rest, preview: preview(args) });

/**
 * @param {Map<string, Waiting>} pending
 * @param {string | undefined} after
 */
async function readPending(pending, after) {
  do {
    const page = await call("approvals", { status: "pending", after, limit: 500 });
    for (const approval of page.approvals) pending.set(approval.id, summarize(approval));
    after = page.next;
  } while (after);
  return pending;
}

/** @param {AuditEvent[]} events */
async function apply(events) {
  for (const { type, approval_id } of events) {
    if (approval_id && type.startsWith("approval.") && type !== "approval.opened")
      live.pending.delete(approval_id);
  }
  if (events.some(({ type }) => type === "approval.opened")) {
    await readPending(live.pending, [...live.pending.keys()].at(-1));
  }
  if (events.some(({ type }) => /^(broker|policy)\./.test(type))) live.status = await call("status");
  if (events.length) announce();
}

/** @param {AbortSignal} signal */
async function follow(signal) {
  const batches = await watch(WATCHED, signal);
  const [pending, status] = await Promise.all([readPending(new Map(), undefined), call("status")]);
  Object.assign(live, { connected: true, loaded: true, failure: undefined, pending, status });
  announce();
  for await (const events of batches) await apply(events);
}

export async function stayConnected() {
  for (;;) {
    const attempt = new AbortController();
    // A stream that just ends does not say why. The next attempt will.
    const failure = await follow(attempt.signal).catch((error) =>
      error instanceof Failure ? error : undefined,
    );
    attempt.abort();
    const wasConnected = live.connected;
    Object.assign(live, { connected: false, failure });
    announce();
    await sleep(wasConnected ? RETRY_MS / 10 : RETRY_MS);
  }
}
