// The list of waiting calls. Rows are kept between changes, so that focus and scrolling stay where they are.
/** @import { Waiting } from "../protocol.js" */
import { askToDecide } from "./decide.js";
import { button, dotted, fill, h, spellOut } from "./dom.js";
import { filterOf } from "./filter.js";
import { countdown, money, number } from "./format.js";
import { live } from "./live.js";
import { keepScroll, recall, remember } from "./place.js";
import { progress } from "./votes.js";

const ROWS_AT_ONCE = 100;

/** @param {Waiting} call */
const rowContent = (call) => [
  h("b", { class: "tool" }, call.tool),
  h("span", { class: "amount" }, money(call.amount, call.currency)),
  h("span", { class: "preview" }, call.preview || "No arguments"),
  h("span", { class: "who" }, dotted(call.agent_id, progress(call), call.tiers.join(", "))),
  countdown(call.expires_at),
];

class Row {
  /** @type {Waiting | undefined} */
  #drawn;

  /**
   * @param {Waiting} call
   * @param {() => void} pick
   */
  constructor({ tool, preview }, pick) {
    this.box = h("input", { type: "checkbox", "aria-label": spellOut(`Tick ${tool}: ${preview}`) });
    this.button = button("", pick);
    this.element = h("li", {}, h("label", {}, this.box), this.button);
  }

  /**
   * @param {Waiting} call
   * @param {boolean} isSelected
   */
  draw(call, isSelected) {
    if (call !== this.#drawn) fill(this.button, rowContent(call));
    this.#drawn = call;
    this.button.ariaCurrent = isSelected ? "true" : null;
  }
}

export class Queue {
  /** @type {Map<string, Row>} Only those on show, so a row that the filter hides loses its tick. */
  #rows = new Map();
  #room = recall().rows ?? ROWS_AT_ONCE;
  /** @type {string | undefined} */
  #selected;
  #pick;
  filter = h("input", {
    type: "search",
    placeholder: "Filter by words, agent:, tool:, amount:",
    "aria-label": "Filter waiting calls",
  });
  #all = h("input", { type: "checkbox", "aria-label": "Tick all that are shown" });
  #count = h("span", { class: "hint", role: "status" });
  #verdicts = h(
    "span",
    { class: "verdicts" },
    button("Approve…", () => askToDecide("approve", this.#ticked()), {
      "aria-label": "Approve the ticked calls…",
    }),
    button("Reject…", () => askToDecide("reject", this.#ticked()), {
      "aria-label": "Reject the ticked calls…",
    }),
  );
  #list = h("ol", { "aria-label": "Waiting calls, oldest first" });
  #more = button("", () => this.#showMore(), { class: "more" });
  #none = h("span");
  #scroller = h("div", {}, this.#list, h("p", { class: "foot" }, this.#more, this.#none));
  element = h(
    "div",
    { class: "queue" },
    h("header", {}, this.filter, h("div", {}, h("label", {}, this.#all), this.#count, this.#verdicts)),
    this.#scroller,
  );

  /**
   * @param {(id: string) => void} pick
   * @param {AbortSignal} signal
   */
  constructor(pick, signal) {
    this.#pick = pick;
    this.filter.addEventListener("keydown", ({ key }) => {
      const [first] = key === "Enter" ? this.matching() : [];
      if (first) pick(first.id);
      if (key === "Enter" || key === "Escape") this.filter.blur();
    });
    this.#all.addEventListener("change", () => this.#tickAll(this.#all.checked));
    this.#list.addEventListener("change", () => this.draw());
    keepScroll(this.#scroller, this.#list, signal);
  }

  matching() {
    return [...live.pending.values()].filter(filterOf(this.filter.value));
  }

  /** @param {string | undefined} id */
  select(id) {
    this.#selected = id;
    this.draw();
    this.#rows.get(id ?? "")?.element.scrollIntoView({ block: "nearest" });
  }

  draw() {
    // Until the list has been read, it is not known to be empty.
    this.element.classList.toggle("unread", !live.status);
    const calls = this.matching();
    const needed = calls.findIndex(({ id }) => id === this.#selected) + 1;
    this.#arrange(calls.slice(0, Math.max(this.#room, needed)));
    const ticked = this.#ticked().length;
    const total = `${number(live.pending.size)} waiting`;
    const found = this.filter.value.trim() ? `${number(calls.length)} of ${total}` : total;
    const count = ticked ? `${number(ticked)} ticked` : found;
    if (this.#count.textContent !== count) fill(this.#count, count);
    this.#verdicts.hidden = !ticked;
    this.#all.checked = ticked > 0 && ticked === this.#rows.size;
    this.#all.indeterminate = ticked > 0 && !this.#all.checked;
    this.#more.hidden = calls.length === this.#rows.size;
    fill(this.#more, `Show more (${number(calls.length - this.#rows.size)} not shown)`);
    fill(
      this.#none,
      !calls.length && (live.pending.size ? "No waiting call matches." : "Nothing else is waiting."),
    );
  }

  #showMore() {
    this.#room = this.#rows.size + ROWS_AT_ONCE;
    remember({ rows: this.#room });
    this.draw();
  }

  #ticked() {
    return [...this.#rows].filter(([, row]) => row.box.checked).map(([id]) => id);
  }

  /** @param {boolean} ticked */
  #tickAll(ticked) {
    for (const row of this.#rows.values()) row.box.checked = ticked;
    this.draw();
  }

  /** @param {Waiting[]} calls */
  #arrange(calls) {
    const old = this.#rows;
    this.#rows = new Map(calls.map((c) => [c.id, old.get(c.id) ?? new Row(c, () => this.#pick(c.id))]));
    for (const [id, row] of old) if (!this.#rows.has(id)) row.element.remove();
    let place = this.#list.firstElementChild;
    for (const call of calls) {
      const row = /** @type {Row} */ (this.#rows.get(call.id));
      if (row.element === place) place = place.nextElementSibling;
      else this.#list.insertBefore(row.element, place);
      row.draw(call, call.id === this.#selected);
    }
  }
}
