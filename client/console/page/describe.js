// What a person reads before deciding on a call, wherever they decide.
/** @import { Approval, Outlook } from "../protocol.js" */
import { dotted, facts, h, hint, requestLink, section, tag } from "./dom.js";
import { duration, moment, money, quantity } from "./format.js";
import { partList } from "./parts.js";
import { tree } from "./tree.js";

/**
 * @param {Approval} approval
 * @param {"h2" | "h3"} level
 */
export function heading({ agent_id, tool, amount, currency }, level) {
  return h(
    "header",
    { class: "asks" },
    h(level, {}, h("bdi", {}, agent_id ?? "A worker"), h("span", {}, " wants to run "), h("code", {}, tool)),
    amount !== null && h("p", { class: "amount" }, money(amount, currency)),
  );
}

/** @param {Approval} approval */
export function grounds({ reason, tiers, irreversible, data_class }) {
  return h(
    "div",
    { class: "grounds" },
    h("p", {}, reason ?? "The policy asks for approval."),
    tiers.map((tier) => tag(tier, "escalate")),
    Boolean(irreversible) && tag("irreversible", "deny"),
    data_class && tag(`data: ${data_class}`),
  );
}

/** @param {Approval} approval */
export function argumentTree({ args, masked, status }) {
  if (args) return tree(args, masked);
  return hint(status === "pending" ? "None." : "None are stored: it had none, or they were erased.");
}

/** @param {Approval} approval */
export const partSection = ({ parts }) =>
  parts?.length ? section("What it would run", partList(parts)) : null;

/** @param {Approval} approval */
export function particulars({ request_id, session_id, user_id, action, resource, tool, opened_at }) {
  return facts({
    Request: requestLink(request_id),
    "For user": user_id,
    Session: session_id,
    Action: action !== "execute" && action,
    Resource: resource !== `tool:${tool}` && resource,
    Asked: moment(opened_at),
  });
}

/**
 * What should give an approver pause.
 * @param {Outlook | undefined} outlook
 */
export function warnings(outlook) {
  if (!outlook) return null;
  const { last_run, decision, reason, uncertain } = outlook;
  return [
    last_run &&
      h("p", { class: "notice escalate" }, h("b", {}, "The same call has already run"), [
        ", on ",
        moment(last_run.time),
        " in request ",
        requestLink(last_run.request_id),
        ".",
      ]),
    decision !== "allow" &&
      h(
        "p",
        { class: "notice deny" },
        h(
          "b",
          {},
          `Even with a yes, it ${uncertain ? "may" : "would"} now be `,
          decision === "deny" ? "denied" : "held again",
        ),
        reason && [": ", reason],
      ),
  ];
}

/** @param {Outlook["limits"][number]} limit */
function budgetRow(limit) {
  const { name, left, left_after, max, exceeded, shadow, window_ms } = limit;
  const effect = exceeded
    ? [h("b", {}, "Over the limit"), `: only ${quantity(left, limit)} left`]
    : ["Leaves ", h("b", {}, quantity(left_after, limit))];
  const whole = ` of ${quantity(max, limit)}${window_ms ? ` in ${duration(window_ms)}` : ""}`;
  return h("li", {}, h("span", {}, dotted(h("code", {}, name), [effect, whole])), shadow && tag("shadow"));
}

/** @param {Outlook | undefined} outlook */
export function budgetSection(outlook) {
  if (!outlook?.limits.length) return null;
  return section("Budgets", [
    h("ul", { class: "lines" }, outlook.limits.map(budgetRow)),
    outlook.uncertain && hint("An estimate: the policy judges something of this call that is not stored."),
  ]);
}
