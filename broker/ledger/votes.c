#include "broker/ledger/votes.h"

Ballot ledger_ballot(Ledger *ledger, const Approval *approval) {
    return (Ballot){tiers_named(ledger->active->policy, approval->tiers, &ledger->arena), approval->user_id,
                    approval->approved_by};
}

Votes ledger_votes(Ledger *ledger, const Approval *approval) {
    bool has_any = approval->approved_by.count || approval->verdict;
    return has_any ? store_votes(ledger->store, approval, &ledger->arena) : (Votes){0};
}

static void add_vote(Ledger *ledger, const Approval *approval, Status verdict, const Author *author) {
    store_add_vote(ledger->store, approval,
                   &(Vote){author->person, verdict, ledger->now, author->caller.uid, author->note});
}

static TextList with_item(TextList list, Text item, Arena *arena) {
    Text *items = arena_new(arena, (list.count + 1) * sizeof *items);
    for (size_t i = 0; i < list.count; i++)
        items[i] = list.items[i];
    items[list.count] = item;
    return (TextList){items, list.count + 1};
}

static void log_about(Ledger *ledger, const Approval *approval, Text happening, const Author *author) {
    Event event = approval_event(ledger, approval, happening, author);
    ledger_log(ledger, &event, author->caller);
}

VoteOutcome ledger_approve(Ledger *ledger, Approval *approval, const Author *author) {
    Ballot ballot = ledger_ballot(ledger, approval);
    if (ballot_wants(&ballot, author->person)) {
        add_vote(ledger, approval, STATUS_APPROVED, author);
        approval->approved_by = with_item(approval->approved_by, author->person, &ledger->arena);
        ballot.approved_by = approval->approved_by;
    } else if (!ballot_is_met(&ballot)) { /* it is met already if a reload has lowered the quorum */
        if (ballot_has(&ballot, author->person))
            return VOTE_REPEATED;
        log_about(ledger, approval, TEXT("forbidden"), author);
        return VOTE_UNWANTED;
    }

    if (ballot_is_met(&ballot)) {
        ledger_move_approval(ledger, approval, STATUS_APPROVED, author);
        approval->status = STATUS_APPROVED;
    } else {
        store_update_approval(ledger->store, approval, &ledger->arena);
        log_about(ledger, approval, TEXT("voted"), author);
        ledger->must_sync = true;
    }
    return VOTE_COUNTED;
}

void ledger_reject(Ledger *ledger, const Approval *approval, const Author *author) {
    add_vote(ledger, approval, STATUS_REJECTED, author);
    ledger_move_approval(ledger, approval, STATUS_REJECTED, author);
}
