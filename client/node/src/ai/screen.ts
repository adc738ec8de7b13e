import { rejectUnknownKeys } from "../errors.js";
import { checkAction, compileDetectors, type Detector } from "./detectors.js";
import { ShieldBlockedError } from "./errors.js";
import { compileInjection, type InjectionFinder } from "./injection.js";
import type {
  GuardAction,
  Guardrails,
  InputGuardrails,
  PiiKind,
  ShieldOptions,
} from "./options.js";
import { Redactor } from "./redactor.js";

/** What one guardrail found in one call. Never the text itself. */
export interface Finding {
  guard: string;
  kind?: PiiKind;
  action: GuardAction;
  matches: number;
}

/** Rewrites a text that arrives in pieces. */
export interface TextFilter {
  push(piece: string): string;
  end(): string | Promise<string>;
}

export interface Rails {
  injection: InjectionFinder | undefined;
  detectors: Detector[];
  custom: Guardrails["custom"];
}

const OWN_KEYS = { input: ["injection", "roles"], output: ["repair"] };

/** Undefined when there is nothing to look for. */
export function compileRails(stage: "input" | "output", options: ShieldOptions): Rails | undefined {
  const guardrails: InputGuardrails = options.guardrails?.[stage] ?? {};
  const keys = ["keywords", "pii", "patterns", "custom", ...OWN_KEYS[stage]];
  rejectUnknownKeys(`guardrails.${stage}`, guardrails, keys);
  const { custom } = guardrails;
  const injection = compileInjection(guardrails.injection);
  const detectors = compileDetectors(guardrails, options.mode !== undefined);
  return injection || detectors.length > 0 || custom ? { injection, detectors, custom } : undefined;
}

/** A filter for work that needs the whole text. */
export function holding(rewrite: (text: string) => Promise<string>): TextFilter {
  let text = "";
  return {
    push(piece) {
      text += piece;
      return "";
    },
    end: () => rewrite(text),
  };
}

/** A string, a number or a brace. The group is set for a string that is a key. */
const JSON_TOKEN = /"[^"\\]*(?:\\.[^"\\]*)*"(?=(\s*:)|)|-?\d[\d.eE+-]*|[{}]/g;

/** Keys that are redacted alike are numbered, or all but one would lose their values. */
function unusedKey(key: string, used: Set<string>): string {
  let unused = key;
  for (let number = used.size + 1; used.has(unused); number++) unused = `${key} ${number}`;
  return unused;
}

/** Applies guardrails to the texts of one call. A block is thrown as a `ShieldBlockedError`. */
export class Screen {
  readonly #rails: Rails;
  readonly #findings = new Map<string, Finding>();

  constructor(rails: Rails) {
    this.#rails = rails;
  }

  get canBlock(): boolean {
    const { custom, detectors } = this.#rails;
    return !!custom || detectors.some(({ action }) => action === "block");
  }

  /** Hands over what was found since the last call. */
  takeFindings(): Finding[] {
    const findings = [...this.#findings.values()];
    this.#findings.clear();
    return findings;
  }

  async text(text: string): Promise<string> {
    const redacted = this.#redactor(this.#rails.injection?.(text)).end(text);
    const verdict = await this.#rails.custom?.(redacted);
    if (verdict == null) return redacted;
    const summary = verdict.action === "block" ? verdict.summary : undefined;
    this.#found({ guard: "custom", action: checkAction(verdict.action) }, summary);
    if (verdict.action !== "redact") return redacted;
    if (typeof verdict.text !== "string") throw new TypeError("a custom redaction needs its text");
    return verdict.text;
  }

  /** Hides every match, in a text of the shield's own that may quote a screened one. */
  mask(text: string): string {
    const hiding = this.#rails.detectors.map((each) => ({ ...each, action: "redact" as const }));
    return new Redactor(hiding, () => undefined).end(text);
  }

  stream(): TextFilter {
    return this.#rails.custom ? holding((text) => this.text(text)) : this.#redactor();
  }

  /** Screens each string, key and number, so that escapes hide nothing and the JSON stays valid. */
  async json(source: string): Promise<string> {
    let screened = "";
    let copied = 0;
    const keysByObject = [new Set<string>()];
    for (const { 0: token, 1: colon, index } of source.matchAll(JSON_TOKEN)) {
      if (token === "{") keysByObject.push(new Set());
      if (token === "}") keysByObject.pop();
      if (token === "{" || token === "}") continue;
      const before = token.startsWith('"') ? (JSON.parse(token) as string) : token;
      const text = await this.text(before);
      const keys = colon ? keysByObject.at(-1) : undefined;
      const after = keys && text !== before ? unusedKey(text, keys) : text;
      keys?.add(after);
      if (after === before) continue;
      screened += source.slice(copied, index) + JSON.stringify(after);
      copied = index + token.length;
    }
    return screened + source.slice(copied);
  }

  async value<Value>(value: Value): Promise<Value> {
    const source = JSON.stringify(value ?? null);
    const screened = await this.json(source);
    return screened === source ? value : (JSON.parse(screened) as Value);
  }

  #redactor(more: Detector[] = []): Redactor {
    return new Redactor([...more, ...this.#rails.detectors], (detector) => this.#found(detector));
  }

  #found({ guard, kind, action }: Omit<Finding, "matches">, summary?: string): void {
    const key = `${guard} ${kind ?? ""} ${action}`;
    const matches = (this.#findings.get(key)?.matches ?? 0) + 1;
    this.#findings.set(key, { guard, kind, action, matches });
    if (action !== "block") return;
    throw new ShieldBlockedError({
      guard,
      summary: summary ?? `the text matches ${kind ?? guard}`,
    });
  }
}
