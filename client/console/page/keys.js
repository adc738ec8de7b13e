// Keyboard shortcuts. None of them decides anything by itself.

// A letter that comes this soon after other typing is part of a sentence, not a shortcut.
const TYPING_MS = 1000;
let typedAt = -Infinity;

/**
 * @param {Record<string, (() => unknown) | undefined>} actions By key.
 * @param {AbortSignal} [signal]
 */
export function onKeys(actions, signal) {
  /** @param {KeyboardEvent} event */
  function handle(event) {
    const action = actions[event.key];
    const isTyping = isInField(event) || event.timeStamp - typedAt < TYPING_MS;
    if (!action || isTyping || event.ctrlKey || event.metaKey || event.altKey) return;
    if (document.querySelector("dialog[open]")) return;
    event.preventDefault();
    action();
  }
  document.addEventListener("keydown", handle, { signal });
}

/** @param {KeyboardEvent} event */
const isInField = ({ target }) =>
  target instanceof Element && target.matches("input:not([type=checkbox]), select, textarea");

/** On the window, so that it comes after the shortcuts, and sees which keys they took. */
export function watchForTyping() {
  addEventListener("keydown", (event) => {
    if (event.key.length === 1 && !event.defaultPrevented && !isInField(event)) typedAt = event.timeStamp;
  });
}
