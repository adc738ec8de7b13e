/* Grants. What is read lives in the arena, and has its status as stored. */
#pragma once

#include "broker/store/shape.h"
#include "broker/store/store.h"

extern const Shape GRANT_SHAPE;

void store_add_grant(Store *store, const Grant *grant, Arena *arena);
/* Saves its status, what is left of it, and its sweep. */
void store_update_grant(Store *store, const Grant *grant);

/* NULL if there is none. */
Grant *store_find_grant(Store *store, Text id, Arena *arena);
Grant *store_find_grant_attempt(Store *store, Text attempt, Arena *arena);
Grant *store_next_expiring_grant(Store *store, Arena *arena);
Grant *store_next_sweeping_grant(Store *store, Arena *arena);

/* Oldest first. */
Rows store_grants(Store *store, bool only_active, int64_t after, int64_t limit);
Rows store_active_grants(Store *store, Text request_id, Text session_id, Millis now);
bool rows_next_grant(Rows *rows, Arena *arena, Grant *grant);

/* Of the request if one is given, and else of the session. */
int64_t store_count_active_grants(Store *store, Text request_id, Text session_id, Millis now);
