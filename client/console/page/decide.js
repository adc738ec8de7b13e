// The dialog that approves or rejects one call or several. It shows each of them, and acts on no other.
/** @import { Approval, Outlook, Results } from "../protocol.js" */
/** @typedef {{ approval: Approval, outlook?: Outlook, result: HTMLElement, answer?: Results["approve"] }} Shown */
import { call, change, messageOf } from "./api.js";
import {
  argumentTree,
  budgetSection,
  grounds,
  heading,
  particulars,
  partSection,
  warnings,
} from "./describe.js";
import { Form, noteField } from "./dialog.js";
import { fill, h, hint } from "./dom.js";
import { money, plural, sum } from "./format.js";
import { voteSection } from "./votes.js";

const VERDICTS = {
  approve: { verb: "Approve", past: "Approved", tone: "primary", note: "Note for the record (optional)" },
  reject: { verb: "Reject", past: "Rejected", tone: "danger", note: "Note for the model (optional)" },
};

/**
 * @param {Approval} approval
 * @param {Results["approve"]} answer
 */
export function wordsFor({ tool }, { status, waiting_for }) {
  if (status === "pending") return `Your yes is counted. It still waits: ${waiting_for}.`;
  return `${status === "approved" ? "Approved" : "Rejected"} ${tool}.`;
}

/** @param {Shown} shown */
function card({ approval, outlook, result }) {
  return h(
    "li",
    {},
    [heading(approval, "h3"), grounds(approval), warnings(outlook), argumentTree(approval)],
    [partSection(approval), voteSection(approval), budgetSection(outlook), particulars(approval), result],
  );
}

/** @param {Approval[]} approvals */
function totals(approvals) {
  const paying = approvals.filter(({ amount }) => amount !== null);
  const byCurrency = Map.groupBy(paying, ({ currency }) => currency?.toUpperCase());
  const sums = [...byCurrency].map(([currency, same]) =>
    money(sum(same.map((one) => one.amount ?? 0)), currency),
  );
  return h(
    "p",
    {},
    h("b", {}, plural(approvals.length, "call"), sums.length > 0 && `, worth ${sums.join(" and ")}`),
  );
}

/**
 * @param {keyof VERDICTS} verdict
 * @param {Shown[]} shown
 * @param {string | undefined} note
 */
async function decideEach(verdict, shown, note) {
  for (const one of shown) {
    try {
      one.answer = await change(verdict, { id: one.approval.id, note });
      fill(one.result, h("p", { class: "notice allow" }, wordsFor(one.approval, one.answer)));
    } catch (error) {
      fill(one.result, h("p", { class: "notice deny" }, messageOf(error)));
    }
  }
}

/** @param {Shown[]} shown */
const settledIds = (shown) =>
  shown.filter(({ answer }) => answer && answer.status !== "pending").map(({ approval }) => approval.id);

/**
 * @param {keyof VERDICTS} verdict
 * @param {Shown[]} shown
 */
function report(verdict, shown) {
  const waiting = shown.filter(({ answer }) => answer?.status === "pending").length;
  const done = `${VERDICTS[verdict].past} ${plural(settledIds(shown).length, "call")}.`;
  return waiting ? `${done} Your yes is counted on ${waiting} more, which others must approve too.` : done;
}

/**
 * @param {string[]} ids
 * @param {AbortSignal} signal
 * @returns {Promise<Shown[]>}
 */
async function readStillWaiting(ids, signal) {
  const shown = [];
  for (const id of ids) {
    const { approvals, outlook } = await call("approvals", { id, outlook: true }, signal);
    if (approvals[0].status === "pending") shown.push({ approval: approvals[0], outlook, result: h("div") });
  }
  return shown;
}

/**
 * @param {keyof VERDICTS} verdict
 * @param {string[]} ids
 * @returns {Promise<string[]>} Those that it has decided, and that wait no more.
 */
export async function askToDecide(verdict, ids) {
  const { verb, tone, note: noteLabel } = VERDICTS[verdict];
  const [closed, body, note] = [new AbortController(), h("div", {}, hint("Reading…")), noteField(noteLabel)];
  /** @type {Shown[]} */
  let shown = [];
  async function action() {
    if (shown.length === 1) {
      const [only] = shown;
      only.answer = await change(verdict, { id: only.approval.id, note: note.read() });
      return wordsFor(only.approval, only.answer);
    }
    await decideEach(verdict, shown, note.read());
    const failed = shown.filter(({ answer }) => !answer).length;
    if (!failed) return report(verdict, shown);
    form.end();
    throw new Error(`${report(verdict, shown)} For ${plural(failed, "call")}, see the message above.`);
  }
  const title = `${verb} ${ids.length === 1 ? "this call" : "these calls"}`;
  const advice = verdict === "reject" && hint("A rejected call is not asked about again in its request.");
  const form = new Form({ title, body: [body, note.element, advice], verb, tone, action });
  form.confirm.block(true);
  readStillWaiting(ids, closed.signal).then(
    (read) => {
      shown = read;
      const gone = ids.length - shown.length;
      fill(
        body,
        h("ol", { class: "calls" }, shown.map(card)),
        gone > 0 && hint(`Left out: ${plural(gone, "call")} that no longer waited.`),
        shown.length > 1 && totals(shown.map(({ approval }) => approval)),
        shown.length > 1 &&
          verdict === "approve" &&
          hint("Each budget is shown as if that call were the only one."),
      );
      form.confirm.block(!shown.length);
    },
    (error) => fill(body, h("p", { class: "problem" }, messageOf(error))),
  );
  await form.closed;
  closed.abort();
  return settledIds(shown);
}
