// Keyboard shortcuts. None of them decides anything by itself.

/**
 * @param {Record<string, (() => unknown) | undefined>} actions By key.
 * @param {AbortSignal} [signal]
 */
export function onKeys(actions, signal) {
  /** @param {KeyboardEvent} event */
  function handle(event) {
    const typing = event.target instanceof Element && event.target.matches("input, select, textarea");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]"))
      return;
    const action = actions[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  }
  document.addEventListener("keydown", handle, { signal });
}

/** An Enter that is held down must not go on to confirm whatever comes next. */
export function ignoreRepeatedEnter() {
  document.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.repeat) event.preventDefault();
  });
}
