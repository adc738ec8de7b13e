/* The kill switch. */
#pragma once

#include "broker/ledger/ledger.h"
#include "broker/ledger/pause_set.h"

/* They are kept apart from the cache, which is emptied far too often for a long list. */
const Pauses *ledger_pauses(Ledger *ledger);
void ledger_forget_pauses(Ledger *ledger);
bool ledger_is_paused(Ledger *ledger, const Call *call);

/* The scope is agent_id, session_id, request_id or tool; or all, with an empty pattern. */
void ledger_pause(Ledger *ledger, Text scope, Text pattern, const Author *author);
/* False if there is no such pause. */
bool ledger_resume(Ledger *ledger, Text scope, Text pattern, const Author *author);
/* Why such a pause may be a mistake, as a sentence; or absent. */
Text ledger_pause_warning(Ledger *ledger, Text scope, Text pattern);
