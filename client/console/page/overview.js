// How things stand: decisions, budgets, live grants and the kill switch.
/** @import { Status } from "../protocol.js" */
/** @import { Child } from "./dom.js" */
/** @import { Tally } from "./tally.js" */
import { call } from "./api.js";
import { budgetList, readLimits } from "./budgets.js";
import { chart, DECISIONS, gauge } from "./chart.js";
import { addressOf, button, dotted, h, hint } from "./dom.js";
import { HOUR, MINUTE, moment, number, plural } from "./format.js";
import { grantList, readLiveGrants } from "./live-grants.js";
import { live } from "./live.js";
import { askToPause, pauseList } from "./pauses.js";
import { recall, remember } from "./place.js";
import { keepFresh, slot } from "./refresh.js";
import { tally } from "./tally.js";

const MOST_REFUSED = 6;
const FULLEST_COUNTERS = 5;
const GRANTS_AT_ONCE = 20;

const PERIODS = new Map([
  ["1h", { label: "Hour", width: MINUTE, count: 60 }],
  ["24h", { label: "Day", width: 30 * MINUTE, count: 48 }],
  ["7d", { label: "Week", width: 3 * HOUR, count: 56 }],
  ["30d", { label: "Month", width: 12 * HOUR, count: 60 }],
]);

/** @type {(title: string, content: Child, aside?: Child) => HTMLElement} */
const card = (title, content, aside) =>
  h("section", { class: "card", "aria-label": title }, h("header", {}, h("h2", {}, title), aside), content);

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
  const start = hint(
    complete ? ["Since ", moment(new Date(columns[0].start).toISOString())] : "Still counting…",
  );
  return [h("div", { class: "totals" }, totals, start), chart(columns)];
}

/**
 * @param {{ refused: Tally["refused"], complete: boolean, room: number }} list
 * @param {string} since
 * @param {() => void} showMore
 */
function mostRefused({ refused, complete, room }, since, showMore) {
  if (!complete) return hint("Still counting…");
  if (!refused.length) return hint("No call was held or denied in this period.");
  const rows = refused.slice(0, room).map(([tool, calls]) => {
    const link = h(
      "a",
      { href: addressOf("history", { show: "refused", tool, since }) },
      h("code", {}, tool),
    );
    return gauge(link, number(calls), calls / refused[0][1], "neutral");
  });
  const more = button("Show more", showMore, { class: "more" });
  return [
    h("ul", {}, rows),
    rows.length < refused.length &&
      hint(`${number(rows.length)} of ${plural(refused.length, "tool")}. `, more),
  ];
}

/** @param {Pick<Status, "version" | "started_at" | "policy" | "warnings">} status */
function colophon({ version, started_at, policy, warnings }) {
  const about = dotted(
    `Broker ${version}`,
    ["up since ", moment(started_at)],
    policy ? `policy ${policy.slice(0, 12)}` : "no policy",
  );
  return [warnings.map((warning) => h("p", { class: "caution" }, warning)), hint(about)];
}

/**
 * @param {string} since
 * @param {AbortSignal} signal
 */
function countedCards(since, signal) {
  const { width, count } = PERIODS.get(since) ?? { width: 0, count: 0 };
  const plot = slot((/** @type {Tally} */ sums) => decisions(sums, since));
  let room = MOST_REFUSED;
  const tools = slot((/** @type {Parameters<mostRefused>[0]} */ list) =>
    mostRefused(list, since, () => tools.draw({ ...list, room: (room *= 5) })),
  );
  let counted = "";
  const { problem } = keepFresh(signal, async () => {
    const state = `${live.version} ${Math.floor(Date.now() / MINUTE)}`;
    if (state === counted) return;
    for await (const sums of tally(width, count, signal)) {
      if (counted && !sums.complete) continue;
      plot.draw(sums);
      tools.draw({ refused: sums.refused, complete: sums.complete, room });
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

/** @param {AbortSignal} signal */
function grantCard(signal) {
  const room = () => recall().rows ?? GRANTS_AT_ONCE;
  const showMore = () => (remember({ rows: 5 * room() }), fresh.now());
  const list = slot((/** @type {Parameters<grantList>[0]} */ grants) => grantList(grants, showMore));
  const fresh = keepFresh(signal, async () => list.draw(await readLiveGrants(room(), signal)));
  return card("Live grants", [fresh.problem, list.element]);
}

/** @param {AbortSignal} signal */
function budgetCard(signal) {
  const list = slot(budgetList);
  const { problem } = keepFresh(signal, async () =>
    list.draw(await readLimits({}, FULLEST_COUNTERS, signal)),
  );
  return card("Budgets", [problem, list.element]);
}

/**
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
export function overviewView(params, signal) {
  const since = [...PERIODS.keys()].find((key) => key === params.get("since")) ?? "1h";
  const [plot, tools] = countedCards(since, signal);
  const [pauses, broker] = [slot(pauseList), slot(colophon)];
  const { problem } = keepFresh(signal, async () => {
    const { version, started_at, policy, warnings, pauses: paused } = await call("status", {}, signal);
    pauses.draw(paused);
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
      h("div", {}, killSwitch, grantCard(signal)),
      h("div", {}, budgetCard(signal), tools),
    ),
    broker.element,
  );
}
