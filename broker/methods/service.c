#include "broker/audit/details.h"
#include "broker/ledger/requests.h"
#include "broker/methods/access.h"
#include "broker/methods/methods.h"
#include "proto/wire/limits.h"

#include <pwd.h>

typedef enum Access {
    ANYONE,
    WORKERS,     /* and admins */
    ADMIN_READS, /* and auditors */
    ADMIN_CHANGES,
} Access;

struct Method {
    const char *name;
    Access access;
    bool (*handle)(Rpc *rpc);
    void (*plan)(Rpc *rpc);     /* may be NULL */
    void (*prefetch)(Rpc *rpc); /* NULL for only the request that the params name */
};

static bool method_hello(Rpc *rpc);

static const Method METHODS[] = {
    {"check", WORKERS, method_check, method_check_plan, method_check_prefetch},
    {"finish", WORKERS, method_finish, NULL, method_finish_prefetch},
    {"record", WORKERS, method_record},
    {"observe", WORKERS, method_observe},
    {"origins", WORKERS, method_origins},
    {"wait", WORKERS, method_wait},
    {"cancel", WORKERS, method_cancel},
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
    {"erase", ADMIN_CHANGES, method_erase},
    {"limits", ADMIN_READS, method_limits},
    {"adjust_limit", ADMIN_CHANGES, method_adjust_limit},
    {"reset_limit", ADMIN_CHANGES, method_reset_limit},
    {"agents", ADMIN_READS, method_agents},
    {"add_agent", ADMIN_CHANGES, method_add_agent},
    {"revoke_agent", ADMIN_CHANGES, method_revoke_agent},
    {"pause", ADMIN_CHANGES, method_pause},
    {"resume", ADMIN_CHANGES, method_resume},
    {"reload", ADMIN_CHANGES, method_reload},
    {"status", ADMIN_READS, method_status},
};

static bool is_open_to(const Method *method, const Rpc *rpc) {
    return rpc->role == ROLE_ADMIN || method->access == ANYONE ||
           method->access == (rpc->role == ROLE_AGENT ? WORKERS : ADMIN_READS);
}

static bool is_for_workers(const Method *method) {
    return method->access == ANYONE || method->access == WORKERS;
}

