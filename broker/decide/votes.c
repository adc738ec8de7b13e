#include "broker/decide/votes.h"

#include "broker/policy/match/pattern.h"
#include "proto/base/buffer.h"
#include "proto/wire/limits.h"

#include <inttypes.h>

Tiers tiers_named(const Policy *policy, TextList names, Arena *arena) {
    Tier *tiers = arena_new(arena, names.count * sizeof *tiers);
    for (size_t i = 0; i < names.count; i++)
        tiers[i] = policy_tier(policy, names.items[i]);
    return (Tiers){tiers, names.count};
}

bool tiers_have_step_up(Tiers tiers) {
    for (size_t i = 0; i < tiers.count; i++)
        if (tiers.items[i].step_up)
            return true;
    return false;
}

static Millis shorter(Millis so_far, Millis own, Millis otherwise) {
    Millis span = own ? own : otherwise;
    return span < so_far ? span : so_far;
}

Millis tiers_pending_for(Tiers tiers, const Policy *policy) {
    Millis shortest = MAX_DURATION;
    for (size_t i = 0; i < tiers.count; i++)
        shortest = shorter(shortest, tiers.items[i].pending_for, policy->pending_for);
    return shortest;
}

Millis tiers_valid_for(Tiers tiers, const Policy *policy) {
    Millis shortest = MAX_DURATION;
    for (size_t i = 0; i < tiers.count; i++)
        shortest = shorter(shortest, tiers.items[i].valid_for, policy->valid_for);
    return shortest;
}

bool tier_is_restricted(const Tier *tier) {
    return tier->step_up || tier->approvers.count || tier->quorum > 1;
}

bool tier_can_be_granted_by(const Tier *tier, Text person) {
    return !tier->step_up && tier->quorum == 1 &&
           (!tier->approvers.count || patterns_permit(tier->approvers, person));
}

static bool counts_for(const Ballot *ballot, const Tier *tier, Text person) {
    if (tier->step_up)
        return text_equal(person, ballot->user_id);
    if (tier->approvers.count)
        return patterns_permit(tier->approvers, person);
    /* A customer who is asked to confirm a refund must not thereby approve it as well. */
    return !text_equal_folded(person, ballot->user_id) || !tiers_have_step_up(ballot->tiers);
}

int64_t ballot_missing(const Ballot *ballot, const Tier *tier) {
    int64_t missing = tier->quorum;
    for (size_t i = 0; i < ballot->approved_by.count && missing; i++)
        missing -= counts_for(ballot, tier, ballot->approved_by.items[i]);
    return missing;
}

bool ballot_is_met(const Ballot *ballot) {
    for (size_t i = 0; i < ballot->tiers.count; i++)
        if (ballot_missing(ballot, &ballot->tiers.items[i]))
            return false;
    return true;
}

bool ballot_has(const Ballot *ballot, Text person) {
    for (size_t i = 0; i < ballot->approved_by.count; i++)
        if (text_equal_folded(ballot->approved_by.items[i], person))
            return true;
    return false;
}

bool ballot_wants(const Ballot *ballot, Text person) {
    for (const Tier *tier = ballot->tiers.items; tier < ballot->tiers.items + ballot->tiers.count; tier++)
        if (ballot_missing(ballot, tier) && counts_for(ballot, tier, person))
            return !ballot_has(ballot, person);
    return false;
}

static void describe_tier(Buffer *out, const Ballot *ballot, const Tier *tier, int64_t missing) {
    buffer_format(out, "%s%.*s needs ", out->size ? "; " : "", TEXT_ARGS(tier->name));
    if (tier->step_up) {
        buffer_format(out, "the call's own user, %.*s", TEXT_ARGS(ballot->user_id));
        return;
    }
    buffer_format(out, "%" PRId64 "%s", missing, missing < tier->quorum ? " more" : "");
    if (!tier->approvers.count)
        buffer_format(out, " %s", missing == 1 ? "approver" : "approvers");
    for (size_t i = 0; i < tier->approvers.count && out->size < MAX_NOTE_BYTES; i++)
        buffer_format(out, "%s%.*s", i ? ", " : " of ", TEXT_ARGS(tier->approvers.items[i]));
}

Text ballot_describe(const Ballot *ballot, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer out = {0};
    for (size_t i = 0; i < ballot->tiers.count && out.size < MAX_NOTE_BYTES; i++) {
        int64_t missing = ballot_missing(ballot, &ballot->tiers.items[i]);
        if (missing)
            describe_tier(&out, ballot, &ballot->tiers.items[i], missing);
    }
    return out.size ? text_copy(arena, text_cut(buffer_text(&out), MAX_NOTE_BYTES)) : NO_TEXT;
}
