#include "broker/ledger/history.h"
#include "broker/methods/methods.h"
#include "broker/methods/rows.h"

#include <inttypes.h>

typedef struct Listing {
    const Filter *filter;
    Page *page;
    int64_t last; /* that was looked at */
    bool has_more;
} Listing;

static bool list_event(const Event *event, void *context) {
    Listing *listing = context;
    listing->has_more = !page_has_room(listing->page);
    if (listing->has_more)
        return false;
    if (filter_passes(listing->filter, event))
        event_pack(event, group_item(&listing->page->rows));
    listing->last = event->id;
    return true;
}

bool method_events(Rpc *rpc) {
    Params *params = &rpc->params;
    Filter filter = filter_read(params);
    EventRange range = {.after = params_number(params, "after", 0, INT64_MAX, 0),
                        .before = params_number(params, "before", 0, INT64_MAX, INT64_MAX),
                        .request_id = filter.request_id,
                        .limit = MAX_PAGE_SCAN + 1};
    range.newest_first =
        params_flag(params, "newest_first", params_value(params, "before") && !params_value(params, "after"));
    Page page = page_begin(rpc, "events", page_limit(params));
    if (!params_close(params))
        return false;

    int64_t too_old = filter.since == NO_NUMBER ? 0 : ledger_last_event_before(rpc->ledger, filter.since);
    if (range.after < too_old)
        range.after = too_old;
    Listing listing = {&filter, &page};
    ledger_read_events(rpc->ledger, range, list_event, &listing);
    group_end(&page.rows);
    if (listing.has_more)
        group_integer(&rpc->result, "next", listing.last);
    return true;
}

bool method_watch(Rpc *rpc) {
    Ledger *ledger = rpc->ledger;
    rpc->watch.filter = filter_read(&rpc->params);
    int64_t after = params_number(&rpc->params, "after", 0, INT64_MAX, ledger->head.id);
    if (!params_close(&rpc->params))
        return false;
    int64_t pruned = ledger_pruned_through(ledger);
    if (after < pruned)
        return FAIL(&rpc->fault, FAULT_NOT_FOUND, "the events up to %" PRId64 " have been pruned", pruned);
    /*
     * This cursor is from another store, or from before a restore. Waiting to reach it would silently skip
     * events.
     */
    if (after > ledger->head.id)
        return FAIL(&rpc->fault, FAULT_NOT_FOUND, "there is no event %" PRId64 "; the last is %" PRId64,
                    after, ledger->head.id);

    group_integer(&rpc->result, "head", ledger->head.id);
    rpc->after_commit = AFTER_COMMIT_WATCH;
    rpc->watch.after = after;
    return true;
}
