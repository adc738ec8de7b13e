// The waiting calls beside the one that is being read.
//
// A call that is decided elsewhere stays on show, with its outcome, so a click that was meant for it cannot land
// on another. It gives way by itself only to an arrival in an empty list.
import { approvalPane } from "./approval.js";
import { addressOf, button, emptyState, fill, h } from "./dom.js";
import { onKeys } from "./keys.js";
import { live, onChange } from "./live.js";
import { Queue } from "./queue.js";

class Inbox {
  /** @type {string | undefined} */
  #selected;
  /** Where the selected call last stood in the list. */
  #place = 0;
  #wasEmpty = false;
  #leaving = new AbortController();
  #signal;
  #queue = new Queue((id) => this.open(id));
  #pane = h("div", { class: "pane" });
  #back = button("‹ All waiting calls", () => this.#closePane(), { class: "back quiet" });
  #empty = h("div", { class: "nothing" });
  element = h(
    "div",
    { class: "inbox" },
    h("h1", { class: "unseen" }, "Inbox"),
    this.#queue.element,
    this.#pane,
    this.#empty,
  );

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#signal = signal;
  }

  /**
   * Selects a call and, where there is room for only one pane, shows it in place of the list.
   * @param {string} id
   */
  open(id) {
    this.element.classList.add("opened");
    this.#select(id);
  }

  /** @param {1 | -1} step */
  move(step) {
    const calls = this.#queue.matching();
    const at = calls.findIndex(({ id }) => id === this.#selected);
    const next = calls[at < 0 ? Math.min(this.#place + Math.min(step, 0), calls.length - 1) : at + step];
    if (next) this.open(next.id);
  }

  update() {
    const calls = this.#queue.matching();
    const at = calls.findIndex(({ id }) => id === this.#selected);
    if (at >= 0) this.#place = at;
    const idle = !this.#selected || (this.#wasEmpty && at < 0);
    this.#wasEmpty = live.loaded && !live.pending.size;
    if (idle && calls.length) this.#select(calls[0].id);
    this.#queue.draw();
    this.#drawEmpty();
  }

  /** @param {string | undefined} id */
  #select(id) {
    this.#leaving.abort();
    this.#leaving = new AbortController();
    this.#selected = id;
    this.#place = Math.max(
      0,
      this.#queue.matching().findIndex((call) => call.id === id),
    );
    this.#queue.select(id);
    const signal = AbortSignal.any([this.#signal, this.#leaving.signal]);
    const done = (/** @type {string[]} */ settled) => signal.aborted || this.#advance(settled);
    fill(this.#pane, id && [this.#back, approvalPane(id, signal, done)]);
    this.#drawEmpty();
  }

  /** @param {string[]} settled Calls that wait no more, though the broker's word of it may still be on its way. */
  #advance(settled) {
    const calls = this.#queue.matching().filter(({ id }) => !settled.includes(id));
    const next = calls[Math.min(this.#place, calls.length - 1)];
    history.replaceState(null, "", "#inbox");
    if (!next) this.element.classList.remove("opened");
    this.#select(next?.id);
  }

  #closePane() {
    this.element.classList.remove("opened");
    if (!live.pending.has(this.#selected ?? "")) this.#advance([]);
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
  const inbox = new Inbox(signal);
  const id = params.get("id");
  if (id) inbox.open(id);
  inbox.update();
  onChange(() => inbox.update(), signal);
  onKeys({ j: () => inbox.move(1), k: () => inbox.move(-1) }, signal);
  return inbox.element;
}
