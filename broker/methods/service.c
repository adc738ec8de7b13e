#include "broker/ledger/details.h"
#include "broker/methods/methods.h"
#include "proto/limits.h"

typedef enum Access {
    ANYONE,
    ADMIN_READS,
    ADMIN_CHANGES,
} Access;

typedef struct Method {
    const char *name;
    Access access;
    bool (*handle)(Exchange *exchange);
} Method;

static bool method_hello(Exchange *exchange);

static const Method METHODS[] = {
    {"check", ANYONE, method_check},
    {"finish", ANYONE, method_finish},
    {"record", ANYONE, method_record},
    {"wait", ANYONE, method_wait},
    {"hello", ANYONE, method_hello},
    {"approvals", ADMIN_READS, method_approvals},
    {"approve", ADMIN_CHANGES, method_approve},
    {"reject", ADMIN_CHANGES, method_reject},
    {"grant", ADMIN_CHANGES, method_grant},
    {"grants", ADMIN_READS, method_grants},
    {"revoke", ADMIN_CHANGES, method_revoke},
    {"events", ADMIN_READS, method_events},
    {"watch", ADMIN_READS, method_watch},
    {"tally", ADMIN_READS, method_tally},
    {"limits", ADMIN_READS, method_limits},
    {"pause", ADMIN_CHANGES, method_pause},
    {"resume", ADMIN_CHANGES, method_resume},
    {"reload", ADMIN_CHANGES, method_reload},
    {"status", ADMIN_READS, method_status},
};

static bool is_open_to(const Method *method, const Exchange *exchange) {
    return method->access == ANYONE || exchange->is_admin;
}

static bool method_hello(Exchange *exchange) {
    if (!params_close(&exchange->params))
        return false;
    group_integer(&exchange->result, "protocol", PROTOCOL_VERSION);
    group_string(&exchange->result, "version", CALLWARDEN_VERSION);
    group_string(&exchange->result, "role", exchange->is_admin ? "admin" : "agent");
    Group names = group_begin_array(group_key(&exchange->result, "methods"));
    for (size_t i = 0; i < COUNT_OF(METHODS); i++)
        if (is_open_to(&METHODS[i], exchange))
            pack_text(group_item(&names), text_of(METHODS[i].name));
    group_end(&names);
    return true;
}

static const Method *find_method(Text name) {
    for (size_t i = 0; i < COUNT_OF(METHODS); i++)
        if (text_is(name, METHODS[i].name))
            return &METHODS[i];
    return NULL;
}

/* What the attempt was aimed at, as far as its params are sound. */
static void log_forbidden(Exchange *exchange, const Method *method, Value *params) {
    Event event = event_of_type(TEXT("broker.forbidden"));
    Details details = {0};
    details_add_text(&details, "method", text_of(method->name));
    if (params_open(&exchange->params, params, &exchange->ledger->arena, &exchange->fault)) {
        event.request_id = params_id(&exchange->params, "request_id");
        details_add_text(&details, "id", params_id(&exchange->params, "id"));
    }
    event.details = details_to_json(exchange->ledger, &details);
    ledger_begin(exchange->ledger);
    ledger_log(exchange->ledger, &event, exchange->caller);
}

bool service_call(Exchange *exchange, Text name, Value *params, Buffer *out) {
    exchange->ledger = exchange->service->ledger;
    exchange->fault.code = FAULT_NONE;
    exchange->sequel = SEQUEL_NONE;
    const Method *method = find_method(name);
    if (!method)
        return FAIL(&exchange->fault, FAULT_UNKNOWN_METHOD, "there is no method `%.*s`; `hello` lists them",
                    TEXT_ARGS(text_cut(name, MAX_ID_BYTES)));
    if (!is_open_to(method, exchange)) {
        if (method->access == ADMIN_CHANGES)
            log_forbidden(exchange, method, params);
        return FAIL(&exchange->fault, FAULT_FORBIDDEN, "`%s` is only for the admin socket", method->name);
    }
    if (!params_open(&exchange->params, params, &exchange->ledger->arena, &exchange->fault))
        return false;

    if (method->handle != method_hello)
        ledger_begin(exchange->ledger);
    exchange->result = group_begin_map(out);
    bool succeeded = method->handle(exchange);
    group_end(&exchange->result);
    if (!succeeded)
        out->size = exchange->result.start;
    return succeeded;
}

Author author_read(Exchange *exchange) {
    Author author = {.caller = exchange->caller, .by = params_id(&exchange->params, "by")};
    author.note = params_note(&exchange->params, "note");
    return author;
}

int64_t page_limit(Params *params) {
    int64_t limit = params_number(params, "limit", 1, INT64_MAX, DEFAULT_PAGE_ROWS);
    return limit < MAX_PAGE_ROWS ? limit : MAX_PAGE_ROWS;
}

Page page_begin(Exchange *exchange, const char *key, int64_t limit) {
    return (Page){.rows = group_begin_array(group_key(&exchange->result, key)), .limit = limit};
}

bool page_has_room(Page *page) {
    return page->rows.count < page->limit && page->rows.out->size - page->rows.start < MAX_PAGE_BYTES &&
           page->scanned++ < MAX_PAGE_SCAN;
}
