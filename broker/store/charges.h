/* What has been charged to the counters of limits, and the charges that `finish` may correct. */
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

/* The soonest to expire first. Some may have expired. */
Rows store_charges(Store *store, CounterName name);
/* Of the limit's counters after this key, which may be absent, in order. */
Rows store_charges_after(Store *store, int64_t limit, Text key, int64_t at_most);
/* The key and the currency are borrowed until the next. */
bool rows_next_charge(Rows *rows, Text *key, Charge *charge);

typedef struct CounterSum {
    Text key;
    int64_t used;
    Text currency;
    int64_t charges;
} CounterSum;

/* Of the counters after this key, which may be absent, that have a live charge; in order. */
Rows store_counter_sums(Store *store, int64_t limit, Text key, Millis now, int64_t at_most);
bool rows_next_counter_sum(Rows *rows, Arena *arena, CounterSum *sum);

/* What calls that are allowed now add to a counter. */
typedef struct NewCharge {
    Charge charge;
    Millis window;   /* a shared store counts the expiry from its commit */
    int64_t ceiling; /* and finds the batch stale if the counter by then holds more; or NO_MAXIMUM */
} NewCharge;

void store_add_charge(Store *store, CounterName name, const NewCharge *added);
/* Adds to the slice that expires then, or takes from it, whatever the counter holds. */
void store_change_charge(Store *store, CounterName name, Charge change);
/* Removes its charges that expire by then, and their reservations after that event. */
void store_clear_counter(Store *store, CounterName name, Millis through, int64_t after_event);
/* Removes some that have expired. False if there were none. */
bool store_drop_charges(Store *store, Millis now, int64_t at_most);

void store_add_reservation(Store *store, int64_t event, CounterName name, const NewCharge *added);
/* For a call that has been committed. */
void store_restore_reservation(Store *store, int64_t event, CounterName name, Charge charge);
Rows store_reservations(Store *store, int64_t event);
bool rows_next_reservation(Rows *rows, CounterName *name, Charge *charge);
void store_drop_reservations(Store *store, int64_t event);
void store_drop_reservation(Store *store, int64_t event, int64_t limit);
/* At the commit, settles the limit's reservations by the amounts that other brokers have logged since. */
void store_settle_missed(Store *store, int64_t limit, int64_t after_event);
