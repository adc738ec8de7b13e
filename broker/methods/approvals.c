#include "broker/ledger/grants.h"
#include "broker/ledger/votes.h"
#include "broker/methods/forecast.h"
#include "broker/methods/methods.h"
#include "broker/methods/rows.h"
#include "proto/wire/json.h"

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

static void pack_needs(Buffer *out, const Ballot *ballot) {
    Group needs = group_begin_array(out);
    for (const Tier *tier = ballot->tiers.items; tier < ballot->tiers.items + ballot->tiers.count; tier++) {
        Group need = group_begin_map(group_item(&needs));
        group_text(&need, "tier", tier->name);
        group_string(&need, "requirement", THEN_NAMES[tier->step_up ? THEN_STEP_UP : THEN_APPROVAL]);
        if (tier->approvers.count)
            pack_texts(group_key(&need, "approvers"), tier->approvers);
        group_integer(&need, "quorum", tier->quorum);
        group_integer(&need, "missing", ballot_missing(ballot, tier));
        group_end(&need);
    }
    group_end(&needs);
}

/* What a pending approval still needs, for programs and for people. */
static void add_needs(Ledger *ledger, Group *map, const Approval *approval) {
    if (approval->status != STATUS_PENDING)
        return;
    Ballot ballot = ledger_ballot(ledger, approval);
    pack_needs(group_key(map, "needs"), &ballot);
    group_text(map, "waiting_for", ballot_describe(&ballot, &ledger->arena));
}

static void pack_votes(Buffer *out, Votes votes) {
    pack_array(out, votes.count);
    for (size_t i = 0; i < votes.count; i++) {
        Group vote = group_begin_map(out);
        row_pack(&VOTE_SHAPE, &votes.items[i], &vote);
        group_end(&vote);
    }
}

static void pack_approval(Ledger *ledger, const Approval *approval, Buffer *out) {
    Group row = group_begin_map(out);
    row_pack(&APPROVAL_SHAPE, approval, &row);
    StoredCall call = ledger_approval_call(ledger, approval);
    pack_text(group_key(&row, "args"), call.args);
    Value parts;
    if (call.parts.data && value_from_json(call.parts, &ledger->arena, &parts, &(Fault){0}))
        group_value(&row, "parts", &parts);
    pack_votes(group_key(&row, "votes"), ledger_votes(ledger, approval));
    add_needs(ledger, &row, approval);
    group_end(&row);
}

/* Returns the id to go on after, or an absent one at the end. */
static Text fill_page(Ledger *ledger, const Selection *selection, int64_t after, Page *page) {
    CLEANUP(rows_deinit)
    Rows rows = ledger_approvals(ledger, selection->request_id, selection->status, after, MAX_PAGE_SCAN + 1);
    Text last = NO_TEXT;
    for (Approval approval; ledger_next_approval(ledger, &rows, &approval); last = approval.id) {
        if (!page_has_room(page))
            return last;
        if (selects(selection, &approval))
            pack_approval(ledger, &approval, group_item(&page->rows));
    }
    return NO_TEXT;
}

bool method_approvals(Rpc *rpc) {
    Params *params = &rpc->params;
    Selection selection = {params_status(params, "status"), params_id(params, "request_id"),
                           params_id(params, "session_id")};
    Text id = params_id(params, "id"), after = params_id(params, "after"), next = NO_TEXT;
    Page page = page_begin(rpc, "approvals", page_limit(params));
    bool wants_outlook = params_flag(params, "outlook", false);
    if (wants_outlook)
        params_require(params, "id", NULL);
    const Approval *named = NULL;
    if (!params_close(params) ||
        ((id.data || after.data) && !(named = find_or_fail(rpc, text_or(id, after)))))
        return false;

    if (!id.data)
        next = fill_page(rpc->ledger, &selection, named ? named->key : 0, &page);
    else if (selects(&selection, named))
        pack_approval(rpc->ledger, named, group_item(&page.rows));
    group_end(&page.rows);
    group_text(&rpc->result, "next", next);
    if (wants_outlook && named && named->status == STATUS_PENDING)
        outlook_pack(group_key(&rpc->result, "outlook"), rpc->ledger, named);
    return true;
}

static bool can_change(Rpc *rpc, Text id, Status from, Status to) {
    if (from == STATUS_PENDING && to == STATUS_REVOKED)
        return FAIL(&rpc->fault, FAULT_INVALID_PARAMS,
                    "`id` names an approval that is still pending; reject it");
    if (!status_can_become(from, to))
        return FAIL(&rpc->fault, FAULT_ALREADY_DECIDED, "%.*s is already %.*s", TEXT_ARGS(id),
                    TEXT_ARGS(status_name(from)));
    return true;
}

static bool vote_yes(Rpc *rpc, Approval *approval, const Author *author) {
    VoteOutcome outcome = ledger_approve(rpc->ledger, approval, author);
    if (outcome == VOTE_COUNTED) {
        group_text(&rpc->result, "status", status_name(approval->status));
        add_needs(rpc->ledger, &rpc->result, approval);
        return true;
    }
    Ballot ballot = ledger_ballot(rpc->ledger, approval);
    return FAIL(&rpc->fault, outcome == VOTE_REPEATED ? FAULT_ALREADY_DECIDED : FAULT_FORBIDDEN,
                "%.*s %s%s: %.*s", TEXT_ARGS(author->person),
                outcome == VOTE_REPEATED ? "has already approved this call" : "may not approve this call",
                text_equal(author->person, author->by)
                    ? ""
                    : " (`by` counts only from an OS user in approvals.vouched_by)",
                TEXT_ARGS(ballot_describe(&ballot, &rpc->ledger->arena)));
}

static bool change_status(Rpc *rpc, Status status) {
    params_require(&rpc->params, "id", NULL);
    Text id = params_id(&rpc->params, "id");
    Author author = author_read(rpc);
    if (!params_close(&rpc->params))
        return false;

    const Grant *grant = status == STATUS_REVOKED ? ledger_find_grant(rpc->ledger, id) : NULL;
    Approval *approval = grant ? NULL : ledger_find_approval(rpc->ledger, id);
    if (!grant && !approval)
        return FAIL(&rpc->fault, FAULT_NOT_FOUND, "there is no approval %s%.*s",
                    status == STATUS_REVOKED ? "or grant " : "", TEXT_ARGS(id));
    if (!can_change(rpc, id, grant ? grant->status : approval->status, status))
        return false;
    if (grant)
        ledger_end_grant(rpc->ledger, grant, status, &author);
    else if (status == STATUS_APPROVED)
        return vote_yes(rpc, approval, &author);
    else if (status == STATUS_REJECTED)
        ledger_reject(rpc->ledger, approval, &author);
    else
        ledger_move_approval(rpc->ledger, approval, status, &author);
    group_text(&rpc->result, "status", status_name(status));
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
