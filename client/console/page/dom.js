// The only way that text gets into the page: as text nodes, with whatever would be invisible spelled out.

/** @typedef {Node | string | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */

// Controls, format characters, every space but the plain one, and letters that draw nothing.
const INVISIBLE = /([^\P{C}\n]|[^\P{Z} ]|\p{Default_Ignorable_Code_Point}|\u2800)/u;
/** @type {Record<string, string | undefined>} */
const FAMILIAR = { "\t": "TAB", "\r": "CR" };

/** @param {string} character */
const nameOf = (character) =>
  FAMILIAR[character] ?? `U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0")}`;

/**
 * Whether the text holds something invisible other than a tab or a line's end.
 * @param {string} text
 */
export const hidesCharacters = (text) => INVISIBLE.test(text.replace(/\t|\r\n/g, ""));

/**
 * For places that take no elements.
 * @param {string} text
 */
export const spellOut = (text) =>
  text.replace(new RegExp(INVISIBLE, "gu"), (character) => `[${nameOf(character)}]`);

/**
 * @param {Child} child
 * @returns {(Node | string)[]}
 */
function nodesOf(child) {
  if (Array.isArray(child)) return child.flatMap(nodesOf);
  if (typeof child !== "string") return child ? [child] : [];
  return child
    .split(INVISIBLE)
    .map((part, at) => (at % 2 ? h("span", { class: "invisible" }, nameOf(part)) : part));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | boolean | undefined>} [attributes]
 * @param {Children} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value !== undefined) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...nodesOf(children));
  return element;
}

/**
 * @param {Element} element
 * @param {Children} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...nodesOf(children));
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/**
 * @param {Child} label
 * @param {() => unknown} action
 * @param {Record<string, string | boolean | undefined>} [attributes]
 */
export function button(label, action, attributes = {}) {
  const element = h("button", { type: "button", ...attributes }, label);
  element.addEventListener("click", action);
  return element;
}

/**
 * @param {string} view
 * @param {Record<string, string | undefined>} params Those with no value are left out.
 */
export function addressOf(view, params) {
  const given = Object.entries(params).flatMap(([name, value]) => (value ? [[name, value]] : []));
  return given.length ? `#${view}?${new URLSearchParams(given)}` : `#${view}`;
}

/** @param {string} id */
export const requestLink = (id) => h("a", { href: addressOf("request", { id }), class: "id" }, id);

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
export const field = (label, control) => h("label", { class: "field" }, h("span", {}, label), control);

/**
 * Text and not a number, which would round a long amount.
 * @param {Record<string, string | boolean>} attributes
 */
export const amountInput = (attributes) =>
  h("input", { inputmode: "decimal", pattern: "\\d+(\\.\\d{1,6})?", autocomplete: "off", ...attributes });

/**
 * @param {string} name
 * @param {Record<string, string>} labels By value.
 * @param {string | null} [chosen]
 */
export function select(name, labels, chosen) {
  const options = Object.entries(labels).map(([value, text]) =>
    h("option", { value, selected: value === chosen }, text),
  );
  return h("select", { name }, options);
}

/**
 * @param {string} text
 * @param {string} [tone]
 */
export const tag = (text, tone = "") => h("span", { class: `tag ${tone}` }, text);

/** @param {Children} text */
export const hint = (...text) => h("p", { class: "hint" }, text);

/** @type {(title: string, content: Child, aside?: Child) => HTMLElement} */
export const section = (title, content, aside) =>
  h("section", { "aria-label": title }, h("header", {}, h("h3", {}, title), aside), content);

/**
 * @param {string} title
 * @param {Children} advice
 */
export const emptyState = (title, ...advice) =>
  h("div", { class: "empty" }, h("h2", {}, title), h("p", {}, advice));

/**
 * Names and values. Those with no value are left out.
 * @param {Record<string, Child>} values
 */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => value);
  return h(
    "dl",
    { class: "facts" },
    known.map(([name, value]) => h("div", {}, h("dt", {}, name), h("dd", {}, value))),
  );
}

/** @type {(parts: Children, separator: string) => Children} */
export const joined = (parts, separator) => parts.map((part, at) => [at > 0 && separator, part]);

/**
 * @param {Children} parts
 * @returns {Children} Those that are there, with dots between them.
 */
export const dotted = (...parts) =>
  joined(
    parts.filter(Boolean).map((part) => h("bdi", {}, part)),
    " · ",
  );
