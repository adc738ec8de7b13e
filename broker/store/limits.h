/* Limits, what has been charged to their counters, and the charges that `finish` may correct. */
#pragma once

#include "broker/store/store.h"

/* The limit behind options.max_cost_per_session, which every store has. */
enum {
    SESSION_COST_LIMIT = 0
};

typedef struct CounterName {
    int64_t limit;
    Text key; /* JSON */
} CounterName;

/* The id of the newest limit with this name, or NO_NUMBER; and its shape. */
int64_t store_find_limit(Store *store, Text name, Arena *arena, Text *shape);
int64_t store_next_limit_id(Store *store);
/* Notes that this load has the limit, and adds it if it is new. */
void store_save_limit(Store *store, int64_t id, Text name, Text shape, bool is_amount, int64_t load);

/* The soonest to expire first. Some may have expired. */
Rows store_charges(Store *store, CounterName name);
/* The live ones of all counters of a limit, by key from the last, and no more than the given number. */
Rows store_limit_charges(Store *store, int64_t limit, Millis now, int64_t at_most);
bool rows_next_charge(Rows *rows, Text *key, Charge *charge);

/* What calls that are allowed now add to a counter. */
typedef struct NewCharge {
    Charge charge;
    Millis window;   /* a shared store counts the expiry from its commit */
    int64_t ceiling; /* and finds the batch stale if the counter by then holds more; or NO_MAXIMUM */
} NewCharge;

void store_add_charge(Store *store, CounterName name, const NewCharge *added);
/* Adds to the slice that expires then, or takes from it, whatever the counter holds. */
void store_change_charge(Store *store, CounterName name, Charge change);
/* Removes some that have expired. False if there were none. */
bool store_drop_charges(Store *store, Millis now, int64_t at_most);

void store_add_reservation(Store *store, int64_t event, CounterName name, const NewCharge *added);
Rows store_reservations(Store *store, int64_t event);
bool rows_next_reservation(Rows *rows, CounterName *name, Charge *charge);
void store_drop_reservations(Store *store, int64_t event);
