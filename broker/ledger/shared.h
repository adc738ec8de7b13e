/* The ledger's extra work when other brokers write to its store too. See store/shared.h. */
#pragma once

#include "broker/ledger/ledger.h"

/*
 * The load step. Opens a batch with all that `prefetch` asks for already fetched, in as few round trips as
 * can be. It is called several times, since one answer may tell what to ask next.
 */
void ledger_load(Ledger *ledger, void (*prefetch)(Ledger *ledger, void *context), void *context);

/* As a batch opens: reads the head, and forgets what other brokers may have changed. */
void ledger_catch_up(Ledger *ledger);
/* After a commit. */
void ledger_take_final_ids(Ledger *ledger);
