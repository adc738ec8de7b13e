/* What a request has done so far: its counts by tool. */
#pragma once

#include "broker/ledger/ledger.h"

/* Notes an event that is being logged, with its count. Returns its request's key, or NO_NUMBER if it has
 * none. */
int64_t ledger_enter_request(Ledger *ledger, const Event *event);
/* NO_NUMBER for a request with no event. */
int64_t ledger_request_key(Ledger *ledger, Text request_id);
int64_t ledger_count(Ledger *ledger, Text request_id, Text tool);

/* The tool may be absent. */
void ledger_prefetch_request(Ledger *ledger, Text request_id, Text tool);
/* After a commit: gives the requests that the batch put in the cache their final keys. */
void ledger_finalize_requests(Ledger *ledger);
/* Between batches: drops the request and its counts from the cache. */
void ledger_forget_request(Ledger *ledger, int64_t key);
