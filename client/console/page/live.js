// What is waiting and what is paused, kept current.
//
// The watch starts first and the list is read second, so nothing falls between them. After any break both
// start again, which is all that catching up takes. A frozen broker looks just like a quiet one, so it is also
// asked for its status every few seconds.
/** @import { Approval, AuditEvent, Status, Waiting } from "../protocol.js" */
import { call, Failure, pages, watch } from "./api.js";
import { preview, searchText } from "./json.js";

// Not the calls themselves: a busy broker decides more of them than a page can read.
const WATCHED = ["approval.*", "grant.*", "broker.paused", "broker.resumed", "policy.loaded", "audit.erased"];
const ENDS_A_WAIT = /^approval\.(approved|rejected|expired|superseded)$/;
const RETRY_MS = 1000;
const PROBE_MS = 2000;

export const live = {
  connected: false,
  /** @type {Failure | undefined} Why it is not connected. */
  failure: undefined,
  /** The name that decisions are made in. */
  person: "",
  /** @type {Map<string, Waiting>} Oldest first. */
  pending: new Map(),
  /** @type {Status | undefined} */
  status: undefined,
  /** Goes up whenever the broker has logged something. */
  version: 0,
};

const changes = new EventTarget();

/**
 * @param {() => void} listener
 * @param {AbortSignal} [signal]
 */
export function onChange(listener, signal) {
  changes.addEventListener("change", listener, { signal });
}

function announce() {
  live.version++;
  changes.dispatchEvent(new Event("change"));
}

/** @param {number} ms */
export const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * @param {Approval} approval
 * @returns {Waiting}
 */
const summarize = ({ args, ...rest }) => ({ ...rest, preview: preview(args), text: searchText(args) });

/**
 * @param {Map<string, Waiting>} pending
 * @param {{ id?: string, after?: string }} which
 * @param {AbortSignal} signal
 */
async function readPending(pending, which, signal) {
  for await (const { approvals } of pages("approvals", { status: "pending", limit: 500, ...which }, signal))
    for (const approval of approvals) pending.set(approval.id, summarize(approval));
  return pending;
}

/**
 * @param {AuditEvent[]} events
 * @param {AbortSignal} signal
 */
async function apply(events, signal) {
  /** @param {RegExp} pattern */
  const ofType = (pattern) => events.filter(({ type }) => pattern.test(type));
  for (const { approval_id } of ofType(ENDS_A_WAIT)) live.pending.delete(approval_id ?? "");
  for (const { approval_id: id } of ofType(/^approval\.voted$/))
    if (id && live.pending.has(id)) await readPending(live.pending, { id }, signal);
  if (ofType(/^approval\.opened$/).length)
    await readPending(live.pending, { after: [...live.pending.keys()].at(-1) }, signal);
  // A new policy changes who must approve, and an erasure what may be shown.
  if (ofType(/^(policy|audit)\./).length) live.pending = await readPending(new Map(), {}, signal);
  if (ofType(/^(broker|policy)\./).length) live.status = await call("status", {}, signal);
  if (events.length) announce();
}

/**
 * Ends only by failing.
 * @param {AbortSignal} signal
 */
async function probe(signal) {
  for (;;) {
    await sleep(PROBE_MS);
    const status = await call("status", {}, signal);
    if (status.audit_head.id <= (live.status?.audit_head.id ?? 0)) continue;
    live.status = status;
    announce();
  }
}

/** @param {AbortSignal} signal */
async function follow(signal) {
  const batches = await watch(WATCHED, signal);
  const [pending, status, { person }] = await Promise.all([
    readPending(new Map(), {}, signal),
    call("status", {}, signal),
    call("whoami", {}, signal),
  ]);
  Object.assign(live, { connected: true, failure: undefined, pending, status, person });
  announce();
  async function applyAll() {
    for await (const events of batches) await apply(events, signal);
  }
  await Promise.race([applyAll(), probe(signal)]);
}

export async function stayConnected() {
  for (;;) {
    const attempt = new AbortController();
    const failure = await follow(attempt.signal).catch((error) => error instanceof Failure && error);
    attempt.abort();
    // A stream that just ends does not say why. If something is wrong, the next attempt will.
    if (failure) {
      Object.assign(live, { connected: false, failure });
      announce();
    }
    await sleep(failure ? RETRY_MS : RETRY_MS / 10);
  }
}
