// One approval: what is asked, what led to it, and the decision.
/** @import { Approval } from "../protocol.js" */
/** @typedef {(settled: string[]) => void} Done */
import { call, messageOf } from "./api.js";
import { ask, noteInput, report, toast } from "./dialog.js";
import { addressOf, button, emptyState, facts, field, fill, h, requestLink, tag } from "./dom.js";
import { eventList, eventRow } from "./events.js";
import { countdown, moment, money } from "./format.js";
import { askToGrant } from "./grant.js";
import { onKeys } from "./keys.js";
import { live, onChange } from "./live.js";
import { keepFresh, redrawOnChange } from "./refresh.js";
import { tree } from "./tree.js";

const EARLIER_EVENTS = 8;
// The second half of a double click must not approve the call that has just taken the place of the first.
const ARMING_MS = 500;

/** @type {Record<string, [label: string, tone: string] | undefined>} */
const OUTCOMES = {
  approved: ["Approved", "allow"],
  used: ["Approved and used", "allow"],
  rejected: ["Rejected", "deny"],
  revoked: ["Revoked", "deny"],
  expired: ["Expired", ""],
  superseded: ["Replaced by a grant or a newer approval", ""],
};

/** @param {Approval} approval */
function heading({ agent_id, tool, amount, currency }) {
  return h(
    "header",
    {},
    h("h2", {}, h("bdi", {}, agent_id ?? "A worker"), h("span", {}, " wants to run "), h("code", {}, tool)),
    amount !== null && h("p", { class: "amount" }, money(amount, currency)),
  );
}

/** @param {Approval} approval */
function grounds({ reason, tiers, irreversible, data_class }) {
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
function particulars({ request_id, session_id, user_id, action, resource, tool, opened_at }) {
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
 * @param {Approval} approval
 * @param {AbortSignal} signal
 */
function context({ id, request_id }, signal) {
  const list = h("div");
  /** @param {import("../protocol.js").AuditEvent[]} events */
  const rows = (events) =>
    events.length
      ? eventList(events.map((event) => eventRow(event)))
      : h("p", { class: "hint" }, "Nothing before this call.");
  const draw = redrawOnChange(list, rows);
  const problem = keepFresh(signal, async () => {
    const { events } = await call("events", { request_id, newest_first: true, limit: 50 }, signal);
    const telling = events.filter(
      (e) => e.approval_id !== id && !/^(approval\.(opened|used)|tool\.completed)$/.test(e.type),
    );
    draw(telling.slice(0, EARLIER_EVENTS).reverse());
  });
  const whole = h("a", { href: addressOf("request", { id: request_id }) }, "Whole timeline");
  return h("section", {}, h("header", {}, h("h3", {}, "This request so far"), whole), list, problem);
}

/** @param {Approval} approval */
async function askToReject({ id, tool }) {
  const note = noteInput(true);
  const rejected = await ask({
    title: ["Reject ", h("code", {}, tool)],
    body: [
      field("Note for the model (optional)", note),
      h(
        "p",
        { class: "hint" },
        "The model reads your note. This call will not be asked about again in this request.",
      ),
    ],
    verb: "Reject",
    tone: "danger",
    action: () => call("reject", { id, note: note.value.trim() || undefined }),
  });
  if (rejected) toast(`Rejected ${tool}.`);
  return rejected;
}

/**
 * @param {Approval} approval
 * @param {AbortSignal} signal
 * @param {Done} done
 */
function choices(approval, signal, done) {
  const { id, tool } = approval;
  /** @type {(label: string, key: string, action: () => unknown, style?: string) => HTMLButtonElement} */
  const choice = (label, key, action, style) =>
    button([label, h("kbd", { "aria-hidden": "true" }, key)], action, {
      class: style,
      "aria-keyshortcuts": key,
    });
  const approve = choice("Approve once", "a", approveOnce, "primary");
  const reject = choice("Reject…", "r", async () => (await askToReject(approval)) && done([id]));
  const grant = choice("Approve the request…", "g", () =>
    askToGrant(approval).then((ids) => ids?.includes(id) && done(ids)),
  );

  let held = true;
  /** @param {boolean} hold */
  function enable(hold = held) {
    held = hold;
    approve.ariaDisabled = String(held || !live.connected);
    reject.disabled = grant.disabled = !live.connected;
  }
  async function approveOnce() {
    if (approve.ariaDisabled === "true") return;
    enable(true);
    if (await report(call("approve", { id }), `Approved ${tool}.`)) done([id]);
    else enable(false);
  }
  function aim() {
    approve.focus();
    // An "a" that more typing follows was not meant for this page.
    approve.addEventListener("keydown", ({ key }) => key.length === 1 && approve.blur(), { once: true });
  }
  enable();
  setTimeout(() => enable(false), ARMING_MS);
  onChange(() => enable(), signal);
  onKeys({ a: aim, r: () => reject.click(), g: () => grant.click() }, signal);
  return [approve, reject, grant, countdown(approval.expires_at)];
}

/**
 * @param {Approval} approval
 * @param {Done} done
 */
function outcome({ id, status, decided_by, decided_uid, note }, done) {
  const [label, tone] = OUTCOMES[status] ?? [status, ""];
  const decider = decided_by ?? (decided_uid !== null && `OS user ${decided_uid}`);
  const revoke = async () => (await report(call("revoke", { id }), "Revoked.")) && done([id]);
  return [
    h(
      "p",
      { role: "status" },
      tag(label, tone),
      decider && [" Decided by ", h("b", {}, decider)],
      note && [": ", note],
    ),
    status === "approved" && button("Revoke", revoke),
    button("Next", () => done([id])),
  ];
}

/**
 * @param {Approval} approval
 * @param {AbortSignal} signal
 */
function description(approval, signal) {
  const args = approval.args ? tree(approval.args, approval.masked) : h("p", { class: "hint" }, "None.");
  return [
    heading(approval),
    grounds(approval),
    h("section", { "aria-label": "Arguments" }, h("header", {}, h("h3", {}, "Arguments")), args),
    particulars(approval),
    context(approval, signal),
  ];
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {Done} done
 */
export function approvalPane(id, signal, done) {
  const body = h("div", { class: "reading" });
  const bar = h("footer", { class: "decision" });
  const decided = new AbortController();
  let status = "";
  let reading = Promise.resolve();

  async function read() {
    const settled = status === "pending" ? live.pending.has(id) : status && status !== "approved";
    if (settled || !live.connected) return;
    const [approval] = (await call("approvals", { id }, signal)).approvals;
    if (approval.status === status) return;
    if (!status) fill(body, description(approval, signal));
    status = approval.status;
    if (status === "pending")
      return fill(bar, choices(approval, AbortSignal.any([signal, decided.signal]), done));
    decided.abort();
    fill(bar, outcome(approval, done));
  }
  /** @param {unknown} error */
  const fail = (error) =>
    void (status || fill(body, emptyState("This approval cannot be shown", messageOf(error))));
  const update = () => void (reading = reading.then(read).catch(fail));
  update();
  onChange(update, signal);
  return h(
    "article",
    { class: "approval", "aria-label": "Selected call" },
    h("div", { tabindex: "0" }, body),
    bar,
  );
}
