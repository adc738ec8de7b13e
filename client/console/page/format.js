// Numbers and times, as people read them.
/** @import { Amount } from "../protocol.js" */
import { h } from "./dom.js";

const SECOND = 1000;
export const MINUTE = 60 * SECOND;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const EXACT = new Intl.NumberFormat("en", { maximumFractionDigits: 6 });
const CENTS = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 6 });
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DATE = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", year: "numeric" });

/** @param {number} value */
export const number = (value) => EXACT.format(value);

/**
 * @param {number} count
 * @param {string} one
 */
export const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/**
 * Never rounded: an approver sees every digit.
 * @param {Amount | null | undefined} amount
 * @param {string | null | undefined} currency
 */
export function money(amount, currency) {
  if (amount === null || amount === undefined) return "";
  const digits = /** @type {Intl.StringNumericLiteral} */ (String(amount));
  return `${(/\.\d*[1-9]/.test(digits) ? CENTS : EXACT).format(digits)} ${currency ?? ""}`.trim();
}

/** @param {Amount} amount */
export function millionths(amount) {
  const [whole, fraction = ""] = String(amount).split(".");
  return BigInt(whole + fraction.padEnd(6, "0"));
}

/** @param {Amount[]} amounts */
export function sum(amounts) {
  const total = amounts.map(millionths).reduce((a, b) => a + b, 0n);
  return String(total)
    .padStart(7, "0")
    .replace(/\d{6}$/, ".$&");
}

/**
 * In the unit of a limit.
 * @param {Amount} value
 * @param {{ kind: string, currency?: string }} limit
 */
export const quantity = (value, { kind, currency }) =>
  kind === "calls" ? plural(Number(value), "call") : money(value, currency);

/**
 * Exactly, in as many units as that takes. People say "24 h" and "36 h", so days start at two.
 * @param {number} ms
 */
export function duration(ms) {
  const units = Object.entries({ d: DAY, h: HOUR, min: MINUTE, s: SECOND, ms: 1 }).slice(
    ms < 2 * DAY ? 1 : 0,
  );
  const counts = units.map(([name, size], at) => {
    const count = Math.floor((at ? ms % units[at - 1][1] : ms) / size);
    return count && `${count} ${name}`;
  });
  return counts.filter(Boolean).join(" ") || "0 s";
}

/**
 * For a time that is running: in at most two units, rounded down.
 * @param {number} ms
 */
export function roughly(ms) {
  const unit = ms >= 2 * DAY ? HOUR : ms >= 10 * MINUTE ? MINUTE : SECOND;
  return duration(Math.max(0, ms - (ms % unit)));
}

/** @param {number} time */
export const clock = (time) => CLOCK.format(time);

/** @param {number} time */
export const date = (time) => DATE.format(time);

/**
 * In local time.
 * @param {string} text
 */
export function moment(text) {
  const time = Date.parse(text);
  return h("time", { datetime: text, title: text }, `${date(time)} ${clock(time)}`);
}

/** @param {HTMLTimeElement} element */
function tick(element) {
  const left = Date.parse(element.dateTime) - Date.now();
  const text = `${roughly(left)} left`;
  if (element.textContent !== text) element.textContent = text;
  element.classList.toggle("soon", left < 2 * MINUTE);
}

/** @param {string} deadline */
export function countdown(deadline) {
  const element = h("time", { class: "countdown", datetime: deadline, title: `Until ${deadline}` });
  tick(element);
  return element;
}

export function tickCountdowns() {
  for (const element of document.querySelectorAll("time")) if (element.matches(".countdown")) tick(element);
}
