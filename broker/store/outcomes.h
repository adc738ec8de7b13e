/* The events that say how an allowed call went. */
#pragma once

#include "broker/store/store.h"

typedef struct LoggedOutcome {
    int64_t id; /* or NO_NUMBER */
    bool was_resent;
} LoggedOutcome;

/* The latest outcome of a call, among that many of the newest events of its request. */
LoggedOutcome store_find_outcome(Store *store, int64_t call_event_id, int64_t among);
