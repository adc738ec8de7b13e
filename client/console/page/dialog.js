// Questions and short confirmations.
/** @import { Child } from "./dom.js" */
import { messageOf } from "./api.js";
import { button, byId, fill, h } from "./dom.js";

const TOAST_MS = 5000;
let toastTimer = 0;

/**
 * @param {Child} message
 * @param {string} [tone]
 */
export function toast(message, tone) {
  fill(byId("toast"), h("p", { class: tone }, message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), TOAST_MS);
}

/**
 * Says how an action went.
 * @param {Promise<unknown>} action
 * @param {Child} success
 */
export async function report(action, success) {
  try {
    await action;
    toast(success);
    return true;
  } catch (error) {
    toast(messageOf(error), "deny");
    return false;
  }
}

/**
 * @param {Child} title
 * @param {Child} content
 */
export function openDialog(title, content) {
  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-title" },
    h("h2", { id: "dialog-title" }, title),
    content,
  );
  dialog.addEventListener("close", () => dialog.remove());
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * A form that stays open, with all that was typed, until its action has succeeded or it is cancelled.
 * @param {{ title: Child, body: Child, verb: string, tone: string, action: () => Promise<unknown> }} question
 * @returns {Promise<boolean>} Whether the action was done.
 */
export function ask({ title, body, verb, tone, action }) {
  const problem = h("p", { class: "problem", role: "alert" });
  const confirm = h("button", { class: tone }, verb);
  const cancel = button("Cancel", () => dialog.close());
  const form = h("form", {}, body, problem, h("footer", {}, cancel, confirm));
  const dialog = openDialog(title, form);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    await action().then(
      () => dialog.close("done"),
      (error) => (dialog.open ? fill(problem, messageOf(error)) : toast(messageOf(error), "deny")),
    );
    confirm.disabled = false;
  });
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => resolve(dialog.returnValue === "done")),
  );
}

export const noteInput = (autofocus = false) =>
  h("input", { maxlength: "1000", autocomplete: "off", autofocus });
