// The kill switch.
/** @import { Pause } from "../protocol.js" */
import { change } from "./api.js";
import { ask, noteField } from "./dialog.js";
import { button, dotted, field, h, hint, select } from "./dom.js";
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
function description(pause) {
  const about = dotted(["Since ", moment(pause.since)], pause.by && `by ${pause.by}`, pause.note);
  return h("div", {}, h("b", {}, nameOf(pause)), hint(about));
}

/** @param {Pause} pause */
function askToResume(pause) {
  const note = noteField();
  return ask({
    title: "Resume these calls",
    body: [description(pause), note.element],
    verb: "Resume",
    tone: "primary",
    async action({ pauses }) {
      if (!pauses.some((other) => JSON.stringify(other) === JSON.stringify(pause)))
        throw new Error("Nothing was changed: someone has lifted or renewed this pause meanwhile.");
      await change("resume", { ...target(pause.scope, pause.value), note: note.read() });
      return "Resumed.";
    },
  });
}

export function askToPause(scope = "all", value = "") {
  const what = select("scope", SCOPES, scope);
  const name = h("input", { value, required: true, autocomplete: "off", spellcheck: "false" });
  const nameField = field("Name or id", name);
  const note = noteField();
  const fit = () => (nameField.hidden = name.disabled = what.value === "all");
  what.addEventListener("change", fit);
  fit();
  return ask({
    title: "Pause calls",
    body: [
      hint("New calls are denied until you resume, approved ones too. A tool that is running goes on."),
      [field("What to pause", what), nameField, note.element],
    ],
    verb: "Pause",
    tone: "danger",
    async action() {
      const { warnings = [] } = await change("pause", {
        ...target(what.value, name.value.trim()),
        note: note.read(),
      });
      return ["Paused.", ...warnings].join(" ");
    },
  });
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
    return hint("Nothing is paused. Stop everything at once, or one agent, tool, request or session.");
  const rows = pauses.map((pause) =>
    h(
      "li",
      {},
      description(pause),
      button("Resume…", () => askToResume(pause)),
    ),
  );
  return h("ul", { class: "items" }, rows);
}
