// The grants that are in force, and revoking one.
/** @import { Grant } from "../protocol.js" */
import { change, pages } from "./api.js";
import { ask, noteField } from "./dialog.js";
import { button, dotted, h, hint, requestLink } from "./dom.js";
import { countdown, money, plural } from "./format.js";
import { coverage } from "./grant.js";

/**
 * @param {number} most
 * @param {AbortSignal} signal
 */
export async function readLiveGrants(most, signal) {
  const grants = [];
  for await (const page of pages("grants", { status: "active" }, signal))
    if (grants.push(...page.grants) > most) break;
  return { grants: grants.slice(0, most), hasMore: grants.length > most };
}

/** @param {Grant} grant */
function description(grant) {
  const { request_id, session_id, uses_left, amount_left, currency, granted_by, granted_uid, note } = grant;
  const about = dotted(
    countdown(grant.expires_at),
    amount_left !== null && `${money(amount_left, currency)} left`,
    `by ${granted_by ?? `OS user ${granted_uid}`}`,
    note,
  );
  return h(
    "div",
    {},
    request_id ? requestLink(request_id) : ["Session ", h("code", {}, session_id)],
    h("p", {}, uses_left === null ? "Any number of calls" : plural(uses_left, "more call"), coverage(grant)),
    hint(about),
  );
}

/** @param {Grant} grant */
function askToRevoke(grant) {
  const note = noteField();
  return ask({
    title: "Revoke this grant",
    body: [description(grant), note.element],
    verb: "Revoke",
    tone: "danger",
    action: () => change("revoke", { id: grant.id, note: note.read() }).then(() => "The grant is revoked."),
  });
}

/**
 * @param {Awaited<ReturnType<readLiveGrants>>} list
 * @param {() => void} showMore
 */
export function grantList({ grants, hasMore }, showMore) {
  if (!grants.length) return hint("No request or session is marked approved.");
  const rows = grants.map((grant) =>
    h(
      "li",
      {},
      description(grant),
      button("Revoke…", () => askToRevoke(grant)),
    ),
  );
  return [
    h("ul", { class: "items" }, rows),
    hasMore &&
      hint(
        `The oldest ${plural(grants.length, "grant")}. `,
        button("Show more", showMore, { class: "more" }),
      ),
  ];
}
