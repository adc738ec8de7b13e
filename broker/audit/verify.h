/* Checks the audit trail against its hashes. */
#pragma once

#include "broker/store/events.h"

typedef struct ChainReport {
    Link start;       /* the last event that was pruned */
    Link head;        /* the last event found sound */
    int64_t noted_at; /* the event that has the noted hash, or NO_NUMBER */
    int64_t erased;   /* or masked */
    /* A row of hash version 1 that was erased since the noted hash: the proof by that hash ends there. Or 0.
     */
    int64_t unproven_through;
    Fault problem; /* what is wrong, if it has a code */
} ChainReport;

/*
 * Inside a transaction. Noted is a hash that some event must still have, or NULL. If the store fails, the
 * report means nothing.
 */
ChainReport chain_verify(Store *store, const Hash *noted);
