/* --retain. */
#pragma once

#include "broker/ledger/ledger.h"

enum {
    EVENTS_PER_PRUNE = 512
};

/* One bounded step. True if there is more to do at once. On a shared store, read nothing after it. */
bool ledger_prune(Ledger *ledger);
