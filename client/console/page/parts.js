// A shell command as the policy took it apart.
/** @import { Part } from "../protocol.js" */
import { dotted, h, tag } from "./dom.js";
import { plural } from "./format.js";

/** @param {Part} part */
function partRow({ command, rules = [], file, unclear, left_out }) {
  if (left_out) return h("li", { class: "hint" }, `And ${plural(left_out, "more part")}: see the arguments.`);
  const why = dotted(file && ["uses ", h("code", {}, file)], unclear && `unclear: ${unclear}`);
  return h(
    "li",
    { class: rules.length > 0 && "decided" },
    h("code", {}, command),
    rules.map((rule) => tag(rule, "escalate")),
    why.length > 0 && h("span", { class: "hint" }, why),
  );
}

/**
 * A part that met a rule is marked with the rule's name.
 * @param {Part[]} parts
 */
export const partList = (parts) => h("ol", { class: "lines parts" }, parts.map(partRow));
