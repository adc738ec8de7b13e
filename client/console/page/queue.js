// The list of waiting calls. Rows are kept between changes, so that focus and scrolling stay where they are.
/** @import { Waiting } from "../protocol.js" */
import { button, dotted, fill, h } from "./dom.js";
import { countdown, money, number } from "./format.js";
import { live } from "./live.js";

const ROWS_AT_ONCE = 100;

/**
 * @param {Waiting} call
 * @param {() => void} pick
 */
function drawRow(call, pick) {
  const content = [
    h("b", { class: "tool" }, call.tool),
    h("span", { class: "amount" }, money(call.amount, call.currency)),
    h("span", { class: "preview" }, call.preview || "No arguments"),
    h("span", { class: "who" }, dotted(call.agent_id, call.tiers.join(", "))),
    countdown(call.expires_at),
  ];
  return h("li", {}, button(content, pick));
}

export class Queue {
  /** @type {Map<string, HTMLElement>} */
  #rows = new Map();
  #room = ROWS_AT_ONCE;
  /** @type {string | undefined} */
  #selected;
  #pick;
  #filter = h("input", { type: "search", placeholder: "Filter", "aria-label": "Filter waiting calls" });
  #list = h("ol", { "aria-label": "Waiting calls, oldest first" });
  #foot = h("p", { class: "foot" });
  element = h("div", { class: "queue" }, h("header", {}, this.#filter), h("div", {}, this.#list, this.#foot));

  /** @param {(id: string) => void} pick */
  constructor(pick) {
    this.#pick = pick;
    this.#filter.addEventListener("input", () => this.draw());
    this.#filter.addEventListener("keydown", ({ key }) => {
      const [first] = this.matching();
      if (key === "Enter" && first) pick(first.id);
      if (key === "Enter" || key === "Escape") this.#filter.blur();
    });
  }

  matching() {
    const words = this.#filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    return [...live.pending.values()].filter((call) => {
      if (!words.length) return true;
      const { id, tool, agent_id, user_id, request_id, tiers, preview } = call;
      const text = [tool, agent_id, user_id, request_id, ...tiers, preview].join(" ").toLowerCase();
      // An id is random, so any few digits would be found somewhere in one.
      return words.every((word) => text.includes(word) || (word.startsWith("ap_") && id.startsWith(word)));
    });
  }

  /** @param {string | undefined} id */
  select(id) {
    this.#selected = id;
    this.draw();
    this.#rows.get(id ?? "")?.scrollIntoView({ block: "nearest" });
  }

  draw() {
    const calls = this.matching();
    const needed = calls.findIndex(({ id }) => id === this.#selected) + 1;
    const shown = calls.slice(0, Math.max(this.#room, needed));
    this.#arrange(shown);
    const showMore = () => {
      this.#room = shown.length + ROWS_AT_ONCE;
      this.draw();
    };
    const hidden = calls.length - shown.length;
    fill(
      this.#foot,
      hidden > 0 && button(`Show more (${number(hidden)} not shown)`, showMore, { class: "more" }),
      !calls.length && (live.pending.size ? "No waiting call matches." : "Nothing else is waiting."),
    );
  }

  /** @param {Waiting[]} calls */
  #arrange(calls) {
    const rows = new Map(
      calls.map((c) => [c.id, this.#rows.get(c.id) ?? drawRow(c, () => this.#pick(c.id))]),
    );
    for (const [id, row] of this.#rows) if (!rows.has(id)) row.remove();
    let place = this.#list.firstElementChild;
    for (const [id, row] of rows) {
      if (row === place) place = row.nextElementSibling;
      else this.#list.insertBefore(row, place);
      row.children[0].ariaCurrent = id === this.#selected ? "true" : null;
    }
    this.#rows = rows;
  }
}
