// Keeps part of a view current without leaning on the broker.
import { messageOf } from "./api.js";
import { fill, h } from "./dom.js";
import { live, onChange, sleep } from "./live.js";

const IDLE_MS = 2000;
// Work that takes longer than this earns a rest, of so many times the excess.
const QUICK_MS = 250;
const REST_RATIO = 10;
const LONGEST_REST_MS = 10_000;

/**
 * Runs the work now, after each change and every few seconds, while the page is in sight and the broker is there.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 * @returns `problem` shows why the latest run failed, if it did. `now` runs it again without a rest.
 */
export function keepFresh(signal, work, longestRest = LONGEST_REST_MS) {
  const problem = h("p", { class: "problem", role: "alert" });
  /** @type {Record<"change" | "demand", (value?: unknown) => void>} */
  const wake = { change() {}, demand() {} };
  onChange(() => wake.change(), signal);
  document.addEventListener("visibilitychange", () => wake.change(), { signal });

  async function run() {
    while (!signal.aborted) {
      const changed = new Promise((resolve) => (wake.change = resolve));
      const demanded = new Promise((resolve) => (wake.demand = resolve));
      const start = performance.now();
      if (live.connected && !document.hidden) {
        await work().then(
          () => fill(problem),
          (error) => fill(problem, live.connected && messageOf(error)),
        );
      }
      const earned = Math.min(longestRest, (performance.now() - start - QUICK_MS) * REST_RATIO);
      const rested = sleep(Math.max(QUICK_MS, earned));
      await Promise.race([demanded, rested.then(() => Promise.race([changed, sleep(IDLE_MS)]))]);
    }
  }
  void run();
  return { problem, now: () => wake.demand() };
}

/**
 * Like keepFresh(), for what must not fall behind, and changes only when the broker logs something.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 */
export function keepCurrent(signal, work) {
  let done = -1;
  async function workIfChanged() {
    const { version } = live;
    if (version !== done) await work();
    done = version;
  }
  return keepFresh(signal, workIfChanged, 0).problem;
}

/**
 * A place on the page, and the function that draws into it. That leaves it alone while the data stays the same,
 * or else the `key` that stands for the data, so that focus and selected text survive.
 * @template Data
 * @param {(data: Data) => import("./dom.js").Child} render
 * @param {HTMLElement} element
 */
export function slot(render, element = h("div", { class: "slot" })) {
  /** @type {string | undefined} */
  let drawn;
  /** @type {(data: Data, key?: unknown) => void} */
  const draw = (data, key = data) => {
    const text = JSON.stringify(key);
    if (text !== drawn) fill(element, render(data));
    drawn = text;
  };
  return { element, draw };
}
