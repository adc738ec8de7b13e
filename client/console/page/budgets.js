// The counters of the policy's limits, and raising or resetting one.
/** @import { Counter, Limit } from "../protocol.js" */
import { change, pages } from "./api.js";
import { gauge } from "./chart.js";
import { ask, noteField } from "./dialog.js";
import { addressOf, amountInput, button, dotted, field, h, hint, select, tag } from "./dom.js";
import { DAY, duration, HOUR, millionths, moment, money, number, plural, quantity } from "./format.js";
import { membersOf, parse } from "./json.js";
import { recall, remember } from "./place.js";
import { keepFresh, slot } from "./refresh.js";

const NEARLY_FULL = 0.8;
const COUNTERS_AT_ONCE = 100;
const MOST_IN_A_PAGE = 1000;

/** @param {Counter} counter */
const fullness = ({ used, max }) => (Number(max) ? Number(used) / Number(max) : 1 + Number(used));

/**
 * One limit's counters may be spread over several pages, each with its own fullest.
 * @param {{ name?: string, search?: string }} which
 * @param {number} top
 * @param {AbortSignal} signal
 */
export async function readLimits(which, top, signal) {
  const parts = [];
  const params = { ...which, ...(top > MOST_IN_A_PAGE ? { all: true } : { top }) };
  for await (const { limits } of pages("limits", params, signal)) parts.push(...limits);
  return [...Map.groupBy(parts, ({ name }) => name).values()].map((same) => ({
    ...same[0],
    counter_count: same.reduce((total, part) => total + part.counter_count, 0),
    exhausted: same.reduce((total, part) => total + part.exhausted, 0),
    counters: same
      .flatMap(({ counters }) => counters)
      .sort((a, b) => fullness(b) - fullness(a))
      .slice(0, top),
  }));
}

/** @param {Counter} counter */
function ownerOf({ key }) {
  const values = (membersOf(parse(key)) ?? []).map(([, value]) => String(value ?? "unnamed") || '""');
  return values.length ? dotted(...values) : "All calls";
}

/** @type {(limit: Limit, counter: Counter) => string} */
const usageOf = (limit, { used, max, currency = limit.currency }) =>
  `${money(used, null)} of ${quantity(max, { ...limit, currency })}`;

/**
 * @param {Limit} limit
 * @param {Counter} counter
 */
function askToAdjust(limit, counter) {
  const { name, kind, window_ms } = limit;
  const how = select("how", { raise: "Raise its maximum", reset: "Reset it to zero" });
  const add =
    kind === "calls"
      ? h("input", { type: "number", min: "1", required: true })
      : amountInput({ required: true });
  const spans = [...new Set([window_ms ?? 0, HOUR, DAY, 7 * DAY, 30 * DAY])];
  const labels = Object.fromEntries(spans.map((ms) => [`${ms}ms`, ms ? duration(ms) : "Ever"]));
  const lasting = select("for", labels);
  const unit = kind === "calls" ? "Calls" : (counter.currency ?? limit.currency ?? "Amount");
  const raising = h("div", { class: "terms" }, field(`${unit} to add`, add), field("For", lasting));
  how.addEventListener("change", () => (raising.hidden = add.disabled = how.value === "reset"));
  const note = noteField();
  async function action() {
    const target = { name, key: counter.key, note: note.read() };
    const now = await (how.value === "reset"
      ? change("reset_limit", target)
      : change("adjust_limit", { ...target, add: add.value, ttl_ms: parseInt(lasting.value) || undefined }));
    return `${name} is now at ${usageOf(limit, now)}.`;
  }
  return ask({
    title: ["Adjust ", h("code", {}, name)],
    body: [
      h("p", {}, h("b", {}, ownerOf(counter)), `: ${usageOf(limit, counter)} used.`),
      [field("What to do", how), raising, note.element],
    ],
    verb: "Adjust",
    tone: "primary",
    action,
  });
}

/**
 * @param {Limit} limit
 * @param {Counter} counter
 */
function counterRow(limit, counter) {
  const isFull = millionths(counter.used) >= millionths(counter.max);
  const tone = isFull ? "deny" : fullness(counter) >= NEARLY_FULL ? "escalate" : "allow";
  const row = gauge(ownerOf(counter), usageOf(limit, counter), fullness(counter), tone);
  row.append(button("Adjust…", () => askToAdjust(limit, counter), { class: "more" }));
  if (counter.raised_until) row.append(hint("Raised until ", moment(counter.raised_until)));
  return row;
}

/**
 * @param {Limit} limit
 * @param {import("./dom.js").Child} wayToRest
 * @param {"h2" | "h3"} level
 */
function budget(limit, wayToRest, level) {
  const { name, max, window_ms, per, then, shadow, recounting, counters, counter_count, exhausted } = limit;
  const terms = dotted(
    per.length > 0 && `per ${per.join(" and ")}`,
    window_ms ? `in any ${duration(window_ms)}` : null,
    then !== "deny" && "then needs approval",
  );
  const tags = [
    exhausted > 0 && tag(`${number(exhausted)} exhausted`, "deny"),
    shadow && tag("shadow"),
    recounting && tag("still counting", "escalate"),
  ];
  return h(
    "div",
    { class: "budget" },
    h(level, {}, name, " ", tags, h("span", { class: "hint" }, terms)),
    h(
      "ul",
      {},
      counters.map((counter) => counterRow(limit, counter)),
    ),
    !counter_count && hint(`Nothing counted, of ${quantity(max, limit)}.`),
    counters.length < counter_count &&
      hint(`The fullest ${number(counters.length)} of ${plural(counter_count, "counter")}. `, wayToRest),
  );
}

/** @param {Limit[]} limits */
export function budgetList(limits) {
  if (!limits.length) return hint("The policy sets no limits.");
  return limits
    .toSorted((a, b) => Math.sign(b.exhausted) - Math.sign(a.exhausted))
    .map((limit) =>
      budget(limit, h("a", { href: addressOf("budget", { name: limit.name }) }, "See all"), "h3"),
    );
}

/**
 * Every counter of one limit.
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
export function budgetView(params, signal) {
  const name = params.get("name") ?? "";
  const search = h("input", { type: "search", value: params.get("search") ?? "", autocomplete: "off" });
  const form = h(
    "form",
    { class: "filters", role: "search" },
    field("Counter", search),
    h("button", {}, "Search"),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    location.hash = addressOf("budget", { name, search: search.value.trim() });
  });
  const room = () => recall().rows ?? COUNTERS_AT_ONCE;
  const more = button("Show more", () => (remember({ rows: 2 * room() }), fresh.now()), { class: "more" });
  const list = slot((/** @type {Limit[]} */ [limit]) =>
    limit.counter_count || !params.get("search") ? budget(limit, more, "h2") : hint("No counter matches."),
  );
  const fresh = keepFresh(signal, async () =>
    list.draw(await readLimits({ name, search: params.get("search") || undefined }, room(), signal)),
  );
  const card = h("div", { class: "card" }, fresh.problem, list.element);
  return h("div", { class: "page" }, h("h1", {}, "Budget ", h("code", {}, name)), form, card);
}
