/* The handlers, one file for each family. Each fills in the result, or returns false with a fault. */
#pragma once

#include "broker/methods/service.h"

enum {
    DEFAULT_PAGE_ROWS = 100,
    MAX_PAGE_ROWS = 1000,
    /* A page ends once it has passed either of these limits, and says where the next one starts. */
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
Page page_begin(Rpc *rpc, const char *key, int64_t limit);
/* Call it for each row that is read, before looking at it. False: the page is over, and there is more. */
bool page_has_room(Page *page);

/* Reads `by`, which is by default the name of the OS user, and `note`. */
Author author_read(Rpc *rpc);

void method_check_plan(Rpc *rpc);
void method_check_prefetch(Rpc *rpc);
bool method_check(Rpc *rpc);
void method_finish_prefetch(Rpc *rpc);
bool method_finish(Rpc *rpc);
bool method_record(Rpc *rpc);
bool method_observe(Rpc *rpc);
bool method_origins(Rpc *rpc);

bool method_wait(Rpc *rpc);
bool method_cancel(Rpc *rpc);
bool method_approvals(Rpc *rpc);
bool method_approve(Rpc *rpc);
bool method_reject(Rpc *rpc);
bool method_revoke(Rpc *rpc);

bool method_grant(Rpc *rpc);
bool method_grants(Rpc *rpc);

bool method_events(Rpc *rpc);
bool method_watch(Rpc *rpc);
bool method_tally(Rpc *rpc);
bool method_erase(Rpc *rpc);

bool method_pause(Rpc *rpc);
bool method_resume(Rpc *rpc);
bool method_reload(Rpc *rpc);

bool method_agents(Rpc *rpc);
bool method_add_agent(Rpc *rpc);
bool method_revoke_agent(Rpc *rpc);

bool method_status(Rpc *rpc);
bool method_limits(Rpc *rpc);
bool method_adjust_limit(Rpc *rpc);
bool method_reset_limit(Rpc *rpc);
