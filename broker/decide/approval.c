#include "broker/decide/approval.h"

#include "broker/policy/match/pattern.h"

#define TO(status) (1U << STATUS_##status)

static const struct {
    const char *name;
    unsigned next;
} LIFE[] = {
    [STATUS_NONE] = {NULL, 0},
    [STATUS_PENDING] = {"pending", TO(APPROVED) | TO(REJECTED) | TO(EXPIRED) | TO(SUPERSEDED)},
    [STATUS_APPROVED] = {"approved", TO(USED) | TO(EXPIRED) | TO(REVOKED) | TO(SUPERSEDED)},
    [STATUS_REJECTED] = {"rejected", 0},
    [STATUS_SUPERSEDED] = {"superseded", 0},
    [STATUS_ACTIVE] = {"active", TO(USED) | TO(EXPIRED) | TO(REVOKED)},
    [STATUS_USED] = {"used", 0},
    [STATUS_EXPIRED] = {"expired", 0},
    [STATUS_REVOKED] = {"revoked", 0},
};

Text status_name(Status status) {
    return text_of(LIFE[status].name);
}

Status status_named(Text name) {
    for (Status status = STATUS_NONE; status < COUNT_OF(LIFE); status++)
        if (text_is(name, LIFE[status].name))
            return status;
    return STATUS_NONE;
}

bool status_can_become(Status from, Status to) {
    return LIFE[from].next & 1U << to;
}

Status status_at(Status stored, Millis expires_at, Millis now) {
    return expires_at <= now && status_can_become(stored, STATUS_EXPIRED) ? STATUS_EXPIRED : stored;
}

bool approval_covers(const Approval *approval, Tiers tiers) {
    /*
     * Both lists are in file order, unless a reload came between. So each search starts where the last one
     * ended.
     */
    size_t at = 0, count = approval->tiers.count;
    for (size_t i = 0; i < tiers.count; i++) {
        size_t tried = 0;
        for (; tried < count && !text_equal(approval->tiers.items[at], tiers.items[i].name); tried++)
            at = (at + 1) % count;
        if (tried == count)
            return false;
    }
    return true;
}

bool approval_is_promised(const Approval *approval) {
    return approval && approval->grant_id.data && approval->used_at == NO_NUMBER;
}

bool grant_covers(const Grant *grant, Allowance allowance, const Claim *claim) {
    /* A call with no agent id is covered only by a pattern that matches every name. */
    if (allowance.uses == 0 || !patterns_permit(grant->tools, claim->tool) ||
        !patterns_permit(grant->agents, text_or(claim->agent_id, TEXT(""))))
        return false;
    for (size_t i = 0; i < claim->tiers.count; i++)
        if (!patterns_permit(grant->tiers, claim->tiers.items[i].name) ||
            !tier_can_be_granted_by(&claim->tiers.items[i], grant->person))
            return false;
    return allowance.amount == NO_AMOUNT ||
           (claim->amount != NO_AMOUNT && claim->amount <= allowance.amount &&
            text_equal_folded(claim->currency, grant->currency));
}

Allowance allowance_after(Allowance allowance, Amount amount) {
    if (allowance.uses != NO_NUMBER)
        allowance.uses--;
    if (allowance.amount != NO_AMOUNT)
        allowance.amount -= amount;
    return allowance;
}

Allowance allowance_before(Allowance allowance, Amount amount) {
    if (allowance.uses != NO_NUMBER)
        allowance.uses++;
    if (allowance.amount != NO_AMOUNT)
        allowance.amount += amount;
    return allowance;
}

bool allowance_is_empty(Allowance allowance) {
    return allowance.uses == 0 || allowance.amount == 0;
}
