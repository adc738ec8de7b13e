// Desktop notifications, and the dialog that turns them on and lists the shortcuts.
import { openDialog } from "./dialog.js";
import { addressOf, button, fill, h, spellOut } from "./dom.js";
import { money, plural } from "./format.js";
import { live, onChange } from "./live.js";

const SETTING = "notify";
const SHORTCUTS = {
  "j k": "Next and previous call",
  a: "Approve once",
  r: "Reject",
  g: "Approve the request",
  "Tab Enter": "Confirm: Tab to the button, then Enter",
  "/": "Filter",
  "1 2 3": "Inbox, History, Overview",
  "?": "This list",
};

const canNotify = "Notification" in window;
const notifying = () =>
  canNotify && localStorage.getItem(SETTING) === "on" && Notification.permission === "granted";

/** @param {import("../protocol.js").Waiting[]} arrivals */
function notify(arrivals) {
  const [{ id, agent_id, tool, amount, currency }] = arrivals;
  const title =
    arrivals.length > 1 ? `${plural(arrivals.length, "call")} need approval` : `${tool} needs approval`;
  const body = spellOut([agent_id, money(amount, currency)].filter(Boolean).join(" · "));
  const notification = new Notification(title, { body, tag: id });
  notification.addEventListener("click", () => {
    location.hash = addressOf("inbox", { id });
    window.focus();
  });
  return notification;
}

export function notifyOfArrivals() {
  /** @type {Set<string> | undefined} */
  let known;
  /** @type {Notification | undefined} */
  let shown;
  onChange(() => {
    if (!live.connected) return;
    const arrivals = [...live.pending.values()].filter(({ id }) => known && !known.has(id));
    known = new Set(live.pending.keys());
    if (arrivals.length || !known.size) shown?.close();
    if (arrivals.length && notifying() && !document.hasFocus()) shown = notify(arrivals);
  });
}

function notificationSwitch() {
  const box = h("input", { type: "checkbox", checked: notifying(), disabled: !canNotify });
  const problem = h("p", { class: "problem", role: "alert" });
  box.addEventListener("change", async () => {
    const refused = box.checked && (await Notification.requestPermission()) !== "granted";
    if (refused) box.checked = false;
    fill(problem, refused && "The browser does not let this page send notifications.");
    localStorage.setItem(SETTING, box.checked ? "on" : "off");
  });
  return [
    h("label", { class: "choice" }, box, "Notify me of new calls while I am in another window"),
    problem,
  ];
}

export function openSettings() {
  const shortcuts = Object.entries(SHORTCUTS).map(([keys, meaning]) => {
    const caps = keys.split(" ").map((key) => h("kbd", {}, key));
    return h("div", {}, h("dt", {}, meaning), h("dd", {}, caps));
  });
  const close = button("Close", () => dialog.close(), { autofocus: true });
  const dialog = openDialog("Notifications and shortcuts", [
    notificationSwitch(),
    h("dl", { class: "shortcuts" }, shortcuts),
    h("footer", {}, close),
  ]);
}
