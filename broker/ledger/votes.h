/* Votes on a pending approval. They are counted by the policy that is in force when they are cast. */
#pragma once

#include "broker/ledger/approvals.h"

Ballot ledger_ballot(Ledger *ledger, const Approval *approval);
Votes ledger_votes(Ledger *ledger, const Approval *approval);

typedef enum VoteOutcome {
    VOTE_COUNTED,
    VOTE_REPEATED,
    VOTE_UNWANTED, /* no tier that is still unmet accepts this person; it is logged */
} VoteOutcome;

/* Brings the approval up to date: it is approved once every tier has its quorum. */
VoteOutcome ledger_approve(Ledger *ledger, Approval *approval, const Author *author);
/* Anyone may say no, and one no ends it. */
void ledger_reject(Ledger *ledger, const Approval *approval, const Author *author);
