// Each guardrail as a regular expression with a bounded reach. They find common written forms and
// are no defence against someone who sets out to hide a value.
import { types } from "node:util";
import { rejectUnknownKeys } from "../errors.js";
import { fold, literal } from "./fold.js";
import type { GuardAction, Guardrails, PatternGuard, PiiKind } from "./options.js";

export interface Detector {
  guard: string;
  kind?: PiiKind;
  action: GuardAction;
  /** Has the `g` flag. */
  pattern: RegExp;
  /** No match depends on text more than this many visible characters from its start. */
  reach: number;
  /** The pattern is for the folded text. */
  folds?: boolean;
  /** How much of a candidate is a real match; 0 for none. */
  measure?: (candidate: RegExpExecArray) => number;
  /** What a redacted match becomes. Default `[redacted]`. */
  marker?: string;
}

function passesLuhn(digits: string): boolean {
  let sum = 0;
  for (let place = 0; place < digits.length; place++) {
    const value = Number(digits.at(-1 - place)) * (place % 2 ? 2 : 1);
    sum += value > 9 ? value - 9 : value;
  }
  return sum % 10 === 0;
}

const NAME_REACH = 32;
/** A letter, joined on by digits, `_` or `-`. That of an escape such as `\n` is no part of a name. */
const NAME_BEFORE = /(?<!\\)[a-z](?:[_-]?\d)*(?:-|_*)$/i;
const NAME_AFTER = /^(?:[_-]?\d)*(?:-|_*)[a-z]/i;

function isInsideName(text: string, start: number, end: number): boolean {
  if (/\s/.test(text.slice(start, end))) return false;
  const before = text.slice(Math.max(0, start - NAME_REACH), start);
  return NAME_BEFORE.test(before) || NAME_AFTER.test(text.slice(end, end + NAME_REACH));
}

/** Drops groups from the end, since an expiry date or a security code often follows the number. */
function measureCard({ 0: candidate, input, index }: RegExpExecArray): number {
  for (let text = candidate; ; text = text.replace(/\D?\d+$/, "")) {
    const digits = text.replace(/\D/g, "");
    if (digits.length < 13) return 0;
    if (passesLuhn(digits) && !isInsideName(input, index, index + text.length)) return text.length;
  }
}

const LOCAL = String.raw`[\p{sc=Latin}\d._%+-]`;
const DOMAIN = String.raw`[\p{sc=Latin}\d][\p{sc=Latin}\d.-]{0,127}\.\p{sc=Latin}{2,24}`;
const NORTH_AMERICAN = String.raw`(?:\+?1[ .-]?)?(?:\([2-9]\d\d\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}`;
const INTERNATIONAL = String.raw`\+[1-9](?:[ .-]?\(?\d\)?){7,14}(?<!\))`;

const PII: Record<PiiKind, Pick<Detector, "pattern" | "reach" | "measure">> = {
  email: { pattern: new RegExp(`(?<!${LOCAL})${LOCAL}{1,64}@${DOMAIN}`, "gu"), reach: 220 },
  card: {
    pattern: /(?<!\d\.?)(?!2[0189])[2-6](?:[ \u00a0-]?\d){12,18}(?!\d)/g,
    reach: 40 + NAME_REACH,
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

export function checkFlag(name: string, flag: unknown): void {
  if (flag !== undefined && typeof flag !== "boolean") {
    throw new TypeError(`${name} must be true or false`);
  }
}

export function isEnabled<Guard extends { enabled?: boolean }>(
  name: string,
  guard: Guard | undefined,
): guard is Guard {
  if (!guard) return false;
  checkFlag(`${name}.enabled`, guard.enabled);
  return guard.enabled !== false;
}

function piiDetectors(pii: NonNullable<Guardrails["pii"]>, typedMarkers: boolean): Detector[] {
  rejectUnknownKeys("pii", pii, ["kinds", "action", "enabled"]);
  const { kinds = Object.keys(PII) as PiiKind[], action = "redact" } = pii;
  return kinds.map((kind) => {
    rejectUnknownKeys("pii.kinds", { [kind]: true }, Object.keys(PII));
    const label = kind === "card" ? "credit-card" : kind;
    const marker = typedMarkers ? `[REDACTED_PII:${label}]` : undefined;
    return { guard: "pii", kind, action: checkAction(action), marker, ...PII[kind] };
  });
}

/** A space in a phrase also stands for a line break and the indent after it. */
const MAX_GAP = 16;
/** Anywhere but between two letters or digits of one word. */
const WORD_EDGE = String.raw`(?!(?<=\w)\w)`;

function keywordDetectors(
  keywords: NonNullable<Guardrails["keywords"]>,
  wholeWords: boolean,
): Detector[] {
  rejectUnknownKeys("keywords", keywords, ["deny", "action", "enabled"]);
  const { deny, action = "block" } = keywords;
  const isWord = (word: unknown): word is string =>
    typeof word === "string" && fold(word).text.trim() !== "";
  if (!Array.isArray(deny) || !deny.every(isWord)) {
    throw new TypeError("keywords.deny must be a list of words or phrases");
  }
  const spellings = new Set(deny.flatMap((word) => [word.normalize("NFC"), word.normalize("NFD")]));
  const phrases = Array.from(spellings, (phrase) => fold(phrase).text.trim())
    .sort((a, b) => b.length - a.length)
    .map((phrase) => phrase.split(/\s+/));
  if (phrases.length === 0) return [];
  const source = phrases.map((words) => words.map(literal).join(`\\s{1,${MAX_GAP}}`)).join("|");
  const lengths = phrases.map((words) => words.join(" ".repeat(MAX_GAP)).length);
  const reach = lengths.reduce((a, b) => Math.max(a, b)) + (wholeWords ? 1 : 0);
  const edge = wholeWords ? WORD_EDGE : "";
  const pattern = new RegExp(`${edge}(?:${source})${edge}`, "giu");
  return [{ guard: "keywords", action: checkAction(action), pattern, reach, folds: true }];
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

/** Under a mode, keywords are whole words, and a marker tells the kind of value that it replaces. */
export function compileDetectors(guardrails: Guardrails, underMode = false): Detector[] {
  const { keywords, pii, patterns = [] } = guardrails;
  return [
    ...(isEnabled("keywords", keywords) ? keywordDetectors(keywords, underMode) : []),
    ...(isEnabled("pii", pii) ? piiDetectors(pii, underMode) : []),
    ...patterns.map(patternDetector),
  ];
}
