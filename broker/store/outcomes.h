/* The events that say how an allowed call went. */
#pragma once

#include "broker/store/store.h"

/* The latest outcome of a call, among that many of the newest events of its request; or NO_NUMBER. */
int64_t store_find_outcome(Store *store, int64_t call_event_id, int64_t among);
