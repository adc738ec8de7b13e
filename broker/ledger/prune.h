/* --retain. */
#pragma once

#include "broker/ledger/ledger.h"

/* One bounded step. True if there is more to do at once. On a shared store, read nothing after it. */
bool ledger_prune(Ledger *ledger);
