// Reads the JSON text of arguments and details without changing what it says.

const PREVIEW_LENGTH = 160;
const SEARCHED_LENGTH = 10_000;
export const MASK = "[redacted]";

/** A number as it was written. A JavaScript number would round an account number of 17 digits. */
export class Digits {
  /** @param {string} text */
  constructor(text) {
    this.text = text;
  }

  toString() {
    return this.text;
  }
}

/**
 * @param {string} text
 * @returns {unknown}
 */
export function parse(text) {
  /** @type {(key: string, value: unknown, ...context: { source: string }[]) => unknown} */
  const keepDigits = (_key, value, context) =>
    typeof value === "number" ? new Digits(context.source) : value;
  return JSON.parse(text, keepDigits);
}

/**
 * @param {unknown} value
 * @returns {[string, unknown][] | undefined} Undefined unless it is a list or a map.
 */
export function membersOf(value) {
  return value && typeof value === "object" && !(value instanceof Digits) ? Object.entries(value) : undefined;
}

/**
 * @param {unknown} value
 * @returns {string}
 */
function brief(value) {
  const members = membersOf(value)?.slice(0, 8);
  if (!members) return String(value).slice(0, PREVIEW_LENGTH);
  if (Array.isArray(value)) return members.map(([, item]) => brief(item)).join(" ");
  return members.map(([key, item]) => `${brief(key)}: ${brief(item)}`).join(", ");
}

/**
 * One line that helps to tell calls apart. It is no basis for a decision.
 * @param {string | null} text
 */
export function preview(text) {
  if (!text) return "";
  const line = brief(parse(text)).replace(/[ \t\r\n]+/g, " ");
  return line.length > PREVIEW_LENGTH ? `${line.slice(0, PREVIEW_LENGTH).toWellFormed()}…` : line;
}

/**
 * The start of it, for a filter to search, with the escapes that would split a word undone.
 * @param {string | null} text
 */
export const searchText = (text) =>
  // Joined from its characters, since a mere slice would keep the whole of a long text in memory.
  [...(text ?? "").slice(0, SEARCHED_LENGTH)]
    .join("")
    .replace(/\\(.)/g, (_, next) => (/[nrt]/.test(next) ? " " : next));
