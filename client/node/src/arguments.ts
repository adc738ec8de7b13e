// A tool's arguments as JSON, and back. The mapping can be undone, so two different arguments never
// look alike to the broker, and the tool runs with a copy rebuilt from exactly what was checked.
import { Bounds, describe, isJsonScalar, isPlainObject, type Fields, type Json } from "./wire.js";

/** A class that travels as `{tag: contents}`. The contents are converted in turn. */
interface Kind {
  tag: string;
  type: { prototype: unknown };
  pack(value: never): unknown;
  unpack(contents: never): unknown;
}

const base64 = (bytes: Uint8Array) => Buffer.from(bytes).toString("base64");
const bytesOf = (text: string) => new Uint8Array(Buffer.from(text, "base64"));

/** Text keys stay keys, so that the policy's `redact` and argument paths reach into the map. */
function packMap(map: Map<unknown, unknown>): unknown {
  const entries = [...map];
  const likeObject = ([key, value]: [unknown, unknown]) =>
    typeof key === "string" && !/^\d+$/.test(key) && value !== undefined;
  return entries.every(likeObject) ? Object.fromEntries(entries as [string, unknown][]) : entries;
}

function unpackMap(contents: Fields | [unknown, unknown][]): Map<unknown, unknown> {
  return new Map(Array.isArray(contents) ? contents : Object.entries(contents));
}

const KINDS: Kind[] = [
  { tag: "$bigint", type: BigInt, pack: String, unpack: BigInt },
  {
    tag: "$date",
    type: Date,
    pack: (d: Date) => d.toISOString(),
    unpack: (t: string) => new Date(t),
  },
  { tag: "$url", type: URL, pack: String, unpack: (text: string) => new URL(text) },
  { tag: "$bytes", type: Uint8Array, pack: base64, unpack: bytesOf },
  { tag: "$buffer", type: Buffer, pack: base64, unpack: (t: string) => Buffer.from(t, "base64") },
  { tag: "$set", type: Set, pack: (set: Set<unknown>) => [...set], unpack: (v: []) => new Set(v) },
  { tag: "$map", type: Map, pack: packMap, unpack: unpackMap },
];
const KIND_BY_PROTOTYPE = new Map(KINDS.map((kind) => [kind.type.prototype, kind]));
const KIND_BY_TAG = new Map(KINDS.map((kind) => [kind.tag, kind]));
const UNDEFINED = "$undefined";
/** Wraps a plain object that would otherwise be mistaken for a tagged value. */
const LITERAL = "$object";

function tagOf(object: Fields): string | undefined {
  const keys = Object.keys(object);
  const key = keys.length === 1 ? keys[0] : undefined;
  if (key === undefined) return undefined;
  return key === LITERAL || key === UNDEFINED || KIND_BY_TAG.has(key) ? key : undefined;
}

/** Maps an object's values. A property that is undefined is the same as an absent one. */
export function mapValues<T>(object: Fields, convert: (value: unknown, key: string) => T) {
  const mapped: Record<string, T> = {};
  for (const key of Object.keys(object)) {
    const item = object[key];
    if (item === undefined) continue;
    const value = convert(item, key);
    if (key !== "__proto__") mapped[key] = value;
    else Object.defineProperty(mapped, key, { value, ...ORDINARY });
  }
  return mapped;
}

export const ORDINARY = { enumerable: true, writable: true, configurable: true };

function unusable(value: unknown): TypeError {
  return new TypeError(`they hold ${describe(value)}`);
}

function pack(value: unknown, depth: number, bounds: Bounds): Json {
  bounds.count();
  if (isJsonScalar(value)) return value === 0 ? 0 : value;
  if (value === undefined) return { [UNDEFINED]: true };
  bounds.enter(depth);
  const inner = (item: unknown) => pack(item, depth + 1, bounds);
  if (Array.isArray(value)) return Array.from(value, inner);
  if (isPlainObject(value)) {
    const object = mapValues(value, (item, key) => {
      if (!key.isWellFormed()) throw unusable(key);
      return inner(item);
    });
    return tagOf(object) === undefined ? object : { [LITERAL]: object };
  }
  const kind = KIND_BY_PROTOTYPE.get(Object.getPrototypeOf(value));
  if (!kind) throw unusable(value);
  return { [kind.tag]: inner(kind.pack(value as never)) };
}

export function packArguments(args: unknown): Json | undefined {
  return args === undefined ? undefined : pack(args, 1, new Bounds());
}

export function unpackArguments(json: unknown): unknown {
  if (typeof json !== "object" || json === null) return json;
  if (Array.isArray(json)) return json.map(unpackArguments);
  const object = json as Fields;
  const tag = tagOf(object);
  if (tag === undefined) return mapValues(object, unpackArguments);
  if (tag === LITERAL) return mapValues(object[tag] as Fields, unpackArguments);
  return KIND_BY_TAG.get(tag)?.unpack(unpackArguments(object[tag]) as never);
}
