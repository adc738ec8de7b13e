/* The handlers, one file for each family. Each fills in the result, or returns false with a fault. */
#pragma once

#include "broker/methods/service.h"

enum {
    DEFAULT_PAGE_ROWS = 100,
    MAX_PAGE_ROWS = 1000,
    /* A page ends once it has passed either, and says where to go on. */
    MAX_PAGE_BYTES = 1 << 20,
    MAX_PAGE_SCAN = 2000,
};

/* A list that is being added to the result. */
typedef struct Page {
    Group rows;
    int64_t limit;
    int64_t scanned;
} Page;

/* Reads `limit`. */
int64_t page_limit(Params *params);
Page page_begin(Exchange *exchange, const char *key, int64_t limit);
/* Call it for each row that is read, before looking at it. False: the page is over, and there is more. */
bool page_has_room(Page *page);

/* Reads `by` and `note`. */
Author author_read(Exchange *exchange);

bool method_check(Exchange *exchange);
bool method_finish(Exchange *exchange);
bool method_record(Exchange *exchange);

bool method_wait(Exchange *exchange);
bool method_approvals(Exchange *exchange);
bool method_approve(Exchange *exchange);
bool method_reject(Exchange *exchange);
bool method_revoke(Exchange *exchange);

bool method_grant(Exchange *exchange);
bool method_grants(Exchange *exchange);

bool method_events(Exchange *exchange);
bool method_watch(Exchange *exchange);
bool method_tally(Exchange *exchange);

bool method_pause(Exchange *exchange);
bool method_resume(Exchange *exchange);
bool method_reload(Exchange *exchange);

bool method_status(Exchange *exchange);
bool method_limits(Exchange *exchange);
