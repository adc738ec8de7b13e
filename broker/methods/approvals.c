#include "broker/store/approvals.h"
#include "broker/ledger/approvals.h"
#include "broker/ledger/grants.h"
#include "broker/methods/methods.h"

static const Approval *find_or_fail(Rpc *rpc, Text id) {
    const Approval *approval = ledger_find_approval(rpc->ledger, id);
    if (!approval)
        fault_set(&rpc->fault, FAULT_NOT_FOUND, "there is no approval %.*s", TEXT_ARGS(id));
    return approval;
}

bool method_wait(Rpc *rpc) {
    Params *params = &rpc->params;
    params_require(params, "approval_id", "timeout_ms", NULL);
    Text id = params_id(params, "approval_id");
    Millis timeout = params_number(params, "timeout_ms", 0, INT64_MAX, 0);
    const Approval *approval = params_close(params) ? find_or_fail(rpc, id) : NULL;
    if (!approval)
        return false;
    group_text(&rpc->result, "status", status_name(approval->status));
    if (approval->status == STATUS_PENDING && timeout) {
        rpc->after_commit = AFTER_COMMIT_WAIT;
        rpc->wait.approval_id = id;
        rpc->wait.timeout = timeout < MAX_DURATION ? timeout : MAX_DURATION;
    }
    return true;
}

typedef struct Selection {
    Status status;
    Text request_id;
    Text session_id;
} Selection;

static bool selects(const Selection *selection, const Approval *approval) {
    return (!selection->status || selection->status == approval->status) &&
           (!selection->request_id.data || text_equal(selection->request_id, approval->request_id)) &&
           (!selection->session_id.data || text_equal(selection->session_id, approval->session_id));
}

static Rows candidates(Store *store, const Selection *selection, int64_t after) {
    if (selection->request_id.data)
        return store_approvals_of_request(store, selection->request_id, after, MAX_PAGE_SCAN + 1);
    if (selection->status)
        return store_approvals_in_status(store, selection->status, after, MAX_PAGE_SCAN + 1);
    return store_approvals(store, after, MAX_PAGE_SCAN + 1);
}

/* Returns the id to go on after, or an absent one at the end. */
static Text fill_page(Ledger *ledger, const Selection *selection, int64_t after, Page *page) {
    CLEANUP(rows_deinit) Rows rows = candidates(ledger->store, selection, after);
    Text last = NO_TEXT;
    for (Approval approval; rows_next_approval(&rows, &ledger->arena, &approval); last = approval.id) {
        if (!page_has_room(page))
            return last;
        approval.status = status_at(approval.status, approval.expires_at, ledger->now);
        if (selects(selection, &approval))
            store_pack_approval(ledger->store, &approval, group_item(&page->rows));
    }
    return NO_TEXT;
}

bool method_approvals(Rpc *rpc) {
    Params *params = &rpc->params;
    Selection selection = {params_status(params, "status"), params_id(params, "request_id"),
                           params_id(params, "session_id")};
    Text id = params_id(params, "id"), after = params_id(params, "after"), next = NO_TEXT;
    Page page = page_begin(rpc, "approvals", page_limit(params));
    const Approval *named = NULL;
    if (!params_close(params) ||
        ((id.data || after.data) && !(named = find_or_fail(rpc, text_or(id, after)))))
        return false;

    if (!id.data)
        next = fill_page(rpc->ledger, &selection, named ? named->key : 0, &page);
    else if (selects(&selection, named))
        store_pack_approval(rpc->ledger->store, named, group_item(&page.rows));
    group_end(&page.rows);
    group_text(&rpc->result, "next", next);
    return true;
}

static bool can_change(Rpc *rpc, Text id, Status from, Status to) {
    if (from == STATUS_PENDING && to == STATUS_REVOKED)
        return FAIL(&rpc->fault, FAULT_INVALID_PARAMS,
                    "`id` names an approval that is still pending; reject it");
    if (!status_can_become(from, to))
        return FAIL(&rpc->fault, FAULT_ALREADY_DECIDED, "%.*s is already %.*s", TEXT_ARGS(id),
                    TEXT_ARGS(status_name(from)));
    group_text(&rpc->result, "status", status_name(to));
    return true;
}

static bool change_status(Rpc *rpc, Status status) {
    params_require(&rpc->params, "id", NULL);
    Text id = params_id(&rpc->params, "id");
    Author author = author_read(rpc);
    if (!params_close(&rpc->params))
        return false;

    const Grant *grant = status == STATUS_REVOKED ? ledger_find_grant(rpc->ledger, id) : NULL;
    const Approval *approval = grant ? NULL : ledger_find_approval(rpc->ledger, id);
    if (!grant && !approval)
        return FAIL(&rpc->fault, FAULT_NOT_FOUND, "there is no approval %s%.*s",
                    status == STATUS_REVOKED ? "or grant " : "", TEXT_ARGS(id));
    if (!can_change(rpc, id, grant ? grant->status : approval->status, status))
        return false;
    if (grant)
        ledger_end_grant(rpc->ledger, grant, status, &author);
    else
        ledger_move_approval(rpc->ledger, approval, status, &author);
    return true;
}

bool method_approve(Rpc *rpc) {
    return change_status(rpc, STATUS_APPROVED);
}

bool method_reject(Rpc *rpc) {
    return change_status(rpc, STATUS_REJECTED);
}

bool method_revoke(Rpc *rpc) {
    return change_status(rpc, STATUS_REVOKED);
}
