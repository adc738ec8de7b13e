// One approval: what is asked, what led to it, and the decision.
/** @import { Approval, Outlook } from "../protocol.js" */
/** @typedef {(settled: string[]) => void} Done */
import { call, change, messageOf } from "./api.js";
import { ArmedButton } from "./arming.js";
import { askToDecide, wordsFor } from "./decide.js";
import {
  argumentTree,
  budgetSection,
  grounds,
  heading,
  particulars,
  partSection,
  warnings,
} from "./describe.js";
import { ask, noteField, toast } from "./dialog.js";
import { addressOf, button, fill, h, hint, section, tag } from "./dom.js";
import { EventList } from "./events.js";
import { countdown, moment } from "./format.js";
import { askToGrant } from "./grant.js";
import { onKeys } from "./keys.js";
import { live, onChange } from "./live.js";
import { keepCurrent, slot } from "./refresh.js";
import { hasMyVote, needsOwnVotes, voteSection } from "./votes.js";

const EARLIER_EVENTS = 8;

/** @type {Record<string, [label: string, tone: string] | undefined>} */
const OUTCOMES = {
  approved: ["Approved", "allow"],
  used: ["Approved and used", "allow"],
  rejected: ["Rejected", "deny"],
  revoked: ["Revoked", "deny"],
  expired: ["Expired", ""],
  superseded: ["Replaced by a grant or a newer approval", ""],
};

/**
 * @param {Approval} approval
 * @param {AbortSignal} signal
 */
async function earlierEvents({ id, request_id }, signal) {
  const { events, next } = await call("events", { request_id, newest_first: true, limit: 50 }, signal);
  const telling = events.filter(
    (e) => e.approval_id !== id && !/^(approval\.(opened|used)|tool\.completed)$/.test(e.type),
  );
  const isPartial = next !== undefined || telling.length > EARLIER_EVENTS;
  return { request_id, events: telling.slice(0, EARLIER_EVENTS).reverse(), isPartial };
}

/**
 * @param {Awaited<ReturnType<earlierEvents>>} earlier
 * @param {AbortSignal} signal
 */
function context({ request_id, events, isPartial }, signal) {
  const list = new EventList(signal);
  for (const event of events) list.add(event);
  const remark = isPartial ? "Only the latest events." : !events.length && "Nothing before this call.";
  const whole = h("a", { href: addressOf("request", { id: request_id }) }, "Whole timeline");
  return section("This request so far", [remark && hint(remark), list.element], whole);
}

/**
 * @param {Approval} approval
 * @param {AbortSignal} signal
 * @param {Done} done
 * @param {HTMLElement} problem Outlasts these buttons.
 */
function choices(approval, signal, done, problem) {
  const { id } = approval;
  /** @type {(label: string, key: string) => import("./dom.js").Child} */
  const keyed = (label, key) => [label, h("kbd", { "aria-hidden": "true" }, key)];
  const voted = hasMyVote(approval);
  const label = voted ? "You have approved" : keyed("Approve once", "a");
  const approve = new ArmedButton(label, approveOnce, { class: "primary" });
  /** @param {string[]} settled */
  const moveOn = (settled) => settled.includes(id) && done(settled);
  const reject = button(keyed("Reject…", "r"), () => askToDecide("reject", [id]).then(moveOn));
  const grant = button(keyed("Approve the request…", "g"), () => askToGrant(approval).then(moveOn));
  let isSending = false;
  function enable() {
    approve.block(voted || isSending || !live.connected);
    reject.disabled = !live.connected;
    grant.disabled = !live.connected || needsOwnVotes(approval);
  }
  async function approveOnce() {
    isSending = true;
    enable();
    fill(problem);
    try {
      const answer = await change("approve", { id });
      toast(wordsFor(approval, answer));
      if (answer.status !== "pending") done([id]);
    } catch (error) {
      fill(problem, messageOf(error));
    }
    isSending = false;
    enable();
  }
  const askToApprove = () => !voted && live.connected && askToDecide("approve", [id]).then(moveOn);
  enable();
  onChange(enable, signal);
  onKeys({ a: askToApprove, r: () => reject.click(), g: () => grant.click() }, signal);
  return [approve.element, reject, !needsOwnVotes(approval) && grant, countdown(approval.expires_at)];
}

