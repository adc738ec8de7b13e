// How things stand: decisions, budgets, live grants and the kill switch.
/** @import { Grant, Limit, Status } from "../protocol.js" */
/** @import { Child } from "./dom.js" */
/** @import { Tally } from "./tally.js" */
import { call } from "./api.js";
import { bar, chart, DECISIONS } from "./chart.js";
import { report } from "./dialog.js";
import { addressOf, button, dotted, h, requestLink, tag } from "./dom.js";
import { countdown, HOUR, MINUTE, moment, money, number, plural, span } from "./format.js";
import { coverage } from "./grant.js";
import { membersOf, parse } from "./json.js";
import { askToPause, pauseList } from "./pauses.js";
import { keepFresh, redrawOnChange } from "./refresh.js";
import { tally } from "./tally.js";

const MOST_REFUSED = 6;
const GRANTS_SHOWN = 100;
const NEARLY_FULL = 0.8;

const PERIODS = new Map([
  ["1h", { label: "Hour", width: MINUTE, count: 60 }],
  ["24h", { label: "Day", width: 30 * MINUTE, count: 48 }],
  ["7d", { label: "Week", width: 3 * HOUR, count: 56 }],
  ["30d", { label: "Month", width: 12 * HOUR, count: 60 }],
]);

/** @param {string} text */
const hint = (text) => h("p", { class: "hint" }, text);

/** @type {(title: string, content: Child, aside?: Child) => HTMLElement} */
const card = (title, content, aside) =>
  h("section", { class: "card", "aria-label": title }, h("header", {}, h("h2", {}, title), aside), content);

/** @type {(name: Child, figure: string, level: HTMLElement) => HTMLElement} */
const gauge = (name, figure, level) =>
  h("li", { class: "gauge" }, h("span", {}, name), h("span", {}, figure), level);

/**
 * @param {Tally} sums
 * @param {string} since
 */
function decisions({ columns, complete }, since) {
  const totals = DECISIONS.map(([decision, label]) => {
    const total = columns.reduce((sum, column) => sum + column[decision], 0);
    const href = addressOf("history", { show: label.toLowerCase(), since });
    return h("a", { href, class: `total ${decision}` }, h("span", {}, label), " ", h("b", {}, number(total)));
  });
  return [h("div", { class: "totals" }, totals, !complete && hint("Still counting…")), chart(columns)];
}

/**
 * @param {Tally["refused"]} refused
 * @param {string} since
 */
function mostRefused(refused, since) {
  if (!refused.length) return hint("No call was held or denied in this period.");
  const rows = refused.map(([tool, calls]) => {
    const link = h(
      "a",
      { href: addressOf("history", { show: "refused", tool, since }) },
      h("code", {}, tool),
    );
    return gauge(link, number(calls), bar(calls, refused[0][1], "neutral"));
  });
  return h("ul", {}, rows);
}

/** @param {Limit} limit */
function budget({ name, kind, max, currency, window_ms, per, then, shadow, counters }) {
  const most = kind === "amount" ? money(max, currency) : plural(max, "call");
  const rows = (counters.length ? counters : [{ key: "[]", used: 0 }]).map(({ key, used }) => {
    const whose = (membersOf(parse(key)) ?? []).map(([, value]) => String(value ?? "unnamed"));
    const tone = used >= max ? "deny" : used >= max * NEARLY_FULL ? "escalate" : "allow";
    const figure = `${money(used, null)} of ${most}`;
    return gauge(
      whose.length ? dotted(...whose) : used ? "All calls" : "Nothing used",
      figure,
      bar(used, max, tone),
    );
  });
  const terms = dotted(
    per.length > 0 && `per ${per.join(" and ")}`,
    window_ms ? `in any ${span(window_ms)}` : null,
    then === "approval" && "then needs approval",
  );
  const title = h("h3", {}, name, " ", shadow && tag("shadow"), h("span", { class: "hint" }, terms));
  return h("div", { class: "budget" }, title, h("ul", {}, rows));
}

