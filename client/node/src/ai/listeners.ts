import { rejectUnknownKeys } from "../errors.js";
import { checkFlag, isEnabled } from "./detectors.js";
import type { AuditConfig, AuditLog } from "./options.js";

export type Listener = (event: Omit<AuditLog, "timestamp">) => void;

function inCamelCase(details: AuditLog["details"] = {}): AuditLog["details"] {
  const camel = (key: string) => key.replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  const present = Object.entries(details).filter(([, value]) => value !== undefined);
  return Object.fromEntries(present.map(([key, value]) => [camel(key), value]));
}

/** Hands events to the caller's sink and the console. Undefined when nobody listens. */
export function compileListener(audit: AuditConfig | undefined): Listener | undefined {
  if (!isEnabled("audit", audit)) return undefined;
  rejectUnknownKeys("audit", audit, ["enabled", "sink", "console", "logLevel"]);
  const { sink, logLevel = "basic" } = audit;
  rejectUnknownKeys("audit.logLevel", { [logLevel]: true }, ["basic", "detailed"]);
  checkFlag("audit.console", audit.console);
  if (sink && typeof sink !== "function") throw new TypeError("audit.sink must be a function");
  return (event) => {
    const timestamp = new Date().toISOString();
    const log = { ...event, timestamp, details: inCamelCase(event.details) };
    const { type, sessionId, modelId } = log;
    if (audit.console) {
      const shown = logLevel === "detailed" ? log : { type, timestamp, sessionId, modelId };
      console.info("[callwarden]", JSON.stringify(shown));
    }
    // A listener must not change what happens to the call.
    new Promise((resolve) => resolve(sink?.(log))).catch(() => undefined);
  };
}
