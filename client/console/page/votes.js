// Who has approved a call, and who still must.
/** @import { Approval, Need, Waiting } from "../protocol.js" */
import { dotted, h, joined, section, tag } from "./dom.js";
import { moment } from "./format.js";
import { live } from "./live.js";

/** @param {Need} need */
const isSpecial = ({ requirement, approvers, quorum }) =>
  requirement === "step_up" || Boolean(approvers) || quorum > 1;

/**
 * Whether no grant could cover it.
 * @param {Approval} approval
 */
export const needsOwnVotes = ({ needs = [] }) =>
  needs.some(({ requirement, quorum }) => requirement === "step_up" || quorum > 1);

/** @param {Approval} approval */
export const hasMyVote = ({ votes }) => votes.some(({ person }) => person === live.person);

/**
 * A few words for a row of the list, where one yes from anyone is not all that it takes.
 * @param {Waiting} call
 */
export function progress({ needs = [] }) {
  if (needs.some(({ requirement, missing }) => missing && requirement === "step_up"))
    return "user must confirm";
  const [most] = needs.filter(({ quorum }) => quorum > 1).sort((a, b) => b.missing - a.missing);
  return most && `${most.quorum - most.missing} of ${most.quorum} approvals`;
}

/**
 * @param {Need} need
 * @param {string | null} user
 */
function needRow({ tier, requirement, approvers, quorum, missing }, user) {
  const people = approvers
    ? joined(
        approvers.map((name) => h("b", {}, name)),
        " or ",
      )
    : "anyone";
  const wanted =
    requirement === "step_up"
      ? ["Step-up: only the call's own user, ", h("b", {}, user), ", can confirm it"]
      : [`Needs ${missing}${missing < quorum ? " more" : ""} from `, people];
  return h(
    "li",
    {},
    tag(`${quorum - missing} of ${quorum}`, missing ? "escalate" : "allow"),
    h("span", {}, dotted(h("code", {}, tier), missing ? wanted : "Has what it needs")),
  );
}

/** @param {Approval["votes"][number]} vote */
function voteRow({ person, verdict, voted_at, note }) {
  return h(
    "li",
    {},
    verdict === "approved" ? tag("Yes", "allow") : tag("No", "deny"),
    h("span", {}, dotted(h("b", {}, person), moment(voted_at), note)),
  );
}

/** @param {Pick<Approval, "needs" | "votes" | "user_id">} approval */
export function voteSection({ needs = [], votes, user_id }) {
  const open = needs.some(isSpecial) ? needs.map((need) => needRow(need, user_id)) : [];
  const rows = [...open, ...votes.map(voteRow)];
  return rows.length > 0 && section("Approvers", h("ul", { class: "lines" }, rows));
}
