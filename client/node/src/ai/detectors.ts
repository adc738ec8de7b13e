// Each guardrail as a regular expression with a bounded reach. They find common written forms and
// are no defence against someone who sets out to hide a value.
import { types } from "node:util";
import { rejectUnknownKeys } from "../errors.js";
import type { GuardAction, Guardrails, PatternGuard, PiiKind } from "./options.js";

export interface Detector {
  guard: string;
  kind?: PiiKind;
  action: GuardAction;
  /** Has the `g` flag. */
  pattern: RegExp;
  /** No match depends on text further than this from its start. */
  reach: number;
  /** How much of a candidate is a real match; 0 for none. */
  measure?: (candidate: string) => number;
}

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const value = Number(digits.at(-1 - place)) * (place % 2 ? 2 : 1);
    sum += value > 9 ? value - 9 : value;
  }
  return sum % 10 === 0;
}

/** Drops groups from the end, since an expiry date or a security code often follows the number. */
function measureCard(candidate: string): number {
  for (let text = candidate; ; text = text.replace(/\D?\d+$/, "")) {
    const digits = text.replace(/\D/g, "");
    if (digits.length < 13) return 0;
    if (passesLuhn(digits)) return text.length;
  }
}

const LOCAL = String.raw`[\p{sc=Latin}\d._%+-]`;
const DOMAIN = String.raw`[\p{sc=Latin}\d][\p{sc=Latin}\d.-]{0,127}\.\p{sc=Latin}{2,24}`;
const NORTH_AMERICAN = String.raw`(?:\+?1[ .-]?)?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}`;
const INTERNATIONAL = String.raw`\+[1-9](?:[ .-]?\(?\d\)?){7,14}(?<!\))`;

const PII: Record<PiiKind, Pick<Detector, "pattern" | "reach" | "measure">> = {
  email: { pattern: new RegExp(`(?<!${LOCAL})${LOCAL}{1,64}@${DOMAIN}`, "gu"), reach: 220 },
  card: {
    pattern: /(?<!\d\.?)[2-6](?:[ \u00a0-]?\d){12,18}(?!\d)/g,
    reach: 40,
    measure: measureCard,
  },
  ssn: {
    pattern: /(?<!\d-?)(?!000|666|9)\d{3}([ -])(?!00)\d\d\1(?!0000)\d{4}(?!-?\d)/g,
    reach: 14,
  },
  phone: {
    pattern: new RegExp(`(?<!\\d)(?:${NORTH_AMERICAN}|${INTERNATIONAL})(?!\\d)`, "g"),
    reach: 60,
  },
};

export function checkAction(action: unknown): GuardAction {
  if (action === "block" || action === "redact" || action === "warn") return action;
  throw new TypeError(`a guardrail's action must be "block", "redact" or "warn"`);
}

function piiDetectors(pii: NonNullable<Guardrails["pii"]>): Detector[] {
  rejectUnknownKeys("pii", pii, ["kinds", "action"]);
  const { kinds = Object.keys(PII) as PiiKind[], action = "redact" } = pii;
  return kinds.map((kind) => {
    rejectUnknownKeys("pii.kinds", { [kind]: true }, Object.keys(PII));
    return { guard: "pii", kind, action: checkAction(action), ...PII[kind] };
  });
}

/** A space in a phrase also stands for a line break and the indent after it. */
const MAX_GAP = 16;

function keywordDetectors(keywords: NonNullable<Guardrails["keywords"]>): Detector[] {
  rejectUnknownKeys("keywords", keywords, ["deny", "action"]);
  const { deny, action = "block" } = keywords;
  const isWord = (word: unknown) => typeof word === "string" && word.trim() !== "";
  if (!Array.isArray(keywords.deny) || !deny.every(isWord)) {
    throw new TypeError("keywords.deny must be a list of words or phrases");
  }
  const spellings = new Set(deny.flatMap((word) => [word.normalize("NFC"), word.normalize("NFD")]));
  const phrases = [...spellings]
    .sort((a, b) => b.length - a.length)
    .map((p) => p.trim().split(/\s+/));
  if (phrases.length === 0) return [];
  const escape = (word: string) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const source = phrases.map((words) => words.map(escape).join(`\\s{1,${MAX_GAP}}`)).join("|");
  const lengths = phrases.map((words) => words.join(" ".repeat(MAX_GAP)).length);
  const reach = lengths.reduce((a, b) => Math.max(a, b));
  return [
    { guard: "keywords", action: checkAction(action), pattern: new RegExp(source, "giu"), reach },
  ];
}

function patternDetector(guard: PatternGuard): Detector {
  const { name, pattern, action = "block", maxLength = Infinity } = guard;
  if (!name || !types.isRegExp(pattern) || !(maxLength >= 1)) {
    throw new TypeError("each of patterns must be { name, pattern: RegExp, action?, maxLength? }");
  }
  rejectUnknownKeys(`pattern "${name}"`, guard, ["name", "pattern", "action", "maxLength"]);
  const global = new RegExp(pattern, pattern.flags.replace(/[gy]/g, "") + "g");
  return { guard: name, action: checkAction(action), pattern: global, reach: maxLength + 1 };
}

export function compileDetectors({ keywords, pii, patterns = [] }: Guardrails): Detector[] {
  return [
    ...(keywords ? keywordDetectors(keywords) : []),
    ...(pii ? piiDetectors(pii) : []),
    ...patterns.map(patternDetector),
  ];
}
