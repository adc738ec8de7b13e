// Rows of the audit trail: a line each, which opens to show the rest.
/** @import { AuditEvent } from "../protocol.js" */
/** @import { Child } from "./dom.js" */
import { addressOf, dotted, facts, h, requestLink, tag } from "./dom.js";
import { moment, money } from "./format.js";
import { MASK, preview } from "./json.js";
import { tree } from "./tree.js";

/** @type {Map<string, [label: string, tone?: string]>} */
const KINDS = new Map([
  ["tool.executed", ["Allowed", "allow"]],
  ["tool.blocked", ["Denied", "deny"]],
  ["tool.completed", ["Completed"]],
  ["tool.failed", ["Failed", "deny"]],
  ["model.allowed", ["Model call", "model"]],
  ["model.blocked", ["Model denied", "deny"]],
  ["cost.recorded", ["Model cost", "model"]],
  ["approval.opened", ["Asked", "escalate"]],
  ["approval.approved", ["Approved", "allow"]],
  ["approval.rejected", ["Rejected", "deny"]],
  ["approval.used", ["Approval used"]],
  ["approval.expired", ["Expired"]],
  ["approval.revoked", ["Revoked", "deny"]],
  ["approval.superseded", ["Superseded"]],
  ["grant.created", ["Granted", "allow"]],
  ["grant.revoked", ["Grant revoked", "deny"]],
  ["policy.loaded", ["Policy loaded"]],
  ["broker.paused", ["Paused", "deny"]],
  ["broker.resumed", ["Resumed"]],
  ["broker.forbidden", ["Forbidden", "deny"]],
  ["audit.pruned", ["Pruned"]],
]);

/** @param {AuditEvent} event */
function kindOf({ type, decision }) {
  if (decision === "escalate") return tag("Held", "escalate");
  return tag(...(KINDS.get(type) ?? [type]));
}

/** @param {AuditEvent} event */
function gist({ decision, tool, amount, currency, actor, reason, args, details }) {
  // A held call's reason says no more than its label, and a check's details are for those who open the row.
  const said = (decision !== "escalate" && reason) || preview(decision ? args : (args ?? details));
  return dotted(
    tool && h("code", {}, tool),
    money(amount, currency),
    actor && `by ${actor}`,
    said && h("span", {}, said),
  );
}

/**
 * @param {string} title
 * @param {string | null} json
 */
function titled(title, json) {
  if (!json || json === "{}") return null;
  const cut = json.startsWith('{"$cut":');
  return [
    h("h3", {}, title, cut && " (too long: the trail keeps the start and a digest)"),
    tree(json, json.includes(`"${MASK}"`)),
  ];
}

/** @param {AuditEvent} event */
function everything(event) {
  const { approval_id: id, request_id } = event;
  const known = facts({
    Event: `${event.id} · ${event.type}`,
    Time: event.time,
    Request: request_id && requestLink(request_id),
    Session: event.session_id,
    "For user": event.user_id,
    Agent: event.agent_id,
    Process: event.pid !== null && dotted(event.host, `pid ${event.pid}`, `uid ${event.uid}`),
    Action: event.action,
    Resource: event.resource,
    Code: event.code,
    Reason: event.reason,
    Rule: event.rule,
    Approval: id && h("a", { href: addressOf("inbox", { id }), class: "id" }, id),
    Grant: event.grant_id,
    "Call id": event.call_id,
  });
  return h(
    "div",
    { class: "everything" },
    known,
    titled("Arguments", event.args),
    titled("Details", event.details),
  );
}

/**
 * @param {AuditEvent} event
 * @param {Child} [origin] Who it came from.
 * @param {Child} [when]
 */
export function eventRow(event, origin, when = moment(event.time)) {
  const line = h(
    "summary",
    {},
    h("span", { class: "when" }, when),
    h("span", { class: "kind" }, kindOf(event)),
    h("span", { class: "gist" }, gist(event)),
    origin && h("span", { class: "origin" }, origin),
  );
  const row = h("details", {}, line);
  row.addEventListener("toggle", () => row.append(everything(event)), { once: true });
  return h("li", {}, row);
}

/** @param {Child} [rows] */
export const eventList = (rows) => h("ol", { class: "events" }, rows);
