import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { rejectUnknownKeys } from "./errors.js";

export interface RequestIds {
  requestId?: string;
  sessionId?: string;
  userId?: string;
  agentId?: string;
}

export type Request = RequestIds & { requestId: string };

const ambient = new AsyncLocalStorage<Request>();

/** Runs `work` as one request. Ids left out come from the enclosing one; a request id is else made. */
export function withRequest<T>(ids: RequestIds, work: () => T): T {
  rejectUnknownKeys("withRequest", ids, ["requestId", "sessionId", "userId", "agentId"]);
  return ambient.run(completeIds(ids), work);
}

/** The ids of the enclosing `withRequest`, if there is one. */
export function currentRequest(): Readonly<Request> | undefined {
  return ambient.getStore();
}

/** Fills the gaps in `ids` from the ambient request, then the environment, then `fallback`. */
export function completeIds(ids: RequestIds, fallback = newRequestId): Request {
  const outer = ambient.getStore();
  return {
    requestId:
      ids.requestId ?? outer?.requestId ?? (process.env.CALLWARDEN_REQUEST_ID || fallback()),
    sessionId: ids.sessionId ?? outer?.sessionId,
    userId: ids.userId ?? outer?.userId,
    agentId: ids.agentId ?? outer?.agentId,
  };
}

/** A UUIDv7. Ids that sort by time keep the broker's index compact. */
export function newRequestId(): string {
  const time = Date.now().toString(16).padStart(12, "0");
  return `${time.slice(0, 8)}-${time.slice(8)}-7${randomUUID().slice(15)}`;
}
