/* The processes that opened approvals. */
#pragma once

#include "broker/store/store.h"
#include "proto/base/lineage.h"

/* NO_PROCESS if there is no such approval, or its worker was hidden from the broker. */
ProcessId store_opener(Store *store, Text approval_id);
/* Those of the approvals that are pending in the request, or else in the session. */
Rows store_pending_openers(Store *store, Text request_id, Text session_id);
bool rows_next_opener(Rows *rows, ProcessId *opener);
