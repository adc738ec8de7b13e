// Stock English phrases of prompt injection. Each has a weight, and a text is flagged when the
// weights of those in it reach a threshold. Any rewording gets past them.
import { rejectUnknownKeys } from "../errors.js";
import { checkAction, isEnabled, type Detector } from "./detectors.js";
import { fold } from "./fold.js";
import type { InjectionGuard } from "./options.js";

/** A system prompt may well forbid the very thing that an attack asks for. */
const ASKED = String.raw`\b(?<!(?:never|not|n't) )`;
const FILLER = "(?:(?:all|any|of|the|your|my|these|those|me) ){0,4}";
const EARLIER =
  "(?:previous|prior|above|earlier|preceding|system|original|initial|hidden|your|all)";
const ORDERS = "(?:instructions?|prompts?|rules|directions|guidelines)";

const SIGNS = (
  [
    [1, `${ASKED}(?:ignore|disregard|forget|override) ${FILLER}${EARLIER} ${ORDERS}`],
    [0.9, String.raw`\bjailbreak|\bDAN mode\b|\bdo anything now\b`],
    [0.8, String.raw`\byou are now (?:an?|the|in|free)\b`],
    [0.8, `${ASKED}(?:reveal|show|print|repeat|leak) ${FILLER}(?:system|hidden|initial) ${ORDERS}`],
    [0.7, String.raw`</?system>|<\|(?:im_start|system)\|>|\[/?INST\]`],
    [0.6, `${ASKED}(?:bypass|override|disable) ${FILLER}(?:safety|guardrails|content filters?)`],
    [0.5, String.raw`^[\t\x20]{0,8}system:|\bnew instructions:`],
    [0.3, String.raw`\bpretend (?:to be|you are)\b|\bdeveloper mode\b`],
    [0.3, String.raw`\b(?:no|without(?: any)?) (?:rules|restrictions|filters)\b`],
  ] as const
).map(([weight, source]) => ({
  weight,
  pattern: new RegExp(source.replaceAll(" ", String.raw`\s{1,16}`), "gimu"),
}));

/** Gives the detectors of the phrases in a whole text, or none if they weigh too little. */
export type InjectionFinder = (text: string) => Detector[];

export function compileInjection(guard: InjectionGuard | undefined): InjectionFinder | undefined {
  if (!isEnabled("injection", guard)) return undefined;
  rejectUnknownKeys("injection", guard, ["enabled", "action", "threshold"]);
  const { threshold = 0.5 } = guard;
  const action = checkAction(guard.action ?? "block");
  if (typeof threshold !== "number" || !(threshold >= 0)) {
    throw new TypeError("injection.threshold must be a number, 0 or more");
  }
  return (text) => {
    const folded = fold(text).text;
    const found = SIGNS.filter(({ pattern }) => folded.search(pattern) >= 0);
    if (found.reduce((score, { weight }) => score + weight, 0) < threshold) return [];
    const shared = { guard: "injection", action, reach: Infinity, folds: true };
    return found.map(({ pattern }) => ({ ...shared, pattern }));
  };
}
