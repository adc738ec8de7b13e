/*
 * Who may approve a call, and when enough of them have. A person is a name that the broker has established.
 */
#pragma once

#include "broker/policy/policy.h"

#define REQUIRE_APPROVAL_TIER "require_approval"

/* What a call needs, and the yeses that it has. */
typedef struct Ballot {
    Tiers tiers;
    Text user_id; /* the call's own user */
    TextList approved_by;
} Ballot;

Tiers tiers_named(const Policy *policy, TextList names, Arena *arena);
bool tiers_have_step_up(Tiers tiers);
/* The shortest among the tiers, where one that has none of its own takes the policy's. */
Millis tiers_pending_for(Tiers tiers, const Policy *policy);
Millis tiers_valid_for(Tiers tiers, const Policy *policy);

/* Whether it takes more than one yes from anyone. */
bool tier_is_restricted(const Tier *tier);
/* Whether this person's yes is all that it takes, for any call. `person` may be absent. */
bool tier_can_be_granted_by(const Tier *tier, Text person);

/* How many more people must approve for this tier. */
int64_t ballot_missing(const Ballot *ballot, const Tier *tier);
bool ballot_is_met(const Ballot *ballot);
bool ballot_has(const Ballot *ballot, Text person);
/* Whether this person's yes would count for a tier that is not yet met. */
bool ballot_wants(const Ballot *ballot, Text person);
/* What is missing, as in "wire needs 1 more of *@finance.test". */
Text ballot_describe(const Ballot *ballot, Arena *arena);
