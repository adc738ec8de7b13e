// Keeps the reader's place in the browser's history entry, so that Back and a reload return to it.

const SAVE_AFTER_MS = 150;

/**
 * @typedef {object} Place
 * @property {number} [scroll]
 * @property {number} [rows] How many the list had been asked to show.
 * @property {number} [head] The newest event that the list had.
 * @property {number[]} [opened] The ids of the events whose rows were open.
 */

/** @returns {Place} */
export const recall = () => history.state ?? {};

/** @param {Place} changes */
export const remember = (changes) => history.replaceState({ ...recall(), ...changes }, "");

/**
 * @param {HTMLElement} scroller
 * @param {Element} content Still loading, so the old place is sought each time it grows.
 * @param {AbortSignal} signal
 */
export function keepScroll(scroller, content, signal) {
  const { scroll = 0 } = recall();
  let isSeeking = true;
  let timer = 0;
  const growth = new ResizeObserver(() => {
    scroller.scrollTop = scroll;
    if (scroller.clientHeight && scroller.scrollTop >= scroll - 1) stopSeeking();
  });
  function stopSeeking() {
    isSeeking = false;
    growth.disconnect();
  }
  const save = () =>
    isSeeking || signal.aborted || !scroller.clientHeight || remember({ scroll: scroller.scrollTop });
  function saveSoon() {
    clearTimeout(timer);
    timer = setTimeout(save, SAVE_AFTER_MS);
  }
  growth.observe(content);
  for (const type of ["wheel", "pointerdown", "keydown"])
    scroller.addEventListener(type, stopSeeking, { signal, passive: true });
  scroller.addEventListener("scroll", saveSoon, { signal });
  // A click may follow a link before the timer has run.
  document.addEventListener("click", save, { signal, capture: true });
  addEventListener("beforeunload", save, { signal });
  signal.addEventListener("abort", stopSeeking);
}
