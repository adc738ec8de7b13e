/* Adding the stored calls to the counters of a limit that is new, changed, or back in force. */
#pragma once

#include "broker/ledger/ledger.h"

/* Whether any limit that this host charges, or should, lacks some calls. */
bool ledger_has_recounts(Ledger *ledger);
/* Takes one bounded step, for the host that has claimed the maintenance. False if there was nothing to do. */
bool ledger_recount(Ledger *ledger);
/* For a host that has not: asks to look again soon if its own limits are among those being recounted. */
void ledger_await_recounts(Ledger *ledger);
