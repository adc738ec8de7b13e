// The inbox's filter. Each term must hold: a word anywhere in the call, or `field:value` for the whole of a field.
/** @import { Waiting } from "../protocol.js" */
/** @typedef {(call: Waiting) => boolean} Test */
import { millionths } from "./format.js";

/** @type {Map<string, (call: Waiting) => (string | null)[]>} */
const FIELDS = new Map([
  ["agent", (call) => [call.agent_id]],
  ["tool", (call) => [call.tool]],
  ["user", (call) => [call.user_id]],
  ["request", (call) => [call.request_id]],
  ["session", (call) => [call.session_id]],
  ["tier", (call) => call.tiers],
  ["currency", (call) => [call.currency]],
]);

/** @param {string} text */
const literally = (text) => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

/**
 * @param {string} word
 * @returns {Test}
 */
function hasWord(word) {
  // A number counts only whole, so that agent-1 is not found in agent-10.
  const pattern = new RegExp(literally(word).replace(/^\d/, "(?<!\\d)$&").replace(/\d$/, "$&(?!\\d)"), "i");
  // An id is random, so any few digits would be found somewhere in one.
  if (word.startsWith("ap_")) return (call) => call.id.startsWith(word) || pattern.test(call.text);
  const fields = [...FIELDS.values()];
  return (call) =>
    pattern.test([...fields.flatMap((read) => read(call)), call.reason, call.amount, call.text].join("\n"));
}

/**
 * @param {string} condition
 * @returns {Test}
 */
function hasAmount(condition) {
  const [, sign, figure] = /^([<>]=?|=?)(\d[\d,]*(?:\.\d{1,6})?)$/.exec(condition) ?? [];
  if (!figure) return () => false;
  const bound = millionths(figure.replaceAll(",", ""));
  return ({ amount }) => {
    if (amount === null) return false;
    const difference = millionths(amount) - bound;
    return (sign || "=").includes(difference < 0n ? "<" : difference > 0n ? ">" : "=");
  };
}

/**
 * @param {string} term
 * @returns {Test}
 */
function testOf(term) {
  const [, name = "", value] = /^(\w+):(.*)$/s.exec(term) ?? [];
  if (name.toLowerCase() === "amount") return hasAmount(value);
  const read = FIELDS.get(name.toLowerCase());
  if (!read) return hasWord(term);
  // Only tools and currencies are the same in any case.
  const flags = /^(tool|currency)$/i.test(name) ? "is" : "s";
  const pattern = new RegExp(`^${(value || "*").split(/\*+/).map(literally).join(".*")}$`, flags);
  return (call) => read(call).some((text) => pattern.test(text ?? ""));
}

/**
 * @param {string} query
 * @returns {Test}
 */
export function filterOf(query) {
  const terms = query.match(/(?:"[^"]*"?|[^\s"])+/g) ?? [];
  const tests = terms.map((term) => testOf(term.replaceAll('"', "")));
  return (call) => tests.every((test) => test(call));
}
