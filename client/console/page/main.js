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

/** @type {Record<string, string[] | undefined>} */
const TROUBLES = {
  BROKER_AWAY: ["The broker is away.", "No call is allowed meanwhile. This page catches up when it is back."],
  CONSOLE_AWAY: ["The console has stopped.", "Run callwarden ui again, and open the link that it prints."],
  BAD_TOKEN: [
    "This link is no longer valid.",
    "Open the link that callwarden ui printed when it last started.",
  ],
};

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
  if (trouble) return h("p", { class: "banner escalate" }, h("b", {}, trouble[0]), " ", trouble[1]);
  return pausedBanner(pauses);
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
  const trouble = failure && (TROUBLES[failure.code] ?? ["Not connected.", failure.message]);
  drawBanners({ trouble, pauses: status?.pauses ?? [] });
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
