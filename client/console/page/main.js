// The frame around the views: the address, the tab's title and the banners.
import { watchForSlips } from "./arming.js";
import { budgetView } from "./budgets.js";
import { addressOf, byId, fill, h } from "./dom.js";
import { number, tickCountdowns } from "./format.js";
import { historyView } from "./history.js";
import { inboxView } from "./inbox.js";
import { onKeys, watchForTyping } from "./keys.js";
import { live, onChange, stayConnected } from "./live.js";
import { overviewView } from "./overview.js";
import { pausedBanner } from "./pauses.js";
import { keepScroll } from "./place.js";
import { slot } from "./refresh.js";
import { requestView } from "./request.js";
import { notifyOfArrivals, openSettings } from "./settings.js";

/** @type {Map<string, [view: (params: URLSearchParams, signal: AbortSignal) => HTMLElement, tab: string]>} */
const VIEWS = new Map([
  ["inbox", [inboxView, "#inbox"]],
  ["history", [historyView, "#history"]],
  ["request", [requestView, "#history"]],
  ["overview", [overviewView, "#overview"]],
  ["budget", [budgetView, "#overview"]],
]);

/**
 * @param {import("./api.js").Failure} failure
 * @returns {string[]} A title, advice and perhaps the cause.
 */
function explain({ code, message }) {
  switch (code) {
    case "BROKER_AWAY":
    case "NO_ANSWER":
      return ["The broker is away.", "This page catches up when it is back.", message];
    case "CONSOLE_AWAY":
      return ["The console has stopped, or cannot be reached.", "This page keeps trying."];
    case "BAD_TOKEN":
      return ["This link is no longer valid.", message];
    case "SIGNED_OUT":
      return ["You are signed out.", "Reload this page to sign in again."];
    default:
      return ["Not connected.", message];
  }
}

let leaving = new AbortController();

function route() {
  const [name, query] = location.hash.slice(1).split(/\?(.*)/s);
  const [view, tab] = VIEWS.get(name) ?? [inboxView, "#inbox"];
  leaving.abort();
  leaving = new AbortController();
  document.querySelector("dialog")?.close();
  const content = view(new URLSearchParams(query), leaving.signal);
  fill(byId("view"), content);
  // The inbox fills the window, and its list scrolls by itself.
  if (view !== inboxView) keepScroll(byId("view"), content, leaving.signal);
  for (const link of document.querySelectorAll("nav a"))
    link.ariaCurrent = link.getAttribute("href") === tab ? "page" : null;
}

/** A link to one call names it in the query, since a sign-in may lose what follows a "#". */
function followLinkToCall() {
  const id = new URLSearchParams(location.search).get("approval");
  if (id) history.replaceState(null, "", location.pathname + addressOf("inbox", { id }));
}

/** @param {{ trouble?: string[], pauses: import("../protocol.js").Pause[], shadow: boolean }} state */
function banners({ trouble: [title, advice, cause] = [], pauses, shadow }) {
  if (title)
    return h(
      "p",
      { class: "banner escalate" },
      h("b", {}, title),
      " ",
      advice,
      cause && h("small", {}, cause),
    );
  const unenforced = h(
    "p",
    { class: "banner shadow" },
    h("b", {}, "Shadow mode: the policy is not enforced."),
    " Calls that it would deny or hold are let through. Only pauses stop them.",
  );
  return [shadow && unenforced, pausedBanner(pauses)];
}

const { draw: drawBanners } = slot(banners, byId("banners"));

function drawFrame() {
  const { connected, failure, pending, person, status } = live;
  const count = pending.size ? number(pending.size) : "";
  const mark = failure ? "offline" : status?.shadow ? "shadow mode" : count;
  document.title = mark ? `(${mark}) callwarden` : "callwarden";
  document.body.classList.toggle("offline", !connected);
  fill(byId("count"), count);
  byId("count").hidden = !count;
  fill(byId("link"), connected ? "Live" : "Offline");
  fill(byId("person"), person);
  drawBanners({
    trouble: failure && explain(failure),
    pauses: status?.pauses ?? [],
    shadow: status?.shadow ?? false,
  });
}

onChange(drawFrame);
notifyOfArrivals();
watchForSlips();
watchForTyping();
onKeys({
  1: () => (location.hash = "inbox"),
  2: () => (location.hash = "history"),
  3: () => (location.hash = "overview"),
  "/": () => byId("view").querySelector("input")?.focus(),
  "?": openSettings,
});
byId("settings").addEventListener("click", openSettings);
addEventListener("hashchange", route);
setInterval(tickCountdowns, 1000);
followLinkToCall();
route();
void stayConnected();
