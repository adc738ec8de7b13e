/* Keeps the cache true when other brokers have written to the store. */
#pragma once

#include "broker/ledger/ledger.h"

/* At the start of a batch: forgets all that may have changed between the ledger's head and this later one. */
void ledger_catch_up(Ledger *ledger, int64_t head);
