// Labels that say where a value came from. They are only notes in this process: a guard reports
// them to the broker as sources, just before it checks a call that holds the value.
import { mapValues } from "../arguments.js";
import { Bounds, isPlainObject } from "../wire.js";

export type LabelInput = string | readonly string[];
/** Labels by argument name. `*` stands for all the arguments. */
export type ProvenanceMap = Readonly<Record<string, readonly string[] | undefined>>;

export interface Labelled {
  value: unknown;
  labels: readonly string[];
}

/** Carries the labels of a string or number, which cannot be marked in place. */
export class TaintedValue<T> {
  constructor(
    readonly value: T,
    readonly labels: readonly string[],
  ) {
    isInUse = true;
  }

  toJSON(): T {
    return this.value;
  }

  valueOf(): T {
    return this.value;
  }

  toString(): string {
    return String(this.value);
  }
}

const marks = new WeakMap<object, readonly string[]>();
/** Until something has been labelled, no call's arguments are searched. */
let isInUse = false;

export const union = (...lists: LabelInput[]): string[] => [...new Set(lists.flat())];
export const sourceOf = (label: string): string => label.replace(/^tool_output:/, "tool:");
export const labelOf = (source: string): string => source.replace(/^tool:/, "tool_output:");

/** Says where a value came from. An object is marked in place, and anything else is wrapped. */
export function tainted<T extends object>(value: T, labels: LabelInput): T;
export function tainted<T>(value: T, labels: LabelInput): TaintedValue<T>;
export function tainted(value: unknown, labels: LabelInput): unknown {
  if (value instanceof TaintedValue) {
    return new TaintedValue(value.value, union(value.labels, labels));
  }
  if (typeof value !== "object" || value === null) return new TaintedValue(value, union(labels));
  marks.set(value, union(marks.get(value) ?? [], labels));
  isInUse = true;
  return value;
}

export function untaint<T>(value: T | TaintedValue<T>): T {
  return value instanceof TaintedValue ? value.value : value;
}

/** Takes the wrappers off a value at every depth, and lists its labelled parts. */
export function separateLabels(whole: unknown): { plain: unknown; labelled: Labelled[] } {
  const labelled: Labelled[] = [];
  if (!isInUse) return { plain: whole, labelled };
  const bounds = new Bounds();
  function visit(given: unknown, depth: number): unknown {
    bounds.count();
    if (typeof given !== "object" || given === null) return given;
    bounds.enter(depth);
    const inner = (item: unknown) => visit(item, depth + 1);
    let value: unknown = given;
    if (given instanceof TaintedValue) value = inner(given.value);
    else if (Array.isArray(given)) value = given.map(inner);
    else if (isPlainObject(given)) value = mapValues(given, inner);
    const labels = given instanceof TaintedValue ? given.labels : marks.get(given);
    if (labels) labelled.push({ value, labels });
    return value;
  }
  return { plain: visit(whole, 1), labelled };
}

/** The labels that `tainted` put on a value, or on anything inside it. */
export function labelsOf(value: unknown): string[] {
  return union(...separateLabels(value).labelled.map(({ labels }) => labels));
}

/** The labels for a value that is built from others. A list of strings is taken as labels. */
export function deriveLabels(...sources: unknown[]): string[] {
  const isLabels = (source: unknown): source is string[] =>
    Array.isArray(source) && source.every((item) => typeof item === "string");
  return union(...sources.map((source) => (isLabels(source) ? source : labelsOf(source))));
}

/** The arguments that a guard's `provenance` option names, with their labels. */
export function labelArguments(args: unknown, provenance: unknown): Labelled[] {
  if (provenance == null) return [];
  if (!isPlainObject(provenance)) throw new TypeError("provenance must give labels by argument");
  return Object.entries(provenance).map(([name, labels]) => ({
    value: name === "*" ? args : (args as Record<string, unknown> | undefined)?.[name],
    labels: union((labels ?? []) as LabelInput),
  }));
}
