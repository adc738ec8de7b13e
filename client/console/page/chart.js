// Decisions over time, as stacked columns.
/** @import { Counts, Decision } from "../protocol.js" */
/** @typedef {Counts & { start: number }} Column */
import { fill, h } from "./dom.js";
import { clock, date, DAY, number } from "./format.js";

/** @type {[Decision, string][]} */
export const DECISIONS = [
  ["allow", "Allowed"],
  ["escalate", "Held"],
  ["deny", "Denied"],
];
const TICKS = 4;

/** @param {Counts} counts */
const totalOf = ({ allow, escalate, deny }) => allow + escalate + deny;

/**
 * A round number, whose half is whole too, at or above this one.
 * @param {number} most
 */
function ceiling(most) {
  const power = 10 ** Math.floor(Math.log10(Math.max(most, 1)));
  const steps = power > 1 ? [1, 2, 3, 4, 6, 8, 10] : [4, 6, 8, 10];
  return power * (steps.find((step) => step * power >= most) ?? 10);
}

/** @param {number} time */
const hourAndMinute = (time) => clock(time).slice(0, 5);

/** @param {Column} column */
function reading(column) {
  const counts = DECISIONS.map(([decision, label]) => `${number(column[decision])} ${label.toLowerCase()}`);
  return `From ${date(column.start)} ${hourAndMinute(column.start)}: ${counts.join(", ")}`;
}

/**
 * @param {Column} column
 * @param {number} top
 * @param {HTMLElement} readout
 */
function drawColumn(column, top, readout) {
  const parts = DECISIONS.filter(([decision]) => column[decision]).map(([decision]) => {
    const part = h("span", { class: decision });
    part.style.height = `${(100 * column[decision]) / top}%`;
    return part;
  });
  const element = h("div", parts.length ? { role: "img", "aria-label": reading(column) } : {}, parts);
  element.addEventListener("pointerenter", () => fill(readout, reading(column)));
  element.addEventListener("pointerleave", () => fill(readout));
  return element;
}

/** @param {Column[]} columns Oldest first, with none missing. */
export function chart(columns) {
  const top = ceiling(Math.max(...columns.map(totalOf)));
  const readout = h("figcaption");
  const label = columns[columns.length - 1].start - columns[0].start > 2 * DAY ? date : hourAndMinute;
  const ticks = Array.from(
    { length: TICKS },
    (_, at) => columns[Math.floor((at * columns.length) / TICKS)].start,
  );
  return h(
    "figure",
    { class: "chart", "aria-label": "Decisions over time" },
    readout,
    h(
      "div",
      { class: "scale", "aria-hidden": "true" },
      [top, top / 2, 0].map((mark) => h("span", {}, number(mark))),
    ),
    h(
      "div",
      { class: "columns" },
      columns.map((column) => drawColumn(column, top, readout)),
    ),
    h(
      "div",
      { class: "ticks", "aria-hidden": "true" },
      ticks.map((time) => h("span", {}, label(time))),
    ),
  );
}

/**
 * A row with a name, a figure and a horizontal bar.
 * @param {import("./dom.js").Child} name
 * @param {string} figure
 * @param {number} share
 * @param {string} tone
 */
export function gauge(name, figure, share, tone) {
  const level = h("span", { class: tone });
  level.style.width = `${Math.min(100, 100 * share)}%`;
  const bar = h("div", { class: "bar", "aria-hidden": "true" }, level);
  return h("li", { class: "gauge" }, h("span", {}, name), h("span", {}, figure), bar);
}
