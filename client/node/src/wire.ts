// What may be sent, and how keys are spelt on the wire. The broker closes a connection that passes
// a limit, so a message is judged here first: one bad call must not take its neighbours with it.
import { Encoder } from "@msgpack/msgpack";
import { BrokerError } from "./errors.js";

export type Json = null | boolean | number | string | Json[] | { [key: string]: Json };
export type Fields = Record<string, unknown>;

export const MAX_BYTES = 16 * 1024 * 1024;
export const MAX_VALUES = 100_000;
export const MAX_DEPTH = 32;

export function isPlainObject(value: unknown): value is Fields {
  if (typeof value !== "object" || value === null) return false;
  // Not a comparison with Object.prototype: test runners make objects in other realms.
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === null || Object.getPrototypeOf(prototype) === null;
}

export function describe(value: unknown): string {
  if (typeof value === "string") return "text with a lone surrogate, such as half an emoji";
  if (typeof value === "number") return String(value);
  if (typeof value !== "object" || value === null) return `a value of type ${typeof value}`;
  return `an instance of ${(value.constructor as { name: string } | undefined)?.name ?? "a class"}`;
}

export function isJsonScalar(value: unknown): value is null | boolean | number | string {
  if (typeof value === "string") return value.isWellFormed();
  return value === null || typeof value === "boolean" || Number.isFinite(value);
}

/** Counts the values of one message, and refuses as soon as a limit is passed. */
export class Bounds {
  #values = 0;

  count(): void {
    if (++this.#values > MAX_VALUES) throw tooLarge(`has more than ${MAX_VALUES} values`);
  }

  enter(depth: number): void {
    if (depth > MAX_DEPTH) throw tooLarge(`is nested more than ${MAX_DEPTH} deep`);
  }
}

function tooLarge(how: string): BrokerError {
  return new BrokerError("TOO_LARGE", `the message to the broker ${how}`);
}

function inspect(value: unknown, name: string, depth: number, bounds: Bounds): void {
  bounds.count();
  if (isJsonScalar(value)) return;
  bounds.enter(depth);
  if (Array.isArray(value)) {
    for (const item of value) inspect(item, name, depth + 1, bounds);
  } else if (isPlainObject(value)) {
    for (const key of Object.keys(value)) {
      if (value[key] === undefined) continue;
      inspect(key, name, depth + 1, bounds);
      inspect(value[key], key, depth + 1, bounds);
    }
  } else {
    throw new BrokerError("INVALID_PARAMS", `${name} is not JSON: it holds ${describe(value)}`);
  }
}

const newEncoder = () => new Encoder({ ignoreUndefined: true });
let encoder = newEncoder();

export function encodeMessage(message: unknown[]): Uint8Array {
  inspect(message, "the message", 1, new Bounds());
  const bytes = encoder.encodeSharedRef(message);
  // An encoder keeps its largest buffer for ever.
  if (bytes.length > 64 * 1024) encoder = newEncoder();
  if (bytes.length > MAX_BYTES) throw tooLarge("is larger than 16 MiB");
  return Buffer.from(bytes);
}

/** What is under these keys is data, whose keys are not the protocol's. */
const KEPT_AS_GIVEN = new Set(["args", "details", "value", "files", "key", "refusals"]);

function keyRenamer(rename: (key: string) => string): (value: unknown) => unknown {
  const names = new Map<string, string>();
  return function renameKeys(value: unknown): unknown {
    if (Array.isArray(value)) return value.map(renameKeys);
    if (!isPlainObject(value)) return value;
    const renamed: Fields = {};
    for (const key of Object.keys(value)) {
      const item = value[key];
      if (item === undefined) continue;
      let name = names.get(key);
      if (name === undefined) names.set(key, (name = rename(key)));
      renamed[name] = KEPT_AS_GIVEN.has(key) ? item : renameKeys(item);
    }
    return renamed;
  };
}

export const toWire = keyRenamer((key) => key.replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`));
export const fromWire = keyRenamer((key) =>
  key.replace(/_(.)/g, (_, c: string) => c.toUpperCase()),
);

/** Free text as the broker takes it: well-formed, without NUL, at most `maxBytes` of UTF-8. */
export function fitText(text: string, maxBytes: number): string {
  const fits = Buffer.byteLength(text) <= maxBytes;
  const kept = fits ? text : text.slice(0, maxBytes / 3);
  return kept.toWellFormed().replaceAll("\0", " ");
}
