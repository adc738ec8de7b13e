#include "broker/store/grants.h"
#include "broker/ledger/grants.h"
#include "broker/methods/methods.h"

enum {
    MAX_GRANT_PATTERNS = 1000
};

static TextList read_patterns(Params *params, const char *key) {
    static const Text ANY = {"*", 1};
    TextList patterns = params_ids(params, key);
    if (!patterns.items)
        return (TextList){&ANY, 1};
    if (!patterns.count || patterns.count > MAX_GRANT_PATTERNS)
        params_refuse(params, key, "must hold 1 to 1,000 patterns; [\"*\"] stands for any");
    return patterns;
}

static Grant read_terms(Params *params) {
    Grant terms = {.request_id = params_id(params, "request_id")};
    terms.session_id = params_id(params, "session_id");
    if (!terms.request_id.data == !terms.session_id.data)
        params_refuse(params, "request_id", "or `session_id` is required, and not both");
    params_require(params, "tiers", NULL);
    terms.tiers = read_patterns(params, "tiers");
    terms.tools = read_patterns(params, "tools");
    terms.agents = read_patterns(params, "agents");
    terms.given.uses = params_number(params, "uses", 1, INT64_MAX, NO_NUMBER);
    terms.given.amount = params_amount(params, "max_amount", NO_AMOUNT);
    terms.currency = params_id(params, "currency");
    if ((terms.given.amount == NO_AMOUNT) != !terms.currency.data)
        params_refuse(params, "max_amount", "and `currency` must be given together");
    if (terms.given.amount == 0)
        params_refuse(params, "max_amount", "must be above 0");
    terms.attempt = params_id(params, "attempt");
    return terms;
}

bool method_grant(Rpc *rpc) {
    Grant terms = read_terms(&rpc->params);
    Millis ttl = params_number(&rpc->params, "ttl_ms", 1, MAX_DURATION, NO_NUMBER);
    Author author = author_read(rpc);
    if (!params_close(&rpc->params))
        return false;
    group_text(&rpc->result, "id", ledger_grant(rpc->ledger, terms, ttl, &author));
    return true;
}

/* Returns the id to go on after, or an absent one at the end. */
static Text fill_page(Ledger *ledger, Status status, int64_t after, Page *page) {
    CLEANUP(rows_deinit) Rows rows = store_grants(ledger->store, after, MAX_PAGE_SCAN + 1);
    Text last = NO_TEXT;
    for (Grant grant; rows_next_grant(&rows, &ledger->arena, &grant); last = grant.id) {
        if (!page_has_room(page))
            return last;
        grant.status = status_at(grant.status, grant.expires_at, ledger->now);
        if (!status || status == grant.status)
            grant_pack(&grant, group_item(&page->rows));
    }
    return NO_TEXT;
}

bool method_grants(Rpc *rpc) {
    Status status = params_status(&rpc->params, "status");
    Text after = params_id(&rpc->params, "after");
    Page page = page_begin(rpc, "grants", page_limit(&rpc->params));
    if (!params_close(&rpc->params))
        return false;
    const Grant *from = after.data ? ledger_find_grant(rpc->ledger, after) : NULL;
    if (after.data && !from)
        return FAIL(&rpc->fault, FAULT_NOT_FOUND, "there is no grant %.*s", TEXT_ARGS(after));

    Text next = fill_page(rpc->ledger, status, from ? from->key : 0, &page);
    group_end(&page.rows);
    group_text(&rpc->result, "next", next);
    return true;
}
