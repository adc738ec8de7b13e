/* The limits that brokers have had in force, and what operators have added to their maxima. */
#pragma once

#include "broker/store/control.h"

/* A row of `limits`, whose columns the schema explains. Absent numbers are NO_NUMBER. */
typedef struct LimitRow {
    int64_t id;
    Text name, shape;
    int64_t is_amount, load;
    Text conditions;
    int64_t maximum, since, counted_through, charged_from;
    Millis kept_until;
    int64_t inherits;
    Text inherited_through;
    int64_t has_hidden;
    int64_t inherits_next;
    Millis next_from;
    Text policy; /* the digest of its load's policy; it is only read */
} LimitRow;

/* Each is newest first. */
Rows store_limits_named(Store *store, Text name);
Rows store_limits_like(Store *store, Text name, Text conditions);
Rows store_limit_of_id(Store *store, int64_t id);
Rows store_recounting_limits(Store *store);
/* All but those that are whole, have no hidden calls, and were last loaded with this policy. */
Rows store_unusual_limits(Store *store, Text policy);
bool rows_next_limit(Rows *rows, Arena *arena, LimitRow *limit);

int64_t store_next_limit_id(Store *store);
void store_add_limit(Store *store, const LimitRow *limit, Arena *arena);
/* Saves the load, the conditions, the maximum and kept_until. */
void store_renew_limit(Store *store, const LimitRow *limit);
/* Saves counted_through and all that follows it. */
void store_save_progress(Store *store, const LimitRow *limit);

/*
 * After a policy is loaded, retires the fully counted limits that it lacks, as of that event. A limit of a
 * policy that another host last loaded is kept until the given time instead.
 */
void store_retire_unused_limits(Store *store, const Load *load, Millis others_kept_until, int64_t event);
void store_retire_limit(Store *store, int64_t id, int64_t event);

typedef struct Raise {
    Text name;
    int64_t is_amount;
    Text key;
    Millis expires_at;
    int64_t added;
} Raise;

/* The live ones, in the order of the fields. */
Rows store_raises(Store *store, Millis now);
bool rows_next_raise(Rows *rows, Arena *arena, Raise *raise);
/* Also removes those that have expired. */
void store_add_raise(Store *store, const Raise *raise, Millis now);
void store_drop_raises(Store *store, Text name, Text key);