static bool method_hello(Rpc *rpc) {
    static const char *const ROLES[] = {
        [ROLE_AGENT] = "agent", [ROLE_AUDITOR] = "auditor", [ROLE_ADMIN] = "admin"};
    if (!params_close(&rpc->params))
        return false;
    group_integer(&rpc->result, "protocol", PROTOCOL_VERSION);
    group_string(&rpc->result, "version", CALLWARDEN_VERSION);
    group_string(&rpc->result, "role", ROLES[rpc->role]);
    Group names = group_begin_array(group_key(&rpc->result, "methods"));
    for (size_t i = 0; i < COUNT_OF(METHODS); i++)
        if (is_open_to(&METHODS[i], rpc))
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

/* Logs the refused admin call, with as much of its target as can be read from its params. */
static void log_forbidden(Rpc *rpc, const Method *method, Value *params, const char *reason) {
    Event event = event_of_type(TEXT("broker.forbidden"));
    event.reason = text_of(reason);
    Details details = {0};
    details_add_text(&details, "method", text_of(method->name));
    if (params_open(&rpc->params, params, &rpc->ledger->arena, &rpc->fault)) {
        event.request_id = params_id(&rpc->params, "request_id");
        details_add_text(&details, "id", params_id(&rpc->params, "id"));
    }
    event.details = details_to_json(&details, &rpc->ledger->arena);
    ledger_begin(rpc->ledger);
    ledger_log(rpc->ledger, &event, rpc->caller);
}

void service_plan(Rpc *rpc, Text name, Value *params, Arena *arena) {
    rpc->ledger = rpc->service->ledger;
    rpc->fault.code = FAULT_NONE;
    rpc->after_commit = AFTER_COMMIT_NONE;
    rpc->sent_params = params;
    const Method *method = rpc->method = find_method(name);
    if (!method)
        fault_set(&rpc->fault, FAULT_UNKNOWN_METHOD, "there is no method `%.*s`; `hello` lists them",
                  TEXT_ARGS(text_cut(name, MAX_ID_BYTES)));
    else if (is_open_to(method, rpc) && params_open(&rpc->params, params, arena, &rpc->fault) && method->plan)
        method->plan(rpc);
}

bool rpc_needs_store(const Rpc *rpc) {
    return !rpc->fault.code && rpc->method->handle != method_hello && rpc->method->handle != method_cancel;
}

bool rpc_is_for_admins(const Rpc *rpc) {
    return rpc->method && !is_for_workers(rpc->method) && is_open_to(rpc->method, rpc);
}

void service_prefetch(Rpc *rpc) {
    if (rpc->fault.code || !is_for_workers(rpc->method) || !is_open_to(rpc->method, rpc))
        return;
    Text request_id = value_text(value_get(rpc->params.map, "request_id"));
    if (rpc->method->prefetch)
        rpc->method->prefetch(rpc);
    else if (request_id.data && request_id.size <= MAX_ID_BYTES)
        ledger_prefetch_request(rpc->ledger, request_id, NO_TEXT);
}

void service_finalize(const Rpc *rpc, Text result, Buffer *out) {
    Value map;
    Value *id = value_decode(result, &rpc->ledger->arena, &map) ? (Value *)value_get(&map, "event_id") : NULL;
    if (!id) {
        buffer_add_text(out, result);
        return;
    }
    *id = value_of_integer(ledger_final_id(rpc->ledger, value_integer(id)));
    pack_value(out, &map);
}

bool service_call(Rpc *rpc, Text name, Value *params, Buffer *out) {
    service_plan(rpc, name, params, &rpc->service->ledger->arena);
    return service_run(rpc, out);
}

bool service_run(Rpc *rpc, Buffer *out) {
    const Method *method = rpc->method;
    Value *params = rpc->sent_params;
    if (rpc->fault.code)
        return false;
    if (!is_open_to(method, rpc)) {
        if (method->access == ADMIN_CHANGES)
            log_forbidden(rpc, method, params, NULL);
        return FAIL(&rpc->fault, FAULT_FORBIDDEN, "`%s` is %s", method->name,
                    rpc->role == ROLE_AUDITOR ? "refused: the audit socket only reads"
                                              : "only for the admin socket");
    }

    if (rpc_needs_store(rpc))
        ledger_begin(rpc->ledger);
    const char *objection =
        method->access == ADMIN_CHANGES ? access_objection(rpc, text_of(method->name)) : NULL;
    if (objection) {
        log_forbidden(rpc, method, params, objection);
        return FAIL(&rpc->fault, FAULT_FORBIDDEN, "`%s` is refused: %s", method->name, objection);
    }
    rpc->result = group_begin_map(out);
    bool succeeded = method->handle(rpc);
    group_end(&rpc->result);
    if (!succeeded)
        out->size = rpc->result.start;
    return succeeded;
}

/* Its uid, if it has no name. */
static Text os_user_name(uid_t uid, Arena *arena) {
    const struct passwd *user = getpwuid(uid);
    Text name = user ? text_of(user->pw_name) : NO_TEXT;
    return name.size && text_is_utf8(name) ? text_copy(arena, name) : text_format(arena, "%u", uid);
}

Author author_read(Rpc *rpc) {
    uid_t uid = (uid_t)rpc->caller.uid;
    Text by = params_id(&rpc->params, "by");
    Author author = {.caller = rpc->caller, .person = by};
    if (!by.data || !policy_is_vouched_by(rpc->ledger->active->policy, uid))
        author.person = os_user_name(uid, &rpc->ledger->arena);
    author.by = text_or(by, author.person);
    author.note = ledger_mask_text(rpc->ledger, params_note(&rpc->params, "note"));
    return author;
}

int64_t page_limit(Params *params) {
    int64_t limit = params_number(params, "limit", 1, INT64_MAX, DEFAULT_PAGE_ROWS);
    return limit < MAX_PAGE_ROWS ? limit : MAX_PAGE_ROWS;
}

Page page_begin(Rpc *rpc, const char *key, int64_t limit) {
    return (Page){.rows = group_begin_array(group_key(&rpc->result, key)), .limit = limit};
}

bool page_has_room(Page *page) {
    return page->rows.count < page->limit && page->rows.out->size - page->rows.start < MAX_PAGE_BYTES &&
           page->scanned++ < MAX_PAGE_SCAN;
}
