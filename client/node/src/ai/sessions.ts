// This process's own tally of each session, for shieldkit's session helpers. The budget itself is
// counted by the broker.
import { newRequestId } from "../request.js";
import { RecentMap } from "./recent.js";

export interface SessionState {
  sessionId: string;
  totalCostUsd: number;
  totalInputTokens: number;
  totalOutputTokens: number;
  requestCount: number;
  budgetExceeded: boolean;
}

interface Session {
  state: SessionState;
  /** What the broker had counted when the session was reset. Absent until it has been asked. */
  spentBefore?: Promise<number>;
}

/** Under a mode, calls with no session share one. It ends with the process, or it would fill up. */
export const DEFAULT_SESSION = `default-${newRequestId()}`;

const sessions = new RecentMap<Session>();

function start(sessionId: string, spentBefore?: Promise<number>): Session {
  const totals = { totalCostUsd: 0, totalInputTokens: 0, totalOutputTokens: 0, requestCount: 0 };
  const session = { state: { sessionId, ...totals, budgetExceeded: false }, spentBefore };
  sessions.set(sessionId, session);
  return session;
}

export function sessionOf(sessionId: string): Session {
  return sessions.get(sessionId) ?? start(sessionId, Promise.resolve(0));
}

const resolve = (sessionId: string) => (sessionId === "default" ? DEFAULT_SESSION : sessionId);

/** What this process has used in the session. */
export function getOrCreateSession(sessionId = "default"): SessionState {
  return sessionOf(resolve(sessionId)).state;
}

/** Gives the session a whole `maxCostPerSession` again, in this process. The operator's limits stay. */
export function createShieldContext(sessionId = "default"): SessionState {
  return start(resolve(sessionId)).state;
}

export function resetSession(sessionId: string): void {
  createShieldContext(sessionId);
}
