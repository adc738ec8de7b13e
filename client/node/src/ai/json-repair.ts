// Mends an answer that was meant to be JSON. Partial objects keep streaming: whatever is already
// valid, up to the last complete value, is passed on, since no repair has cause to change it.
import { jsonrepair } from "jsonrepair";

const STRING = String.raw`"[^"\\\0-\x1f]*(?:\\(?:["\\/bfnrt]|u[\da-fA-F]{4})[^"\\\0-\x1f]*)*"`;
const SCALAR = String.raw`${STRING}|-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null`;
const SPACE = String.raw`[ \t\r\n]*`;
const EMPTY = String.raw`\[${SPACE}\]|\{${SPACE}\}`;
const token = (source: string) => new RegExp(`${SPACE}(?:${source})`, "y");
const TOKENS = {
  key: token(`${STRING}${SPACE}:`),
  value: token(String.raw`${EMPTY}|[[{](?=${SPACE}[^\s\]}])|(?:${SCALAR})(?=${SPACE}[,\]}])`),
  delimiter: token(String.raw`[,\]}]`),
};

/** Follows a growing text for as long as it is the start of one valid object or array. */
class ValidPrefix {
  /** Where the last complete value ends. */
  length = 0;
  complete = false;
  #at = 0;
  #expected: keyof typeof TOKENS = "value";
  readonly #closers: string[] = [];

  advance(text: string): void {
    while (!this.complete) {
      const pattern = TOKENS[this.#expected];
      pattern.lastIndex = this.#at;
      const last = pattern.exec(text)?.[0].at(-1);
      if (!last || !this.#accept(last)) return;
      this.#at = pattern.lastIndex;
      if (this.#expected !== "delimiter") continue;
      this.length = this.#at;
      this.complete = this.#closers.length === 0;
    }
  }

  #accept(last: string): boolean {
    if (this.#expected === "key") {
      this.#expected = "value";
    } else if (last === "{" || last === "[" || last === ",") {
      if (last !== ",") this.#closers.push(last === "{" ? "}" : "]");
      this.#expected = this.#closers.at(-1) === "}" ? "key" : "value";
    } else if (this.#expected === "value") {
      this.#expected = "delimiter";
    } else if (last === this.#closers.at(-1)) {
      this.#closers.pop();
    } else {
      return false;
    }
    return true;
  }
}

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

const AT_START = /^\s*(?:```[a-z]*\s*)?(?=[[{])/i;
const CLOSING_FENCE = /```[ \t]*$/m;
/** Where JSON begins among prose, the surest sign first. */
const IN_PROSE = [/```[a-z]*\s*(?=[[{])/i, /(?=\[\s*\{|\{)/, /(?=\[)/];

function startOf(text: string, signs: RegExp[]): number | undefined {
  const found = signs.map((sign) => sign.exec(text)).find(Boolean);
  return found ? found.index + found[0].length : undefined;
}

/** Mends a text that begins with `{` or `[`. */
function mend(body: string): string | undefined {
  const prefix = new ValidPrefix();
  prefix.advance(body);
  if (prefix.complete) {
    // Prose after the value can go. More JSON may be data, and to drop it would be a guess.
    return /^\s*[,"[{]/.test(body.slice(prefix.length)) ? undefined : body.slice(0, prefix.length);
  }
  const fence = body.slice(prefix.length).search(CLOSING_FENCE);
  try {
    return jsonrepair(fence < 0 ? body : body.slice(0, prefix.length + fence));
  } catch {
    return undefined;
  }
}

export class JsonRepairer {
  #text = "";
  #start: number | undefined;
  readonly #prefix = new ValidPrefix();

  /** Returns the text that no repair will change. */
  push(piece: string): string {
    this.#text += piece;
    if (!/[,\]}]/.test(piece)) return "";
    this.#start ??= startOf(this.#text, [AT_START]);
    if (this.#start === undefined) return "";
    const body = this.#text.slice(this.#start);
    const released = this.#prefix.length;
    this.#prefix.advance(body);
    return body.slice(released, this.#prefix.length);
  }

  /** The rest as the model wrote it. */
  rest(): string {
    return this.#text.slice((this.#start ?? 0) + this.#prefix.length);
  }

  /** The rest, mended if need be. `outcome` is absent when there was nothing to mend. */
  end(): { text: string; outcome?: "success" | "failed" } {
    if (isJson(this.#text)) return { text: this.rest() };
    const start = this.#start ?? startOf(this.#text, [AT_START, ...IN_PROSE]);
    const body = this.#text.slice(start);
    const released = body.slice(0, this.#prefix.length);
    const mended = start === undefined ? undefined : mend(body);
    if (!mended?.startsWith(released)) return { text: this.rest(), outcome: "failed" };
    return { text: mended.slice(released.length), outcome: "success" };
  }
}
