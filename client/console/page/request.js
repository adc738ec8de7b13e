// One request's timeline, oldest first, across every process that took part.
/** @import { AuditEvent } from "../protocol.js" */
import { call } from "./api.js";
import { button, dotted, emptyState, fill, h } from "./dom.js";
import { EventList } from "./events.js";
import { MINUTE, moment, plural, roughly } from "./format.js";
import { askToPause } from "./pauses.js";
import { recall, remember } from "./place.js";
import { keepFresh } from "./refresh.js";

const PAGE = 200;
const COLOURS = 5;

/** @param {number} ms */
const offset = (ms) => `+${ms < MINUTE ? `${(ms / 1000).toFixed(2)} s` : roughly(ms)}`;

class Timeline {
  /** @type {AuditEvent[]} */
  events = [];
  /** @type {string[]} */
  #processes = [];

  /** @param {AbortSignal} signal */
  constructor(signal) {
    this.list = new EventList(signal);
  }

  /** @param {AuditEvent} event */
  add(event) {
    this.events.push(event);
    const since = Date.parse(event.time) - Date.parse(this.events[0].time);
    this.list.add(event, this.#origin(event), offset(since));
  }

  /** @param {AuditEvent} event */
  #origin({ type, host, pid, agent_id }) {
    // These come from an approver or from the broker itself.
    if (pid === null || /^(approval\.(?!opened|used)|grant\.|broker\.)/.test(type)) return " ";
    const process = `${host} ${pid}`;
    if (!this.#processes.includes(process)) this.#processes.push(process);
    const colour = this.#processes.indexOf(process) % COLOURS;
    return h("span", { class: `process colour-${colour}` }, dotted(agent_id, `pid ${pid}`));
  }

  summary() {
    /** @type {(wanted: string, label: string) => string | false} */
    const count = (wanted, label) => {
      const calls = this.events.filter(({ decision }) => decision === wanted).length;
      return calls > 0 && `${calls} ${label}`;
    };
    return dotted(
      ["Started ", moment(this.events[0].time)],
      plural(this.#processes.length, "process", "processes"),
      ...[count("allow", "allowed"), count("escalate", "held"), count("deny", "denied")],
    );
  }
}

/**
 * @param {URLSearchParams} params
 * @param {AbortSignal} signal
 */
export function requestView(params, signal) {
  const request_id = params.get("id") ?? "";
  const timeline = new Timeline(signal);
  const summary = h("p", { class: "hint" });
  const foot = h("div", { class: "foot" });
  let room = recall().rows ?? PAGE;
  const later = button("Show later events", () => (remember({ rows: (room += PAGE) }), fresh.now()));

  async function read() {
    const { events } = timeline;
    /** @type {number | undefined} */
    let after = events.at(-1)?.id ?? 0;
    while (after !== undefined && events.length < room) {
      /** @type {import("../protocol.js").Results["events"]} */
      const page = await call(
        "events",
        { request_id, after, limit: Math.min(PAGE, room - events.length) },
        signal,
      );
      for (const event of page.events) timeline.add(event);
      after = page.next;
    }
    const more = after !== undefined;
    if (events.length)
      fill(summary, timeline.summary(), more && ` in the first ${plural(events.length, "event")}`);
    if (more !== later.isConnected || events.length < room) fill(foot, more && later);
    if (!events.length) fill(foot, emptyState("No events", "The trail holds nothing about this request."));
  }

  const fresh = keepFresh(signal, read);
  const title = h("h1", {}, "Request ", h("code", {}, request_id));
  const pause = button("Pause this request…", () => askToPause("request_id", request_id));
  return h(
    "div",
    { class: "page timeline" },
    h("header", {}, h("div", {}, title, summary), pause),
    fresh.problem,
    timeline.list.element,
    foot,
  );
}
