#include "broker/ledger/differences.h"

#include "broker/ledger/approvals.h"
#include "broker/store/approvals.h"
#include "proto/wire/json.h"

enum {
    MAX_COMPARED_BYTES = 256 << 10,
    MAX_COMPARED_ARGUMENTS = 64,
    MAX_NAME_BYTES = 64,
};

typedef struct Comparison {
    Buffer names;
    size_t same;
} Comparison;

static bool can_compare(const Value *args) {
    return value_is(args, MSGPACK_OBJECT_MAP) && args->via.map.size <= MAX_COMPARED_ARGUMENTS;
}

static void add_name(Comparison *comparison, Text name) {
    buffer_add_text(&comparison->names, comparison->names.size ? TEXT(", ") : TEXT(""));
    text_to_json(&comparison->names, text_cut(name, MAX_NAME_BYTES));
}

static void compare(Comparison *comparison, const Value *now, const Value *before) {
    for (size_t i = 0; i < now->via.map.size; i++) {
        const msgpack_object_kv *member = &now->via.map.ptr[i];
        const Value *earlier = value_find(before, value_text(&member->key));
        if (earlier && value_equal(earlier, &member->val))
            comparison->same++;
        else
            add_name(comparison, value_text(&member->key));
    }
    for (size_t i = 0; i < before->via.map.size; i++)
        if (!value_find(now, value_text(&before->via.map.ptr[i].key)))
            add_name(comparison, value_text(&before->via.map.ptr[i].key));
}

/* Both sets of arguments are masked, so the names are all that this can give away. */
static Text differences_from(Ledger *ledger, const Ruling *ruling, const Approval *approval) {
    const Policy *policy = ledger->active->policy;
    const Call *call = ruling->plan.call;
    Arena *arena = &ledger->arena;
    Value stored;
    Fault fault;
    if (!approval || !approval->size || approval->size > MAX_COMPARED_BYTES ||
        !text_equal(approval->tool, call->tool) || !text_equal(approval->agent_id, call->agent_id) ||
        !text_equal(approval->user_id, call->user_id) ||
        !value_from_json(text_or(ledger_approval_call(ledger, approval).args, TEXT("null")), arena, &stored,
                         &fault) ||
        value_canonicalize(&stored) || !can_compare(&stored))
        return NO_TEXT;
    Comparison comparison = {0};
    compare(&comparison, policy_bound_args(policy, call, ruling->args.redacted.value, arena),
            policy_bound_args(policy, call, &stored, arena));
    /* With nothing in common, it is most likely another call, and no retry. */
    bool is_retry =
        comparison.names.size && (comparison.same || ruling->verdict.code == CODE_APPROVAL_MISMATCH);
    Text sentence = is_retry ? text_format(arena, "It differs in %s from the call that %s.",
                                           buffer_string(&comparison.names),
                                           approval->status == STATUS_APPROVED ? "a person has approved"
                                                                               : "a person was asked about")
                             : NO_TEXT;
    buffer_deinit(&comparison.names);
    return sentence;
}

Text ledger_differences(Ledger *ledger, const Ruling *ruling) {
    const Call *call = ruling->plan.call;
    if (!can_compare(ruling->args.redacted.value))
        return NO_TEXT;
    if (ruling->verdict.code == CODE_APPROVAL_MISMATCH)
        return differences_from(ledger, ruling, ruling->state.approvals->named);
    if (!ruling->verdict.opens_approval)
        return NO_TEXT;
    return differences_from(
        ledger, ruling,
        store_open_approval_of_tool(ledger->store, call->request_id, call->tool, &ledger->arena));
}
