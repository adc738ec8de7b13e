// The waiting calls beside the one that is being read.
//
// Only the reader puts one call in the place of another. A call that is decided elsewhere stays on show, with its
// outcome, so that a click that was meant for it cannot land on the next.
import { approvalPane } from "./approval.js";
import { addressOf, button, emptyState, fill, h } from "./dom.js";
import { onKeys } from "./keys.js";
import { live, onChange } from "./live.js";
import { Queue } from "./queue.js";

const ONE_PANE = matchMedia("(width < 48rem)");

class Inbox {
  /** @type {string | undefined} */
  #selected;
  /** Where the selected call last stood in the list. */
  #place = 0;
  /** Whether the reader chose the call. Where there is room for only one pane, it then hides the list. */
  #isOpened = false;
  /** @type {Set<string>} Decided from here, though the broker's word of it may still be on its way. */
  #settled = new Set();
  #leaving = new AbortController();
  #signal;
  #queue;
  #pane = h("div", { class: "pane" });
  #back = button("‹ All waiting calls", () => this.#closePane(), { class: "back quiet" });
  #empty = h("div", { class: "nothing" });

  /**
   * @param {URLSearchParams} params
   * @param {AbortSignal} signal
   */
  constructor(params, signal) {
    this.#signal = signal;
    this.#queue = new Queue((id) => this.#open(id), signal);
    this.#queue.filter.value = params.get("filter") ?? "";
    this.#queue.filter.addEventListener("input", () => {
      this.update();
      this.#writeAddress();
    });
    const title = h("h1", { class: "unseen" }, "Inbox");
    this.element = h("div", { class: "inbox" }, title, this.#queue.element, this.#pane, this.#empty);
    const id = params.get("id");
    if (id) this.#select(id, true);
  }

  /** @param {1 | -1} step */
  move(step) {
    const calls = this.#candidates();
    const at = calls.findIndex(({ id }) => id === this.#selected);
    const next = calls[at < 0 ? Math.min(this.#place + Math.min(step, 0), calls.length - 1) : at + step];
    if (next) this.#open(next.id);
  }

  update() {
    const calls = this.#queue.matching();
    const at = calls.findIndex(({ id }) => id === this.#selected);
    if (at >= 0) this.#place = at;
    const isFilteredOut = at < 0 && live.pending.has(this.#selected ?? "");
    const first = this.#candidates()[0]?.id;
    if (isFilteredOut || (!this.#selected && first)) this.#select(first, false);
    this.#queue.draw();
    this.#drawEmpty();
  }

  #candidates() {
    return this.#queue.matching().filter(({ id }) => !this.#settled.has(id));
  }

  /** @param {string} id */
  #open(id) {
    // So that a phone's Back button returns to the list.
    if (ONE_PANE.matches && !this.#isOpened) history.pushState(history.state, "");
    this.#select(id, true);
  }

  /**
   * @param {string | undefined} id
   * @param {boolean} isOpened
   */
  #select(id, isOpened) {
    this.#leaving.abort();
    this.#leaving = new AbortController();
    this.#selected = id;
    this.#isOpened = isOpened && Boolean(id);
    this.element.classList.toggle("opened", this.#isOpened);
    this.#place = Math.max(
      0,
      this.#queue.matching().findIndex((call) => call.id === id),
    );
    this.#queue.select(id);
    const signal = AbortSignal.any([this.#signal, this.#leaving.signal]);
    const done = (/** @type {string[]} */ settled) => signal.aborted || this.#advance(settled);
    fill(this.#pane, id && [this.#back, approvalPane(id, signal, done)]);
    this.#drawEmpty();
    this.#writeAddress();
  }

  /** @param {string[]} settled */
  #advance(settled) {
    for (const id of settled) this.#settled.add(id);
    const calls = this.#candidates();
    this.#select(calls[Math.min(this.#place, calls.length - 1)]?.id, this.#isOpened);
  }

  #closePane() {
    this.#isOpened = false;
    this.#advance([]);
  }

  #writeAddress() {
    const params = { id: this.#isOpened ? this.#selected : "", filter: this.#queue.filter.value };
    history.replaceState(history.state, "", addressOf("inbox", params));
  }

  #drawEmpty() {
    const bare = !this.#selected && !live.pending.size;
    this.element.classList.toggle("bare", bare);
    fill(this.#empty, bare && nothingWaiting());
  }
}

function nothingWaiting() {
  if (!live.connected)
    return live.failure && emptyState("Not connected", "Waiting calls appear once the broker answers.");
  const past = h("a", { href: addressOf("history", { show: "approvals" }) }, "See past approvals");
  return emptyState("Nothing is waiting", "A call that needs approval appears here at once. ", past);
}

/**
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
export function inboxView(params, signal) {
  const inbox = new Inbox(params, signal);
  inbox.update();
  onChange(() => inbox.update(), signal);
  onKeys({ j: () => inbox.move(1), k: () => inbox.move(-1) }, signal);
  return inbox.element;
}
