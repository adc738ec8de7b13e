// Shows a JSON value whole and readably. What is too long to draw at once is counted and one click away.
import { button, fill, h, hidesCharacters, tag } from "./dom.js";
import { plural } from "./format.js";
import { MASK, membersOf, parse } from "./json.js";

const CHARACTERS_AT_ONCE = 2000;
const ROWS_AT_ONCE = 100;
// Each click shows twice as much as the last, up to this many times the first portion.
const MOST_PORTIONS = 16;

/** @typedef {{ key: string, depth: number, value: unknown, inList: boolean }} Row */

/**
 * @param {unknown} value
 * @param {number} depth
 * @returns {Row[]}
 */
function rowsOf(value, depth = 0) {
  const inList = Array.isArray(value);
  return (membersOf(value) ?? []).flatMap(([key, member]) => [
    { key, depth, value: member, inList },
    ...rowsOf(member, depth + 1),
  ]);
}

/**
 * Draws the first portion, and gives the button that draws the next.
 * @param {number} total
 * @param {number} portion
 * @param {string} unit
 * @param {(from: number, to: number) => void} draw
 */
function inPortions(total, portion, unit, draw) {
  let shown = 0;
  const more = button("", showMore, { class: "more" });
  function showMore() {
    const to = Math.min(total, shown + Math.min(shown + portion, portion * MOST_PORTIONS));
    draw(shown, to);
    shown = to;
    if (shown < total) fill(more, `Show more (${plural(total - shown, unit)} not shown)`);
    else more.remove();
  }
  showMore();
  return shown < total && more;
}

/** @param {string} text */
const withMasks = (text) => text.split(MASK).map((part, at) => [at > 0 && tag("masked", "mask"), part]);

/**
 * @param {string} text
 * @param {boolean} masked
 */
function longText(text, masked) {
  const body = h("span");
  /** @param {number} at Moved, if it is the middle of a surrogate pair. */
  const edge = (at) => at + Number((text.codePointAt(at - 1) ?? 0) > 0xffff);
  const more = inPortions(text.length, CHARACTERS_AT_ONCE, "character", (from, to) => {
    const lines = text.slice(edge(from), edge(to)).split("\n");
    const marked = lines.map((line) => (masked ? withMasks(line) : line));
    body.append(
      h(
        "span",
        {},
        marked.map((line, at) => [at > 0 && [h("span", { class: "line-end" }), "\n"], line]),
      ),
    );
  });
  return [body, more];
}

/**
 * @param {unknown} value
 * @param {boolean} masked
 */
function leaf(value, masked) {
  if (masked && value === MASK) return tag("masked", "mask");
  if (typeof value === "string") return h("span", { class: "string" }, longText(value, masked));
  const count = membersOf(value)?.length;
  if (count === undefined) return h("span", { class: "literal" }, String(value));
  return h("span", { class: "size" }, plural(count, Array.isArray(value) ? "item" : "field"));
}

/**
 * @param {Row} row
 * @param {boolean} masked
 */
function drawRow({ key, depth, value, inList }, masked) {
  const name = h("dt", { class: inList && "index" }, longText(key, masked));
  name.style.setProperty("--depth", String(depth));
  return h("div", {}, name, h("dd", {}, leaf(value, masked)));
}

/**
 * @param {string} json
 * @param {boolean} masked Whether the broker masked something in it.
 */
export function tree(json, masked) {
  const value = parse(json);
  const rows = rowsOf(value);
  const list = h("dl");
  const more = inPortions(rows.length, ROWS_AT_ONCE, "row", (from, to) =>
    list.append(...rows.slice(from, to).map((row) => drawRow(row, masked))),
  );
  const texts = [value, ...rows.flatMap((row) => [row.key, row.value])].filter(
    (item) => typeof item === "string",
  );
  const notes = [
    texts.some(hidesCharacters) && "Holds invisible characters, shown here by their code.",
    texts.some((text) => text.length > CHARACTERS_AT_ONCE) || more
      ? "Long: at first only the start is shown."
      : "",
  ];
  return h(
    "div",
    { class: "tree" },
    notes.map((note) => note && h("p", { class: "caution" }, note)),
    rows.length ? [list, more] : h("p", { class: "lone" }, leaf(value, masked)),
    masked && h("p", { class: "hint aside" }, "Masked values are not stored. The tool gets the real ones."),
  );
}
