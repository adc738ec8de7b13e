/*
 * Finds the event that an attempt was first answered with, however long ago.
 *
 * An index on events would slow every call, for the sake of resends, which are rare. So a request's attempts
 * are indexed a few thousand events at a time, in blocks. A block is one row: eight bytes for each attempt,
 * sorted, that hold its hash and where its event is. A search reads the blocks and the events after the last
 * of them. Most requests are too short ever to get a block.
 *
 * Pruning puts the allows that it removes into blocks too, which stay while their request does, and some days
 * more.
 */
#pragma once

#include "broker/ledger/ledger.h"

/* For each event that is logged in a request. */
void ledger_note_attempt(Ledger *ledger, const Event *event, int64_t request);

typedef enum AttemptSearch {
    ATTEMPT_NEW,
    ATTEMPT_FOUND,
    ATTEMPT_PRUNED,
    ATTEMPT_UNDECIDED, /* a long request from before there were blocks; each search indexes more of it */
} AttemptSearch;

void ledger_prefetch_attempts(Ledger *ledger, Text request_id);
/* With ATTEMPT_FOUND, the event has at least its id, decision, count, fingerprint, salt and answer. */
AttemptSearch ledger_find_attempt(Ledger *ledger, Text request_id, Text attempt, Event *event);

/* Before the events up to this one are pruned. */
void ledger_index_attempts_through(Ledger *ledger, int64_t through);
