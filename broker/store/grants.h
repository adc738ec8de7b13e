/* Grants. What is read lives in the arena, and has its status as stored. */
#pragma once

#include "broker/store/store.h"
#include "proto/wire/pack.h"

void store_add_grant(Store *store, const Grant *grant, Arena *arena);
/* Saves its status, what is left of it, and its sweep. */
void store_update_grant(Store *store, const Grant *grant);

/* NULL if there is none. */
Grant *store_find_grant(Store *store, Text id, Arena *arena);
Grant *store_find_grant_attempt(Store *store, Text attempt, Arena *arena);
Grant *store_next_expiring_grant(Store *store, Arena *arena);
Grant *store_next_sweeping_grant(Store *store, Arena *arena);

/* Oldest first. */
Rows store_grants(Store *store, int64_t after, int64_t limit);
Rows store_active_grants(Store *store, Text request_id, Text session_id, Millis now);
bool rows_next_grant(Rows *rows, Arena *arena, Grant *grant);

/* Packs the row as the grants view shows it. */
void grant_pack(const Grant *grant, Buffer *out);