/** @param {Grant} grant */
function grantRow(grant) {
  const { id, request_id, session_id, uses_left, amount_left, currency, granted_by, note } = grant;
  const about = dotted(
    countdown(grant.expires_at),
    amount_left !== null && `${money(amount_left, currency)} left`,
    granted_by && `by ${granted_by}`,
    note,
  );
  const text = h(
    "div",
    {},
    request_id ? requestLink(request_id) : ["Session ", h("code", {}, session_id)],
    h("p", {}, uses_left === null ? "Any number of calls" : plural(uses_left, "more call"), coverage(grant)),
    h("p", { class: "hint" }, about),
  );
  return h(
    "li",
    {},
    text,
    button("Revoke", () => report(call("revoke", { id }), "The grant is revoked.")),
  );
}

/** @param {import("../protocol.js").Results["grants"]} page */
function grantList({ grants, next }) {
  if (!grants.length) return hint("No request or session is marked approved.");
  return [
    h("ul", { class: "items" }, grants.map(grantRow)),
    next && hint("There are more: callwarden grants lists them all."),
  ];
}

/** @param {Omit<Status, "audit_head" | "pauses">} status */
function colophon({ version, started_at, policy, warnings }) {
  const about = dotted(
    `Broker ${version}`,
    ["up since ", moment(started_at)],
    policy ? `policy ${policy.slice(0, 12)}` : "no policy",
  );
  return [warnings.map((warning) => h("p", { class: "caution" }, warning)), h("p", { class: "hint" }, about)];
}

/**
 * A place on the page, and the function that draws into it.
 * @template Data
 * @param {(data: Data) => Child} draw
 */
function slot(draw) {
  const element = h("div");
  return { element, draw: redrawOnChange(element, draw) };
}

/**
 * @param {string} since
 * @param {AbortSignal} signal
 */
function countedCards(since, signal) {
  const { width, count } = PERIODS.get(since) ?? { width: 0, count: 0 };
  const plot = slot((/** @type {Tally} */ sums) => decisions(sums, since));
  const tools = slot((/** @type {Tally["refused"]} */ refused) => mostRefused(refused, since));
  let counted = "";
  const problem = keepFresh(signal, async () => {
    const state = `${(await call("status", {}, signal)).audit_head.id} ${Math.floor(Date.now() / width)}`;
    if (state === counted) return;
    for await (const sums of tally(width, count, signal)) {
      if (counted && !sums.complete) continue;
      plot.draw(sums);
      tools.draw(sums.refused.slice(0, MOST_REFUSED));
    }
    counted = state;
  });
  const periods = [...PERIODS].map(([key, { label }]) =>
    h("a", { href: addressOf("overview", { since: key }), "aria-current": key === since && "true" }, label),
  );
  return [
    card(
      "Decisions",
      [problem, plot.element],
      h("div", { class: "segments", role: "group", "aria-label": "Period" }, periods),
    ),
    card("Most refused tools", tools.element),
  ];
}

/**
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
export function overviewView(params, signal) {
  const since = [...PERIODS.keys()].find((key) => key === params.get("since")) ?? "1h";
  const [plot, tools] = countedCards(since, signal);
  const budgets = slot((/** @type {Limit[]} */ limits) =>
    limits.length ? limits.map(budget) : hint("The policy sets no limits."),
  );
  const grants = slot(grantList);
  const pauses = slot(pauseList);
  const broker = slot(colophon);
  const problem = keepFresh(signal, async () => {
    const [{ limits }, active, status] = await Promise.all([
      call("limits", {}, signal),
      call("grants", { status: "active", limit: GRANTS_SHOWN }, signal),
      call("status", {}, signal),
    ]);
    const { version, started_at, policy, warnings } = status;
    budgets.draw(limits);
    grants.draw(active);
    pauses.draw(status.pauses);
    broker.draw({ version, started_at, policy, warnings });
  });
  const killSwitch = card(
    "Kill switch",
    pauses.element,
    button("Pause…", () => askToPause(), { class: "wary" }),
  );
  return h(
    "div",
    { class: "page overview" },
    [h("h1", { class: "unseen" }, "Overview"), problem, plot],
    h(
      "div",
      { class: "halves" },
      h("div", {}, killSwitch, card("Live grants", grants.element)),
      h("div", {}, card("Budgets", budgets.element), tools),
    ),
    broker.element,
  );
}
