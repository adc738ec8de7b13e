// The admin socket, as the console's server relays it.
/** @import { Results } from "../protocol.js" */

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
 * The address is relative, so it carries the token of the page's own.
 * @param {string} method
 * @param {object} params
 * @param {AbortSignal} [signal]
 */
async function post(method, params, signal) {
  const response = await fetch(`api/${method}`, {
    method: "POST",
    body: JSON.stringify(params),
    signal,
  }).catch(() => {
    signal?.throwIfAborted();
    throw new Failure("CONSOLE_AWAY", "The console's server does not answer.");
  });
  if (response.ok) return response;
  const { code, message } = await response
    .json()
    .catch(() => ({ code: "HTTP", message: response.statusText }));
  throw new Failure(code, message);
}

/**
 * @template {keyof Results} Method
 * @param {Method} method
 * @param {object} [params]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Results[Method]>}
 */
export async function call(method, params = {}, signal) {
  return (await post(method, params, signal)).json();
}

/**
 * Starts a watch. What it returns yields the events in batches, as they arrive, until the broker goes away.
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
