// Questions and short confirmations.
/** @import { Child } from "./dom.js" */
import { call, isUncertain, messageOf } from "./api.js";
import { ArmedButton, disarmAll } from "./arming.js";
import { button, byId, field, fill, h } from "./dom.js";
import { number } from "./format.js";

const TOAST_MS = 5000;
const MAX_NOTE_BYTES = 4096;
let toastTimer = 0;

/** @param {Child} message */
export function toast(message) {
  fill(byId("toast"), h("p", {}, message));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => fill(byId("toast")), TOAST_MS);
}

/**
 * It opens at its start, with the focus on its title unless a field asks for it.
 * @param {Child} title
 * @param {Child} content
 */
export function openDialog(title, content) {
  const dialog = h(
    "dialog",
    { "aria-labelledby": "dialog-title" },
    h("h2", { id: "dialog-title", tabindex: "-1" }, title),
    content,
  );
  dialog.addEventListener("close", () => {
    dialog.remove();
    disarmAll();
  });
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @typedef {object} Question
 * @property {Child} title
 * @property {Child} body
 * @property {string} verb
 * @property {string} tone
 * @property {(status: import("../protocol.js").Status) => Promise<Child>} action Gives the words for its success.
 */

/** A form that stays open, with all that was typed, until its action has succeeded or it is cancelled. */
export class Form {
  #problem = h("p", { class: "problem", role: "alert" });
  #cancel = button("Cancel", () => this.#dialog.close());
  #form;
  #dialog;
  #action;

  /** @param {Question} question */
  constructor({ title, body, verb, tone, action }) {
    this.#action = action;
    this.confirm = new ArmedButton(verb, () => this.#submit(), { class: tone });
    this.#form = h("form", {}, body, this.#problem, h("footer", {}, this.#cancel, this.confirm.element));
    this.#form.addEventListener("submit", (event) => event.preventDefault());
    this.#dialog = openDialog(title, this.#form);
    /** @type {Promise<boolean>} Whether the action was done. */
    this.closed = new Promise((resolve) =>
      this.#dialog.addEventListener("close", () => resolve(this.#dialog.returnValue === "done")),
    );
  }

  /** Leaves nothing to do but read, and close it. */
  end() {
    this.confirm.element.remove();
    fill(this.#cancel, "Close");
  }

  async #submit() {
    if (!this.#form.reportValidity()) return;
    this.confirm.element.disabled = true;
    fill(this.#problem);
    try {
      // Nothing is sent to a broker that does not answer, so until it does, Cancel really cancels.
      const status = await call("status").catch((error) =>
        Promise.reject(new Error(`Nothing was changed: ${messageOf(error)}`)),
      );
      if (!this.#dialog.open) return;
      this.#cancel.disabled = true;
      this.#dialog.setAttribute("closedby", "none");
      toast(await this.#action(status));
      this.#dialog.close("done");
    } catch (error) {
      if (!this.#dialog.open && this.#cancel.disabled) toast(messageOf(error));
      fill(this.#problem, messageOf(error));
      if (isUncertain(error)) this.end();
    } finally {
      this.#dialog.removeAttribute("closedby");
      this.confirm.element.disabled = this.#cancel.disabled = false;
    }
  }
}

/** @param {Question} question */
export const ask = (question) => new Form(question).closed;

/** A note that is too long is refused with its length, never cut. */
export function noteField(label = "Note for the record (optional)", autofocus = false) {
  const input = h("textarea", { rows: "2", autofocus });
  const problem = h("p", { class: "problem", role: "alert" });
  input.addEventListener("input", () => {
    const excess = new TextEncoder().encode(input.value.trim()).length - MAX_NOTE_BYTES;
    const message = `This note is too long: ${number(excess)} bytes over the ${number(MAX_NOTE_BYTES)} it may have.`;
    input.setCustomValidity(excess > 0 ? message : "");
    fill(problem, input.validationMessage);
  });
  return { element: [field(label, input), problem], read: () => input.value.trim() || undefined };
}
