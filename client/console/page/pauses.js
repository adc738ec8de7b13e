// The kill switch.
/** @import { Pause } from "../protocol.js" */
import { call } from "./api.js";
import { ask, noteInput, report, toast } from "./dialog.js";
import { button, dotted, field, h, select } from "./dom.js";
import { moment, plural } from "./format.js";

/** @type {Record<string, string>} */
const SCOPES = {
  all: "Everything",
  agent_id: "Agent",
  tool: "Tool",
  request_id: "Request",
  session_id: "Session",
};

/** @type {(scope: string, value: string | null) => object} */
const target = (scope, value) => (scope === "all" ? { all: true } : { [scope]: value });

/** @param {Pause} pause */
const nameOf = ({ scope, value }) => [SCOPES[scope] ?? scope, scope !== "all" && [" ", h("code", {}, value)]];

/** @param {Pause} pause */
const resumeButton = ({ scope, value }) =>
  button("Resume", () => report(call("resume", target(scope, value)), "Resumed."));

export async function askToPause(scope = "all", value = "") {
  const what = select("scope", SCOPES, scope);
  const name = h("input", { value, required: true, autocomplete: "off", spellcheck: "false" });
  const nameField = field("Name or id", name);
  const note = noteInput();
  const fit = () => (nameField.hidden = name.disabled = what.value === "all");
  what.addEventListener("change", fit);
  fit();
  const paused = await ask({
    title: "Pause calls",
    body: [
      h(
        "p",
        { class: "hint" },
        "New calls are denied until you resume, approved ones too. A tool that is running goes on.",
      ),
      [field("What to pause", what), nameField, field("Note for the record (optional)", note)],
    ],
    verb: "Pause",
    tone: "danger",
    action: () =>
      call("pause", { ...target(what.value, name.value.trim()), note: note.value.trim() || undefined }),
  });
  if (paused) toast("Paused.");
}

/** @param {Pause[]} pauses */
export function pausedBanner(pauses) {
  if (!pauses.length) return null;
  const widest = pauses.find(({ scope }) => scope === "all") ?? pauses[0];
  const others = pauses.length - 1;
  return h(
    "p",
    { class: "banner deny" },
    h("b", {}, nameOf(widest), " is paused", others > 0 && `, with ${plural(others, "other pause")}`, "."),
    " Paused calls are denied. ",
    h("a", { href: "#overview" }, "Go to the kill switch"),
  );
}

/** @param {Pause[]} pauses */
export function pauseList(pauses) {
  if (!pauses.length)
    return h(
      "p",
      { class: "hint" },
      "Nothing is paused. Stop everything at once, or one agent, tool, request or session.",
    );
  const rows = pauses.map((pause) => {
    const about = dotted(["Since ", moment(pause.since)], pause.by && `by ${pause.by}`, pause.note);
    return h(
      "li",
      {},
      h("div", {}, h("b", {}, nameOf(pause)), h("p", { class: "hint" }, about)),
      resumeButton(pause),
    );
  });
  return h("ul", { class: "items" }, rows);
}
