// Buttons that change something, and the rules that keep a click or a key from landing on what nobody has read.
//
// Such a button is armed only once it has stood on the screen for a moment, with the same meaning. A click that
// comes sooner was aimed at something else, and starts the wait again: so no burst of clicks gets through. The
// keyboard presses it only right after Tab, so no sentence typed into the wrong window does.
/** @import { Child } from "./dom.js" */
import { h } from "./dom.js";

const ARMING_MS = 700;

/** @type {WeakMap<Element, ArmedButton>} */
const owners = new WeakMap();
let lastKey = "";

export class ArmedButton {
  #timer = 0;
  #waiting = true;
  #blocked = false;

  /**
   * @param {Child} label
   * @param {() => unknown} action
   * @param {Record<string, string | undefined>} [attributes]
   */
  constructor(label, action, attributes = {}) {
    this.element = h("button", { type: "button", "data-armed": true, ...attributes }, label);
    owners.set(this.element, this);
    this.element.addEventListener("pointerdown", () => this.#waiting && this.wait());
    this.element.addEventListener("click", ({ detail: clicks }) => {
      const isMeant = !this.#waiting && !this.#blocked && clicks <= 1;
      this.wait();
      if (isMeant) action();
    });
    this.element.addEventListener("keydown", (event) => {
      if (!["Enter", " "].includes(event.key) || lastKey === "Tab") return;
      event.preventDefault();
      // Firefox would still click when the space bar comes up.
      this.element.blur();
    });
    this.wait();
  }

  /** Starts the wait again. Call it when what the button would do has changed. */
  wait() {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#set(false, this.#blocked), ARMING_MS);
    this.#set(true, this.#blocked);
  }

  /** @param {boolean} blocked */
  block(blocked) {
    if (this.#blocked && !blocked) this.wait();
    this.#set(this.#waiting, blocked);
  }

  /**
   * @param {boolean} waiting
   * @param {boolean} blocked
   */
  #set(waiting, blocked) {
    this.#waiting = waiting;
    this.#blocked = blocked;
    this.element.ariaDisabled = String(waiting || blocked);
  }
}

/** For when the page comes into view, or out from under a dialog. */
export function disarmAll() {
  lastKey = "";
  for (const element of document.querySelectorAll("[data-armed]")) owners.get(element)?.wait();
}

export function watchForSlips() {
  addEventListener("focus", disarmAll);
  document.addEventListener("visibilitychange", disarmAll);
  // After the button's own listener, which so sees the key before.
  document.addEventListener("keydown", ({ key }) => key === "Shift" || (lastKey = key));
}
