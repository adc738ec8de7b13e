// The admin socket, as the console's server relays it.
/** @import { Results } from "../protocol.js" */

// Longer than the server waits for the broker, so that this only ends a wait for the server itself.
const TIMEOUT_MS = 20_000;

/** An error from the broker, or from the way to it. */
export class Failure extends Error {
  /**
   * @param {string} code
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/**
 * What is not in the broker's form comes from a proxy.
 * @param {Response} response
 */
async function failureOf(response) {
  const { code, message } = await response.json().catch(() => ({}));
  if (typeof code === "string") return new Failure(code, message);
  if (response.type === "opaqueredirect" || [401, 403].includes(response.status))
    return new Failure("SIGNED_OUT", "You are signed out.");
  return new Failure("CONSOLE_AWAY", `The console's server does not answer (HTTP ${response.status}).`);
}

const noServer = () => new Failure("CONSOLE_AWAY", "The console's server does not answer.");

/**
 * The address is relative, so it carries the token of the page's own.
 * @param {string} method
 * @param {object} params
 * @param {AbortSignal} signal
 */
async function post(method, params, signal) {
  const response = await fetch(`api/${method}`, {
    method: "POST",
    headers: { Accept: "application/json" },
    body: JSON.stringify(params),
    redirect: "manual",
    signal,
  }).catch(() => Promise.reject(noServer()));
  if (!response.ok) throw await failureOf(response);
  return response;
}

/**
 * @template {keyof Results} Method
 * @param {Method} method
 * @param {object} [params]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Results[Method]>}
 */
export async function call(method, params = {}, signal) {
  const timeout = AbortSignal.timeout(TIMEOUT_MS);
  const response = await post(method, params, signal ? AbortSignal.any([signal, timeout]) : timeout);
  return response.json().catch(() => Promise.reject(noServer()));
}

/**
 * Like call(), for a method that changes something: it tells a refusal from an answer that never came.
 * @template {keyof Results} Method
 * @param {Method} method
 * @param {object} params
 */
export function change(method, params) {
  return call(method, params).catch((/** @type {Failure} */ error) => {
    if (!["NO_ANSWER", "CONSOLE_AWAY", "STORE_FAILED"].includes(error.code)) throw error;
    throw new Failure("UNCERTAIN", "This was sent but not confirmed, so it may yet happen.");
  });
}

/**
 * Every page of a list. A page may be empty and still not be the last.
 * @template {"approvals" | "grants" | "limits"} Method
 * @param {Method} method
 * @param {object} params
 * @param {AbortSignal} [signal]
 * @returns {AsyncGenerator<Results[Method]>}
 */
export async function* pages(method, params, signal) {
  let page = await call(method, params, signal);
  for (yield page; page.next; yield page) page = await call(method, { ...params, after: page.next }, signal);
}

/**
 * Starts a watch. What it returns yields the events in batches, as they arrive, until the server ends it.
 * @param {string[]} types
 * @param {AbortSignal} signal
 */
export async function watch(types, signal) {
  const response = await post("watch", { types }, signal);
  return batches(/** @type {NonNullable<Response["body"]>} */ (response.body));
}

/**
 * @param {NonNullable<Response["body"]>} body
 * @returns {AsyncGenerator<import("../protocol.js").AuditEvent[]>}
 */
async function* batches(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const lines = (unfinished + read.value).split("\n");
    unfinished = lines.pop() ?? "";
    yield lines.filter(Boolean).map((line) => JSON.parse(line));
  }
}

/** @param {unknown} error */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

/** @param {unknown} error */
export const isUncertain = (error) => error instanceof Failure && error.code === "UNCERTAIN";
