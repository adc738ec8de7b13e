/*
 * Requests, their call counts, and labels.
 *
 * An allow carries its count in its own event, so a short request costs no further write. Only past its first
 * SHORT_REQUEST events are counts saved apart, which bounds what a lookup has to read.
 */
#pragma once

#include "broker/store/store.h"

enum {
    SHORT_REQUEST = 128
};

/* Its key, or NO_NUMBER. */
int64_t store_find_request(Store *store, Text request_id);
void store_add_request(Store *store, int64_t key, Text request_id);
/* How many events it has, counting no further than SHORT_REQUEST. */
int64_t store_request_length(Store *store, int64_t key);

/* Folded is the tool's name in lower case. */
int64_t store_load_count(Store *store, int64_t request, Text folded);
void store_save_count(Store *store, int64_t request, Text folded, Text tool, int64_t calls);

/* The scope is "request" or "session". */
Rows store_labels(Store *store, Text scope, Text owner);
bool rows_next_label(Rows *rows, Text *label);
void store_add_label(Store *store, Text scope, Text owner, Text label, int64_t event);
