// The frame around the views: the address, the tab's title and the banners.
import { byId, fill, h } from "./dom.js";
import { number, tickCountdowns } from "./format.js";
import { historyView } from "./history.js";
import { inboxView } from "./inbox.js";
import { ignoreRepeatedEnter, onKeys } from "./keys.js";
import { live, onChange, stayConnected } from "./live.js";
import { overviewView } from "./overview.js";
import { pausedBanner } from "./pauses.js";
import { redrawOnChange } from "./refresh.js";
import { requestView } from "./request.js";
import { notifyOfArrivals, openSettings } from "./settings.js";

/** @type {Map<string, (params: URLSearchParams, signal: AbortSignal) => HTMLElement>} */
const VIEWS = new Map(
  Object.entries({ inbox: inboxView, history: historyView, request: requestView, overview: overviewView }),
);

/**
 * @param {import("./api.js").Failure} failure
 * @returns {string[]} A title, advice and perhaps the cause.
 */
function explain({ code, message }) {
  switch (code) {
    case "BROKER_AWAY":
      return ["The broker is away.", "This page catches up when it is back.", message];
    case "CONSOLE_AWAY":
      return ["The console has stopped.", "Run callwarden ui again, and open the link that it prints."];
    case "BAD_TOKEN":
      return ["This link is no longer valid.", message];
    default:
      return ["Not connected.", message];
  }
}

let leaving = new AbortController();

function route() {
  const [asked, query] = location.hash.slice(1).split(/\?(.*)/s);
  const name = VIEWS.has(asked) ? asked : "inbox";
  leaving.abort();
  leaving = new AbortController();
  fill(byId("view"), VIEWS.get(name)?.(new URLSearchParams(query), leaving.signal));
  byId("view").scrollTo(0, 0);
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent =
      link.getAttribute("href") === `#${name === "request" ? "history" : name}` ? "page" : null;
  }
}

/** @param {{ trouble: string[] | undefined, pauses: import("../protocol.js").Pause[] }} state */
function banners({ trouble, pauses }) {
  if (!trouble) return pausedBanner(pauses);
  const [title, advice, cause] = trouble;
  return h("p", { class: "banner escalate" }, h("b", {}, title), " ", advice, cause && h("small", {}, cause));
}

const drawBanners = redrawOnChange(byId("banners"), banners);

function drawFrame() {
  const { connected, failure, pending, status } = live;
  const count = pending.size ? number(pending.size) : "";
  const mark = failure ? "offline" : count;
  document.title = mark ? `(${mark}) callwarden` : "callwarden";
  document.body.classList.toggle("offline", !connected);
  fill(byId("count"), count);
  byId("count").hidden = !count;
  fill(byId("link"), connected ? "Live" : "Offline");
  drawBanners({ trouble: failure && explain(failure), pauses: status?.pauses ?? [] });
}

onChange(drawFrame);
notifyOfArrivals();
ignoreRepeatedEnter();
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
route();
void stayConnected();
