// The audit trail, newest first. The filters live in the address, so Back and reloading keep them.
import { call, messageOf } from "./api.js";
import { addressOf, button, dotted, emptyState, field, fill, h, select } from "./dom.js";
import { EventList } from "./events.js";
import { DAY, HOUR, number } from "./format.js";
import { recall, remember } from "./place.js";
import { keepFresh } from "./refresh.js";

const PAGE = 50;
const MOST_IN_A_PAGE = 1000;
const TEXT_FILTERS = {
  tool: "Tool",
  agent_id: "Agent",
  request_id: "Request",
  session_id: "Session",
  user_id: "User",
};

/** @type {Record<string, { label: string, filter: object } | undefined>} */
const KINDS = {
  "": { label: "All", filter: {} },
  allowed: { label: "Allowed", filter: { decision: "allow" } },
  held: { label: "Held", filter: { decision: "escalate" } },
  denied: { label: "Denied", filter: { decision: "deny" } },
  refused: { label: "Held or denied", filter: { types: ["*.blocked"] } },
  failed: { label: "Failed", filter: { types: ["tool.failed"] } },
  approvals: { label: "Approvals and grants", filter: { types: ["approval.*", "grant.*"] } },
  models: { label: "Model calls", filter: { types: ["model.*", "cost.*"] } },
  broker: {
    label: "Operators' changes",
    filter: { types: ["policy.*", "broker.*", "audit.*", "limit.*", "agent.*"] },
  },
};

/** @type {Record<string, { label: string, ms: number } | undefined>} */
const PERIODS = {
  "": { label: "Any time", ms: 0 },
  "1h": { label: "Last hour", ms: HOUR },
  "24h": { label: "Last 24 hours", ms: DAY },
  "7d": { label: "Last 7 days", ms: 7 * DAY },
  "30d": { label: "Last 30 days", ms: 30 * DAY },
};

/** @param {Record<string, { label: string } | undefined>} choices */
const labelsOf = (choices) =>
  Object.fromEntries(Object.entries(choices).map(([key, c]) => [key, c?.label ?? key]));

/** @param {URLSearchParams} params */
function filtersOf(params) {
  const period = PERIODS[params.get("since") ?? ""]?.ms;
  return {
    ...Object.fromEntries([...params].filter(([name]) => Object.hasOwn(TEXT_FILTERS, name))),
    ...KINDS[params.get("show") ?? ""]?.filter,
    since: period ? new Date(Date.now() - period).toISOString() : undefined,
  };
}

/**
 * @param {URLSearchParams} params
 * @param {(params: URLSearchParams) => void} search
 */
function filterForm(params, search) {
  const input = (/** @type {string} */ name) =>
    h("input", {
      name,
      type: "search",
      value: params.get(name) ?? "",
      autocomplete: "off",
      spellcheck: "false",
    });
  const form = h(
    "form",
    { class: "filters", role: "search" },
    field("Show", select("show", labelsOf(KINDS), params.get("show"))),
    field("When", select("since", labelsOf(PERIODS), params.get("since"))),
    Object.entries(TEXT_FILTERS).map(([name, label]) => field(label, input(name))),
    h("button", {}, "Search"),
  );
  form.addEventListener(
    "change",
    ({ target }) => target instanceof HTMLSelectElement && form.requestSubmit(),
  );
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    const typed = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
    const chosen = Object.fromEntries(typed.filter(([, value]) => value));
    const address = addressOf("history", chosen);
    history[address === location.hash ? "replaceState" : "pushState"](null, "", address);
    search(new URLSearchParams(chosen));
  });
  return form;
}

/**
 * The broker looks through a bounded stretch in each call, so a rare match takes many.
 * @param {object} filters
 * @param {number} from
 * @param {number} count
 * @param {AbortSignal} signal
 */
async function* olderEvents(filters, from, count, signal) {
  /** @type {number | undefined} */
  let before = from;
  for (let wanted = count; before !== undefined && wanted > 0;) {
    /** @type {import("../protocol.js").Results["events"]} */
    const page = await call(
      "events",
      { ...filters, before, limit: Math.min(wanted, MOST_IN_A_PAGE) },
      signal,
    );
    yield page;
    wanted -= page.events.length;
    before = page.next;
  }
}

/**
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 * @param {() => void} restart
 */
function results(params, signal, restart) {
  const filters = filtersOf(params);
  const list = new EventList(signal);
  const foot = h("div", { class: "foot" });
  const fresh = button("Show new events", restart, { class: "fresh", hidden: true });
  /** @type {number | undefined} The trail has been searched for news up to here. */
  let seen;

  /** @param {number} before */
  async function showOlder(before, count = PAGE) {
    /** @type {number | undefined} */
    let next = before;
    fill(foot, "Searching…");
    try {
      for await (const page of olderEvents(filters, before, count, signal)) {
        for (const event of page.events) list.add(event, dotted(event.agent_id, event.request_id));
        next = page.next;
        if (next) fill(foot, `Searching… ${number(next)} events to go`);
      }
      remember({ rows: Math.max(PAGE, list.element.children.length) });
      fill(foot, next ? button("Show older events", showOlder.bind(null, next, PAGE)) : ending());
    } catch (error) {
      fill(
        foot,
        h("p", { class: "problem" }, messageOf(error)),
        button("Try again", showOlder.bind(null, next ?? before, PAGE)),
      );
    }
  }

  function ending() {
    if (list.element.children.length) return "That is all.";
    if (!params.size)
      return emptyState("No events yet", "Every call that a worker asks about is recorded here.");
    return emptyState("No event matches", "Names and ids must be written in full.");
  }

  const { problem } = keepFresh(signal, async () => {
    if (!fresh.hidden) return;
    const { id: head } = (await call("status", {}, signal)).audit_head;
    if (seen === undefined) {
      seen = Math.min(head, recall().head ?? head);
      remember({ head: seen });
      void showOlder(seen + 1, recall().rows);
    }
    while (seen < head && fresh.hidden) {
      /** @type {import("../protocol.js").Results["events"]} */
      const { events, next } = await call("events", { ...filters, after: seen, limit: 1 }, signal);
      fresh.hidden = !events.length;
      seen = next ?? head;
    }
  });
  return [problem, h("div", { class: "news" }, fresh), list.element, foot];
}

/**
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
export function historyView(params, signal) {
  const found = h("div");
  let searching = new AbortController();
  /** @param {URLSearchParams} chosen */
  function search(chosen) {
    searching.abort();
    searching = new AbortController();
    const restart = () => (history.replaceState(null, ""), search(chosen));
    fill(found, results(chosen, AbortSignal.any([signal, searching.signal]), restart));
  }
  search(params);
  return h("div", { class: "page history" }, h("h1", {}, "History"), filterForm(params, search), found);
}
