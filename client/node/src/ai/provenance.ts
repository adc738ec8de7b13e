// Tells the broker what the user and the system prompt said, if its policy asks. That is done before
// the model is called, so the words are known by the time that any of its tool calls is checked.
import { createHash } from "node:crypto";
import type { Observation } from "../protocol.js";
import type { Warden } from "../warden.js";
import { around } from "./around.js";
import { ModelCall } from "./call.js";
import { RecentMap } from "./recent.js";
import type { Message, Middleware } from "./sdk.js";

/** Every step sends the whole conversation again. This holds when each message was reported. */
const reported = new WeakMap<Warden, RecentMap<number>>();
/** The broker prunes what is old, and a session can outlast that. */
const REPORT_AGAIN_MS = 3_600_000;
/** More than the broker reads of a value, and less than a message may hold. */
const MAX_CHARACTERS = 4_000_000;

function textOf({ content }: Message): string {
  if (typeof content === "string") return content;
  return content.flatMap((part) => (part.type === "text" ? [part.text] : [])).join("\n");
}

async function report({ context, allow }: ModelCall, sources: string[]): Promise<void> {
  const { warden, ids, statedIds, prompt } = context;
  const { requestId, sessionId } = statedIds;
  // No tool call could share an id that was made up for this one step.
  if (!requestId && !sessionId) return;
  const times = reported.get(warden) ?? new RecentMap();
  reported.set(warden, times);
  const words = new Map<string, Observation>();
  for (const message of prompt) {
    const { role: source } = message;
    if ((source !== "user" && source !== "system") || !sources.includes(source)) continue;
    const text = textOf(message);
    const value = text.slice(0, MAX_CHARACTERS).toWellFormed();
    const partial = text.length > MAX_CHARACTERS || undefined;
    const scoped = JSON.stringify([requestId, sessionId, source, value]);
    const key = createHash("sha256").update(scoped).digest("base64");
    const isKnown = Date.now() - (times.get(key) ?? 0) < REPORT_AGAIN_MS;
    if (value && !isKnown) words.set(key, { source, value, partial });
  }
  const scope = { requestId: ids.requestId, sessionId, eventId: allow?.eventId };
  await Promise.all(Array.from(words.values(), (each) => warden.observe({ ...scope, ...each })));
  for (const key of words.keys()) times.set(key, Date.now());
}

export const reportWords: Middleware = around(async (params) => {
  const call = ModelCall.of(params);
  if (call.allow?.observe) await report(call, call.allow.observe);
  return () => undefined;
});
