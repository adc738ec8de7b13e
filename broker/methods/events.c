#include "broker/methods/methods.h"

#include <inttypes.h>

/* Returns the id to go on from, or NO_NUMBER at the end. */
static int64_t fill_page(Store *store, EventRange range, const Filter *filter, Page *page) {
    CLEANUP(rows_deinit) Rows rows = store_events(store, range);
    int64_t last = NO_NUMBER;
    for (Event event; rows_next_event(&rows, &event); last = event.id) {
        if (!page_has_room(page))
            return last;
        if (filter_passes(filter, &event))
            event_pack(&event, group_item(&page->rows));
    }
    return NO_NUMBER;
}

bool method_events(Rpc *rpc) {
    Params *params = &rpc->params;
    Store *store = rpc->ledger->store;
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

    int64_t too_old = filter.since == NO_NUMBER ? 0 : store_last_event_before(store, filter.since);
    if (range.after < too_old)
        range.after = too_old;
    int64_t next = fill_page(store, range, &filter, &page);
    group_end(&page.rows);
    if (next != NO_NUMBER)
        group_integer(&rpc->result, "next", next);
    return true;
}

bool method_watch(Rpc *rpc) {
    Ledger *ledger = rpc->ledger;
    rpc->watch.filter = filter_read(&rpc->params);
    int64_t after = params_number(&rpc->params, "after", 0, INT64_MAX, ledger->head.id);
    if (!params_close(&rpc->params))
        return false;
    int64_t pruned = store_anchor(ledger->store).id;
    if (after < pruned)
        return FAIL(&rpc->fault, FAULT_NOT_FOUND, "the events up to %" PRId64 " have been pruned", pruned);
    /* A cursor from another store, or from before a restore: waiting for it would skip events in silence. */
    if (after > ledger->head.id)
        return FAIL(&rpc->fault, FAULT_NOT_FOUND, "there is no event %" PRId64 "; the last is %" PRId64,
                    after, ledger->head.id);

    group_integer(&rpc->result, "head", ledger->head.id);
    rpc->after_commit = AFTER_COMMIT_WATCH;
    rpc->watch.after = after;
    return true;
}
