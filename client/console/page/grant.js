// Marks a request approved, after showing what that would let through.
//
// The broker makes the forecast, in a dry run. The real grant names the calls that were on show, and the broker
// refuses it if it would release any others.
/** @import { Approval, Forecast, Results, Terms } from "../protocol.js" */
import { call, change, messageOf } from "./api.js";
import { Form, noteField } from "./dialog.js";
import { amountInput, button, dotted, field, fill, h, hint, joined, select, tag } from "./dom.js";
import { duration, MINUTE, money, plural } from "./format.js";
import { live, onChange } from "./live.js";

/**
 * @param {string[] | null | undefined} names
 * @param {string} any
 */
function either(names, any) {
  if (!names || names.includes("*")) return h("b", {}, any);
  return joined(
    names.map((name) => h("b", {}, name)),
    " or ",
  );
}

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

/** @param {Terms & { ttl_ms: number }} terms */
function promise(terms) {
  const { uses, ttl_ms, max_amount, currency } = terms;
  const worth = max_amount
    ? ["worth up to ", h("b", {}, money(max_amount, currency)), " in all"]
    : "of any amount";
  return h(
    "p",
    {},
    ["For ", h("b", {}, duration(ttl_ms)), ", this request may make "],
    [h("b", {}, uses ? plural(uses, "call") : "any number of calls"), coverage(terms)],
    [", with any arguments, ", worth, ". Limits still apply."],
  );
}

/**
 * @param {string} id
 * @param {Forecast | undefined} forecast
 */
function releasedRow(id, forecast) {
  const held = live.pending.get(id);
  const what = held ? dotted(h("code", {}, held.tool), money(held.amount, held.currency), held.preview) : id;
  const isStopped = forecast && forecast.decision !== "allow";
  return h(
    "li",
    {},
    what,
    isStopped &&
      h(
        "p",
        {},
        tag(forecast.decision === "deny" ? "Then denied" : "Held again", "deny"),
        " ",
        forecast.reason,
      ),
    (!forecast || forecast.uncertain) && hint("It cannot be told whether the policy will let it run."),
  );
}

/** @param {Results["grant"]} preview */
function effects({ releases, forecast = [], left_waiting, partial, warnings }) {
  const stopped = forecast.filter(({ decision }) => decision !== "allow").length;
  const title = releases.length
    ? `Releases ${plural(releases.length, "waiting call")} now`
    : "Releases no waiting call";
  return [
    warnings.map((warning) => h("p", { class: "caution" }, warning)),
    h("h3", {}, title, stopped > 0 && `, of which ${stopped} will not run`),
    h(
      "ul",
      {},
      releases.map((id, at) => releasedRow(id, forecast[at])),
    ),
    left_waiting > 0 && hint(`${plural(left_waiting, "call")} of this request will go on waiting.`),
    partial && hint("There are too many calls to forecast them all."),
  ];
}

/** @param {Approval} approval */
function termsForm({ request_id, tool, tiers, currency }) {
  const uses = h("input", { type: "number", min: "1", max: "1000000", value: "5", placeholder: "No limit" });
  const minutes = h("input", { type: "number", min: "1", max: "525600", value: "15", required: true });
  const most = amountInput({ placeholder: "No limit" });
  const tools = select("tools", { one: `Only ${tool}`, any: "Any tool" });
  const waiting = [...live.pending.values()].filter((held) => held.request_id === request_id);
  const boxes = [...new Set([...tiers, ...waiting.flatMap((held) => held.tiers)])].map((tier) =>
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
  function read() {
    if (!uses.validity.valid) throw new Error("Calls must be a whole number from 1 to 1,000,000, or empty.");
    if (!minutes.validity.valid) throw new Error("Minutes must be a whole number from 1 to 525,600.");
    if (!most.validity.valid) throw new Error("The total must be a number such as 1250.50, or empty.");
    if (!boxes.some((box) => box.checked)) throw new Error("Choose at least one reason to cover.");
    return {
      request_id,
      tiers: boxes.filter((box) => box.checked).map((box) => box.value),
      tools: tools.value === "one" ? [tool] : undefined,
      uses: uses.value ? uses.valueAsNumber : undefined,
      ttl_ms: minutes.valueAsNumber * MINUTE,
      ...(most.value && { max_amount: most.value, currency }),
    };
  }
  return { element, read };
}

class GrantDialog {
  #terms;
  #form;
  #note = noteField();
  #summary = h("div", { class: "forecast", "aria-live": "polite" });
  #staleNotice = h(
    "div",
    { class: "notice escalate with-action", role: "alert", hidden: true },
    h("p", {}, "The waiting calls have changed since this was worked out."),
    button("Show what it releases now", () => this.#show()),
  );
  /** @type {{ terms: object, preview: Results["grant"], attempt: string } | undefined} What is on show. */
  #shown;
  #reading = new AbortController();

  /** @param {Approval} approval */
  constructor(approval) {
    this.#terms = termsForm(approval);
    this.#terms.element.addEventListener("input", () => this.#show());
    this.#form = new Form({
      title: ["Approve request ", h("code", {}, approval.request_id)],
      body: [this.#terms.element, this.#summary, this.#staleNotice, this.#note.element],
      verb: "Approve the request",
      tone: "primary",
      action: () => this.#grant(),
    });
  }

  async run() {
    const closed = new AbortController();
    onChange(() => this.#checkStillTrue(), closed.signal);
    void this.#show();
    const granted = await this.#form.closed;
    closed.abort();
    return (granted && this.#shown?.preview.releases) || [];
  }

  async #show() {
    this.#reading.abort();
    const { signal } = (this.#reading = new AbortController());
    this.#shown = undefined;
    this.#staleNotice.hidden = true;
    this.#form.confirm.block(true);
    try {
      const terms = this.#terms.read();
      const preview = await call("grant", { ...terms, dry_run: true }, signal);
      if (signal.aborted) return;
      // Should the browser send it twice, the same attempt gives the same grant, not a second one.
      this.#shown = { terms, preview, attempt: crypto.getRandomValues(new Uint32Array(4)).join("-") };
      fill(this.#summary, promise(terms), effects(preview));
      this.#form.confirm.block(false);
    } catch (error) {
      if (!signal.aborted) fill(this.#summary, h("p", { class: "problem" }, messageOf(error)));
    }
  }

  /** What is on show never changes by itself. If it has become untrue, the reader must ask for the news. */
  async #checkStillTrue() {
    const shown = this.#shown;
    if (!shown || !this.#staleNotice.hidden) return;
    /** @param {Results["grant"]} preview */
    const gist = ({ releases, forecast = [] }) =>
      [releases, forecast.filter(({ decision }) => decision !== "allow").map(({ id }) => id)].join(";");
    const now = await call("grant", { ...shown.terms, dry_run: true }).catch(() => shown.preview);
    if (shown !== this.#shown || gist(now) === gist(shown.preview)) return;
    this.#staleNotice.hidden = false;
    this.#form.confirm.block(true);
  }

  async #grant() {
    if (!this.#shown || !this.#staleNotice.hidden)
      throw new Error("Nothing was granted: read the forecast again.");
    const { terms, preview, attempt } = this.#shown;
    await change("grant", { ...terms, releases: preview.releases, attempt, note: this.#note.read() });
    return "The request is approved. You can revoke that in Overview.";
  }
}

/**
 * @param {Approval} approval
 * @returns {Promise<string[]>} The approvals that the grant released, if one was made.
 */
export const askToGrant = (approval) => new GrantDialog(approval).run();
