/* Whether a process descends from the worker behind an approval. */
#pragma once

#include "broker/ledger/ledger.h"

bool ledger_was_opened_by(Ledger *ledger, const Lineage *lineage, Text approval_id);
/* The same for any approval that is pending in the request, or else in the session. */
bool ledger_has_pending_from(Ledger *ledger, const Lineage *lineage, Text request_id, Text session_id);
