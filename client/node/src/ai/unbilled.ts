// Tells from a provider's error that nothing can have been billed.

interface Failure {
  name?: string;
  code?: string;
  syscall?: string;
  statusCode?: number;
  cause?: Failure;
  errors?: Failure[];
}

/** Someone on the way stopped waiting, and the model may have gone on. */
const TIMEOUTS = [408, 499, 504, 524, 598, 599];
const NEVER_SENT = /^AI_(LoadAPIKey|LoadSetting|UnsupportedFunctionality)Error$/;
const NEVER_CONNECTED =
  /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$|CERT|_VERIFY_/;
const MAX_CAUSES = 8;

function neverReached({ name = "", code = "", syscall, errors }: Failure): boolean {
  if (syscall === "connect" || NEVER_SENT.test(name) || NEVER_CONNECTED.test(code)) return true;
  // A host with several addresses fails with one error for each.
  return Array.isArray(errors) && errors.length > 0 && errors.every(neverReached);
}

export function wasUnbilled(error: unknown): boolean {
  const chain: Failure[] = [];
  for (let at = error as Failure["cause"]; at && chain.length < MAX_CAUSES; at = at.cause) {
    chain.push(at);
  }
  const status = statusOf(chain);
  if (status === undefined) return chain.some(neverReached);
  return status >= 400 && !TIMEOUTS.includes(status);
}

/** The gateway wraps any failure in a status of its own, even a cut connection. That one is no answer. */
function statusOf(chain: Failure[]): number | undefined {
  const request = chain.find(({ name }) => name === "AI_APICallError");
  if (request) return request.statusCode;
  return chain.length === 1 ? chain[0]?.statusCode : undefined;
}
