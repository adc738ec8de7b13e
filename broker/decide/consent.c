/*
 * A call with tiers tries, in order: the approval that it names, the latest approval of the same call in its
 * request, a grant that keeps a use for it, any other grant, and last a person. Votes are counted again here,
 * by the policy now in force, so that a yes from before a stricter policy does not get round it.
 */
#include "broker/decide/consent.h"

#include <assert.h>

static bool has_status(const Approval *approval, Status status) {
    return approval && approval->status == status;
}

static bool is_waiting(const Approval *approval, Tiers tiers) {
    return has_status(approval, STATUS_PENDING) && approval_covers(approval, tiers);
}

static bool is_spendable(const Approval *approval, Tiers tiers) {
    if (!has_status(approval, STATUS_APPROVED) || !approval_covers(approval, tiers))
        return false;
    Ballot ballot = {tiers, approval->user_id, approval->approved_by};
    for (size_t i = 0; i < tiers.count; i++)
        if (tier_is_restricted(&tiers.items[i]))
            return ballot_is_met(&ballot);
    return true;
}

/* A prepared check that comes too early or too late pauses its run again, where a real one is denied. */
static Code judge_named(const ApprovalState *approvals, Tiers tiers, bool prepare) {
    if (!approvals->named)
        return CODE_APPROVAL_NOT_FOUND;
    if (!text_equal(approvals->named->binding, approvals->binding))
        return CODE_APPROVAL_MISMATCH;
    switch (approvals->named->status) {
    case STATUS_APPROVED:
    case STATUS_SUPERSEDED:
        return CODE_NONE;
    case STATUS_USED:
        return CODE_APPROVAL_ALREADY_USED;
    case STATUS_EXPIRED:
        return prepare ? CODE_NONE : CODE_APPROVAL_EXPIRED;
    case STATUS_PENDING:
        if (!prepare)
            return CODE_APPROVAL_PENDING;
        return is_waiting(approvals->named, tiers) ? CODE_APPROVAL_REQUIRED : CODE_NONE;
    default:
        return CODE_APPROVAL_REJECTED;
    }
}

static const Approval *if_open(const Approval *approval) {
    return approval && status_can_become(approval->status, STATUS_SUPERSEDED) ? approval : NULL;
}

/*
 * A grant with bounds serves the calls that were already waiting first. Until it has looked at them all, no
 * new call may use it.
 */
static bool is_still_promising(const Grant *grant) {
    return grant->sweep_after != NO_NUMBER &&
           (grant->given.uses != NO_NUMBER || grant->given.amount != NO_AMOUNT);
}

static bool find_grant(Verdict *verdict, const Plan *plan, const ApprovalState *approvals) {
    Claim claim = {plan->call->tool, plan->call->agent_id, verdict->terms, plan->risk.amount,
                   plan->risk.currency};
    if (approvals->promiser && grant_covers(approvals->promiser, approvals->promiser->left, &claim))
        verdict->grant = approvals->promiser;
    for (size_t i = 0; i < approvals->grant_count && !verdict->grant; i++)
        if (!is_still_promising(&approvals->grants[i]) &&
            grant_covers(&approvals->grants[i], approvals->grants[i].free, &claim))
            verdict->grant = &approvals->grants[i];
    /* If its approval stayed in the inbox, the call could be approved and run a second time. */
    if (verdict->grant)
        verdict->supersedes = if_open(approvals->latest);
    return verdict->grant;
}

static Code escalate(Verdict *verdict, const Plan *plan, const State *state) {
    const Approval *latest = state->approvals->latest;
    if (state->calls >= plan->max_calls) {
        verdict->is_past_max_calls = true;
    } else if (!plan->call->user_id.data && tiers_have_step_up(verdict->terms)) {
        verdict->nobody_to_ask = true;
    } else if (is_waiting(latest, verdict->terms)) {
        verdict->approval = latest;
    } else if (plan->call->open_approval) {
        verdict->opens_approval = true;
        verdict->supersedes = if_open(latest);
    }
    return CODE_APPROVAL_REQUIRED;
}

static Code with_approval(Verdict *verdict, const Approval *approval, Code code) {
    verdict->approval = approval;
    return code;
}

Code judge_consent(Verdict *verdict, const Plan *plan, const State *state) {
    const ApprovalState *approvals = state->approvals;
    assert(approvals);
    const Approval *named = approvals->named, *latest = approvals->latest;
    if (approvals->spent)
        return with_approval(verdict, approvals->spent, CODE_APPROVAL_ALREADY_USED);
    Code code = plan->call->approval_id.data ? judge_named(approvals, verdict->terms, plan->call->prepare)
                                             : CODE_NONE;
    if (code || is_spendable(named, verdict->terms))
        return with_approval(verdict, named, code);
    if (has_status(latest, STATUS_REJECTED) || has_status(latest, STATUS_REVOKED))
        return with_approval(verdict, latest, CODE_APPROVAL_REJECTED);
    if (is_spendable(latest, verdict->terms))
        return with_approval(verdict, latest, CODE_NONE);
    if (find_grant(verdict, plan, approvals))
        return CODE_NONE;
    /* Two workers waited for it, and the other took the use that a grant had kept. */
    if (named && named->used_at != NO_NUMBER)
        return with_approval(verdict, named, CODE_APPROVAL_ALREADY_USED);
    return escalate(verdict, plan, state);
}
