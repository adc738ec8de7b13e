// Keeps part of a view current without leaning on the broker.
import { messageOf } from "./api.js";
import { fill, h } from "./dom.js";
import { live, onChange, sleep } from "./live.js";

const IDLE_MS = 2000;
// Work that takes longer than this earns a rest, of so many times the excess.
const QUICK_MS = 250;
const REST_RATIO = 10;

/**
 * Runs the work now, after each change and every few seconds, while the page is in sight and the broker is there.
 * @param {AbortSignal} signal
 * @param {() => Promise<void>} work
 * @returns {HTMLElement} Shows why the latest run failed, if it did.
 */
export function keepFresh(signal, work) {
  const problem = h("p", { class: "problem", role: "alert" });
  /** @type {(value?: unknown) => void} */
  let wake = () => {};
  onChange(() => wake(), signal);
  document.addEventListener("visibilitychange", () => wake(), { signal });

  async function run() {
    while (!signal.aborted) {
      const woken = new Promise((resolve) => (wake = resolve));
      const start = performance.now();
      if (live.connected && !document.hidden) {
        await work().then(
          () => fill(problem),
          (error) => fill(problem, live.connected && messageOf(error)),
        );
      }
      await sleep(Math.max(QUICK_MS, (performance.now() - start - QUICK_MS) * REST_RATIO));
      await Promise.race([woken, sleep(IDLE_MS)]);
    }
  }
  void run();
  return problem;
}

/**
 * Leaves the element alone while the data stays the same, so that focus and selected text survive.
 * @template Data
 * @param {HTMLElement} element
 * @param {(data: Data) => import("./dom.js").Child} draw
 */
export function redrawOnChange(element, draw) {
  let drawn = "";
  return (/** @type {Data} */ data) => {
    const text = JSON.stringify(data);
    if (text !== drawn) fill(element, draw(data));
    drawn = text;
  };
}
