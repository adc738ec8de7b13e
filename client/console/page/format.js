// Numbers and times, as people read them.
import { h } from "./dom.js";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

const EXACT = new Intl.NumberFormat("en", { maximumFractionDigits: 6 });
const CENTS = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 6 });
const CLOCK = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const DATE = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short" });

/** @param {number} value */
export const number = (value) => EXACT.format(value);

/**
 * @param {number} count
 * @param {string} one
 */
export const plural = (count, one, many = `${one}s`) => `${number(count)} ${count === 1 ? one : many}`;

/**
 * Never rounded: an approver sees every digit.
 * @param {number | null | undefined} amount
 * @param {string | null | undefined} currency
 */
export function money(amount, currency) {
  if (amount === null || amount === undefined) return "";
  return `${(Number.isInteger(amount) ? EXACT : CENTS).format(amount)} ${currency ?? ""}`.trim();
}

/**
 * In at most two units, rounded down.
 * @param {number} ms
 */
export function span(ms) {
  /** @type {(unit: number, name: string, finer: number, finerName: string) => string} */
  const two = (unit, name, finer, finerName) => {
    const rest = Math.floor((ms % unit) / finer);
    return `${Math.floor(ms / unit)} ${name}${rest ? ` ${rest} ${finerName}` : ""}`;
  };
  if (ms >= 2 * DAY) return two(DAY, "d", HOUR, "h");
  if (ms >= HOUR) return two(HOUR, "h", MINUTE, "min");
  return ms >= MINUTE ? `${Math.floor(ms / MINUTE)} min` : `${Math.max(0, Math.floor(ms / 1000))} s`;
}

/** @param {number} time */
export const clock = (time) => CLOCK.format(time);

/** @param {number} time */
export const date = (time) => DATE.format(time);

/**
 * In local time, with the date unless it is today.
 * @param {string} text
 */
export function moment(text) {
  const time = Date.parse(text);
  const today = new Date(time).toDateString() === new Date().toDateString();
  return h("time", { datetime: text, title: text }, today ? clock(time) : `${date(time)} ${clock(time)}`);
}

/** @param {HTMLTimeElement} element */
function tick(element) {
  const left = Date.parse(element.dateTime) - Date.now();
  const text = `${span(left)} left`;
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
