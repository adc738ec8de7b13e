// Rows of the audit trail: a line each, which opens to show the rest.
/** @import { AuditEvent, Details } from "../protocol.js" */
/** @import { Child } from "./dom.js" */
import { call } from "./api.js";
import { addressOf, dotted, facts, fill, h, hint, requestLink, tag } from "./dom.js";
import { moment, money } from "./format.js";
import { preview } from "./json.js";
import { partList } from "./parts.js";
import { recall, remember } from "./place.js";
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
  ["value.observed", ["Value seen"]],
  ["approval.opened", ["Asked", "escalate"]],
  ["approval.voted", ["Voted yes", "allow"]],
  ["approval.forbidden", ["Vote refused", "deny"]],
  ["approval.approved", ["Approved", "allow"]],
  ["approval.rejected", ["Rejected", "deny"]],
  ["approval.used", ["Approval used"]],
  ["approval.expired", ["Expired"]],
  ["approval.revoked", ["Revoked", "deny"]],
  ["approval.superseded", ["Superseded"]],
  ["grant.created", ["Granted", "allow"]],
  ["grant.revoked", ["Grant revoked", "deny"]],
  ["limit.adjusted", ["Budget raised", "escalate"]],
  ["limit.reset", ["Budget reset", "escalate"]],
  ["agent.added", ["Agent added"]],
  ["agent.revoked", ["Agent revoked", "deny"]],
  ["policy.loaded", ["Policy loaded"]],
  ["broker.paused", ["Paused", "deny"]],
  ["broker.resumed", ["Resumed"]],
  ["broker.forbidden", ["Forbidden", "deny"]],
  ["audit.pruned", ["Pruned"]],
  ["audit.erased", ["Erasure"]],
]);

/**
 * Only the broker writes the details of these. Those of other events may be a worker's own.
 * @param {AuditEvent} event
 * @returns {Details}
 */
const detailsOf = ({ type, decision, details }) =>
  details && (decision || /^(approval|grant)\./.test(type)) ? JSON.parse(details) : {};

/** @param {AuditEvent} event */
function kindOf(event) {
  const { would } = detailsOf(event);
  if (would) return tag(would.decision === "deny" ? "Would deny" : "Would hold", "escalate");
  if (event.decision === "escalate") return tag("Held", "escalate");
  return tag(...(KINDS.get(event.type) ?? [event.type]));
}

/**
 * An old row may have no name, but always has the OS user.
 * @param {AuditEvent} event
 */
function actorOf(event) {
  const { actor, type, uid } = event;
  const { person } = detailsOf(event);
  if (actor) return person && person !== actor ? `${actor} (as OS user ${person})` : actor;
  const isByPerson = /^(approval\.(approved|rejected|revoked)|grant\.(created|revoked)|broker\.)/.test(type);
  return isByPerson && uid !== null && `OS user ${uid}`;
}

/** @param {AuditEvent} event */
function gist(event) {
  const { decision, tool, amount, currency, reason, args, details, grant_id, approval_id, erasure } = event;
  const actor = actorOf(event);
  const how = decision !== "allow" ? "by" : grant_id ? "granted by" : "approved by";
  // The details of a check or an approval are for those who open the row.
  const what = preview(decision || approval_id ? args : (args ?? details));
  return dotted(
    tool && h("code", {}, tool),
    money(amount, currency),
    actor && `${how} ${actor}`,
    detailsOf(event).would && "ran in shadow mode",
    erasure === "erased" ? h("i", {}, "erased") : what,
    // A held call's reason says no more than its label.
    decision !== "escalate" && reason,
  );
}

/**
 * @param {string} title
 * @param {string | null} json
 * @param {boolean} masked
 */
function titled(title, json, masked) {
  if (!json || json === "{}") return null;
  const cut = json.startsWith('{"$cut":');
  return [
    h("h3", {}, title, cut && " (too long: the trail keeps the start and a digest)"),
    tree(json, masked),
  ];
}

/** @param {AuditEvent} event */
function everything(event) {
  const { approval_id: id, request_id, erasure } = event;
  const { would, provenance, parts, masked } = detailsOf(event);
  const known = facts({
    Event: `${event.id} · ${event.type}`,
    Time: event.time,
    Tool: event.tool && h("code", {}, event.tool),
    Amount: money(event.amount, event.currency),
    By: actorOf(event),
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
    "Outside shadow mode": would && dotted(would.code, would.rule, would.reason),
    "Where it came from": provenance,
    Approval: id && h("a", { href: addressOf("inbox", { id }), class: "id" }, id),
    Grant: event.grant_id,
    "Call id": event.call_id,
  });
  return [
    known,
    erasure === "erased" && hint("The arguments and details of this event were erased."),
    titled("Arguments", event.args, Boolean(masked) || erasure === "masked"),
    parts && [h("h3", {}, "Parts of the command"), partList(parts)],
    titled("Details", event.details, false),
  ];
}

export class EventList {
  element = h("ol", { class: "events" });
  /** @type {Map<string, Promise<string | null>>} The arguments of each approval's call. */
  #args = new Map();
  /** @type {Promise<unknown>} They are read one at a time, since each may be large. */
  #lastRead = Promise.resolve();
  #signal;

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.#signal = signal;
  }

  /**
   * @param {AuditEvent} event
   * @param {Child} [origin] Who it came from.
   * @param {Child} [when]
   */
  add(event, origin, when = moment(event.time)) {
    const line = h("span", { class: "gist" }, gist(event));
    const body = h("div", { class: "everything" });
    const summary = h(
      "summary",
      {},
      [h("span", { class: "when" }, when), h("span", { class: "kind" }, kindOf(event)), line],
      origin && h("span", { class: "origin" }, origin),
    );
    const row = h("details", { open: recall().opened?.includes(event.id) }, summary, body);
    let shown = event;
    row.addEventListener("toggle", () => {
      fill(body, row.open && everything(shown));
      const others = recall().opened?.filter((id) => id !== event.id) ?? [];
      if (!this.#signal.aborted) remember({ opened: row.open ? [...others, event.id] : others });
    });
    this.element.append(h("li", {}, row));
    void this.#argumentsOf(event)?.then((args) => {
      shown = { ...event, args };
      fill(line, gist(shown));
      if (row.open) fill(body, everything(shown));
    });
  }

  /**
   * An event about an approval does not repeat the arguments of its call.
   * @param {AuditEvent} event
   */
  #argumentsOf({ type, approval_id: id, erasure }) {
    if (!id || !type.startsWith("approval.") || erasure === "erased") return undefined;
    if (!this.#args.has(id)) {
      const read = this.#lastRead
        .then(() => call("approvals", { id }, this.#signal))
        .then(({ approvals }) => approvals[0].args)
        .catch(() => null);
      this.#args.set(id, (this.#lastRead = read));
    }
    return this.#args.get(id);
  }
}
