import { homedir } from "node:os";
import { join } from "node:path";
import type { Endpoint } from "./connection.js";
import { rejectUnknownKeys } from "./errors.js";

export interface ConnectOptions {
  /** The socket's path. */
  socket?: string;
  /** The broker's directory, in place of `socket`. */
  dir?: string;
  /** How long one call may take, reconnecting included. Default 5,000. */
  timeoutMs?: number;
}

const SOCKETS = {
  agent: { variable: "CALLWARDEN_SOCKET", file: "agent/agent.sock" },
  admin: { variable: "CALLWARDEN_ADMIN_SOCKET", file: "admin.sock" },
};
/** Node would cut a longer path short, and connect to whatever is there. */
const MAX_PATH_BYTES = 107;
const MAX_TIMEOUT_MS = 86_400_000;

function defaultDirectory(): string {
  const { CALLWARDEN_DIR, XDG_STATE_HOME } = process.env;
  return CALLWARDEN_DIR || join(XDG_STATE_HOME || join(homedir(), ".local/state"), "callwarden");
}

export function findEndpoint(role: keyof typeof SOCKETS, options: ConnectOptions): Endpoint {
  rejectUnknownKeys("connect", options, ["socket", "dir", "timeoutMs"]);
  const { socket, dir, timeoutMs = 5000 } = options;
  const { variable, file } = SOCKETS[role];
  const chosen = socket || (dir && join(dir, file));
  const path = chosen || process.env[variable] || join(defaultDirectory(), file);
  if (Buffer.byteLength(path) > MAX_PATH_BYTES) {
    throw new RangeError(`the socket path is longer than ${MAX_PATH_BYTES} bytes: ${path}`);
  }
  if (!Number.isFinite(timeoutMs) || timeoutMs < 1 || timeoutMs > MAX_TIMEOUT_MS) {
    throw new RangeError(`timeoutMs must be a number from 1 to ${MAX_TIMEOUT_MS}`);
  }
  return { path, timeoutMs };
}