/** @param {Approval} approval */
function askToRevoke(approval) {
  const note = noteField();
  return ask({
    title: "Revoke this approval",
    body: [
      h("div", { class: "calls" }, h("div", {}, heading(approval, "h3"), argumentTree(approval))),
      note.element,
    ],
    verb: "Revoke",
    tone: "danger",
    action: () => change("revoke", { id: approval.id, note: note.read() }).then(() => "Revoked."),
  });
}

/**
 * Revoke is up here, far from where the other buttons were.
 * @param {Approval} approval
 */
function revocation(approval) {
  return h(
    "div",
    { class: "notice allow with-action" },
    h("p", {}, "It has not run yet, and may until ", moment(approval.expires_at), "."),
    button("Revoke…", () => askToRevoke(approval)),
  );
}

/**
 * @param {Approval} approval
 * @param {Done} done
 */
function outcome({ id, status, approved_by, decided_by, decided_uid, revoked_by, note, votes }, done) {
  const [label, tone] = OUTCOMES[status] ?? [status, ""];
  const last = decided_by ?? (decided_uid !== null && `OS user ${decided_uid}`);
  const deciders = status !== "rejected" && votes.length > 1 && approved_by ? approved_by.join(", ") : last;
  const people =
    status === "revoked"
      ? [
          revoked_by && [" by ", h("b", {}, revoked_by), "."],
          " It had been approved by ",
          h("b", {}, deciders),
        ]
      : deciders && [" Decided by ", h("b", {}, deciders), note && [": ", note]];
  return [
    h("p", { role: "status", tabindex: "0" }, tag(label, tone), people),
    new ArmedButton("Next", () => done([id]), { class: "next" }).element,
  ];
}

/**
 * @param {string} id
 * @param {AbortSignal} signal
 * @param {Done} done
 */
export function approvalPane(id, signal, done) {
  const problem = h("p", { class: "problem", role: "alert" });
  let replaced = new AbortController();
  /** @typedef {{ approval: Approval, outlook?: Outlook }} State */
  const top = slot((/** @type {State} */ { approval, outlook }) => [
    [heading(approval, "h2"), grounds(approval), warnings(outlook)],
    approval.status === "approved" && revocation(approval),
  ]);
  const args = slot((/** @type {Approval} */ approval) => section("Arguments", argumentTree(approval)));
  const rest = slot((/** @type {State} */ { approval, outlook }) => [
    [partSection(approval), voteSection(approval), budgetSection(outlook), particulars(approval)],
  ]);
  const earlier = slot((/** @type {Parameters<context>[0]} */ events) => context(events, signal));
  const bar = slot((/** @type {Approval} */ approval) => {
    replaced.abort();
    replaced = new AbortController();
    if (approval.status === "pending")
      return choices(approval, AbortSignal.any([signal, replaced.signal]), done, problem);
    fill(problem);
    return outcome(approval, done);
  });

  const failure = keepCurrent(signal, async () => {
    const { approvals, outlook } = await call("approvals", { id, outlook: true }, signal);
    const [approval] = approvals;
    const { status, votes, needs } = approval;
    const warned = [outlook?.decision, outlook?.last_run];
    top.draw({ approval, outlook }, [status, warned]);
    args.draw(approval, approval.args);
    rest.draw({ approval, outlook }, [votes, needs, outlook, approval.parts]);
    // New buttons must be armed again, so a yes is always for the votes and warnings that are on show.
    bar.draw(approval, [status, votes, needs, warned, live.person]);
    earlier.draw(await earlierEvents(approval, signal));
  });
  const reading = h(
    "div",
    { class: "reading" },
    failure,
    top.element,
    args.element,
    rest.element,
    earlier.element,
  );
  return h(
    "article",
    { class: "approval", "aria-label": "Selected call" },
    h("div", { tabindex: "0" }, reading),
    h("footer", { class: "decision" }, problem, bar.element),
  );
}
