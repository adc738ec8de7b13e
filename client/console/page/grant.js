// Marks a request approved, after showing what that would let through.
/** @import { Approval, Terms, Waiting } from "../protocol.js" */
import { call } from "./api.js";
import { ask, noteInput, toast } from "./dialog.js";
import { dotted, field, fill, h, select } from "./dom.js";
import { MINUTE, money, plural, span } from "./format.js";
import { live, onChange } from "./live.js";

/**
 * @param {string[] | null | undefined} names
 * @param {string} any
 */
function either(names, any) {
  if (!names || names.includes("*")) return h("b", {}, any);
  return names.map((name, at) => [at > 0 && " or ", h("b", {}, name)]);
}

/** @param {number} amount */
const millionths = (amount) => Math.round(amount * 1e6);

/**
 * What a grant covers, to follow a number of calls.
 * @param {Terms} terms
 */
export function coverage({ tools, agents, tiers }) {
  return [
    [" to ", either(tools, "any tool")],
    [" by ", either(agents, "any agent")],
    [", held for ", either(tiers, "any reason")],
  ];
}

/**
 * A forecast for the reader, oldest first. The broker decides.
 * @param {Terms} terms
 * @param {Waiting[]} waiting
 */
function released({ tools, tiers, uses, max_amount, currency }, waiting) {
  let left = millionths(max_amount ?? 0);
  /** @param {Waiting} held */
  function pay(held) {
    if (max_amount === undefined) return true;
    if (held.amount === null || held.currency?.toLowerCase() !== currency?.toLowerCase()) return false;
    if (millionths(held.amount) > left) return false;
    left -= millionths(held.amount);
    return true;
  }
  return waiting
    .filter(
      (held) => (!tools || tools.includes(held.tool)) && held.tiers.every((tier) => tiers.includes(tier)),
    )
    .filter(pay)
    .slice(0, uses ?? undefined);
}

/**
 * @param {Terms & { ttl_ms: number }} terms
 * @param {Waiting[]} waiting
 */
function forecast(terms, waiting) {
  if (!terms.tiers.length) return h("p", {}, "Choose at least one reason to cover.");
  const { uses, ttl_ms, max_amount, currency } = terms;
  const now = released(terms, waiting);
  const sum =
    max_amount === undefined
      ? "of any amount"
      : ["worth up to ", h("b", {}, money(max_amount, currency)), " in all"];
  const rest = waiting.length - now.length;
  return [
    h(
      "p",
      {},
      ["For ", h("b", {}, span(ttl_ms)), ", this request may make "],
      [h("b", {}, uses ? plural(uses, "call") : "any number of calls"), coverage(terms)],
      [", with any arguments, ", sum, "."],
    ),
    h(
      "h3",
      {},
      now.length ? `Releases ${plural(now.length, "waiting call")} now` : "Releases no waiting call",
    ),
    h(
      "ul",
      {},
      now.map((held) =>
        h("li", {}, dotted(h("code", {}, held.tool), money(held.amount, held.currency), held.preview)),
      ),
    ),
    rest > 0 && h("p", { class: "hint" }, `${plural(rest, "call")} of this request will go on waiting.`),
  ];
}

/**
 * @param {Approval} approval
 * @param {Waiting[]} waiting
 */
function termsForm({ tool, tiers, currency }, waiting) {
  const uses = h("input", {
    type: "number",
    min: "1",
    max: "1000000",
    value: "5",
    placeholder: "No limit",
    autofocus: true,
  });
  const minutes = h("input", { type: "number", min: "1", max: "525600", value: "15", required: true });
  const most = h("input", { type: "number", min: "0", step: "any", placeholder: "No limit" });
  const tools = select("tools", { one: `Only ${tool}`, any: "Any tool" });
  const known = new Set([...tiers, ...waiting.flatMap((held) => held.tiers)]);
  const boxes = [...known].map((tier) =>
    h("input", { type: "checkbox", value: tier, checked: tiers.includes(tier) }),
  );
  const element = h(
    "div",
    { class: "terms" },
    [field("Calls", uses), field("Minutes", minutes), field("Tools", tools)],
    currency && field(`Total in ${currency}`, most),
    h(
      "fieldset",
      {},
      h("legend", {}, "Held for"),
      boxes.map((box) => h("label", { class: "choice" }, box, box.value)),
    ),
  );
  const read = () => ({
    tiers: boxes.filter((box) => box.checked).map((box) => box.value),
    tools: tools.value === "one" ? [tool] : undefined,
    uses: uses.value ? uses.valueAsNumber : undefined,
    ttl_ms: (minutes.valueAsNumber || 0) * MINUTE,
    ...(most.value && { max_amount: most.valueAsNumber, currency }),
  });
  return { element, read };
}

/**
 * @param {Approval} approval
 * @returns {Promise<string[] | undefined>} The approvals that the grant releases, if one was made.
 */
export async function askToGrant(approval) {
  const { request_id } = approval;
  const waiting = () => [...live.pending.values()].filter((held) => held.request_id === request_id);
  const terms = termsForm(approval, waiting());
  const note = noteInput();
  const summary = h("div", { class: "forecast", "aria-live": "polite" });
  const closed = new AbortController();
  const draw = () => fill(summary, forecast(terms.read(), waiting()));
  // Sending the same terms again after a lost reply gives the same grant, not a second one.
  let attempt = crypto.randomUUID();
  terms.element.addEventListener("input", () => (attempt = crypto.randomUUID()));
  terms.element.addEventListener("input", draw);
  // Otherwise any line with a "g" in it, typed into the wrong window, would make a grant.
  terms.element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    note.focus();
  });
  onChange(draw, closed.signal);
  draw();

  /** @type {string[]} */
  let ids = [];
  const granted = await ask({
    title: ["Approve request ", h("code", {}, request_id)],
    body: [terms.element, summary, field("Note for the record (optional)", note)],
    verb: "Approve the request",
    tone: "primary",
    action: async () => {
      if (!terms.read().tiers.length) throw new Error("A grant must cover at least one reason.");
      ids = released(terms.read(), waiting()).map(({ id }) => id);
      await call("grant", { request_id, ...terms.read(), note: note.value.trim() || undefined, attempt });
    },
  });
  closed.abort();
  if (granted) toast("The request is approved. You can revoke that in Overview.");
  return granted ? ids : undefined;
}
