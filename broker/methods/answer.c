#include "broker/methods/answer.h"

#include "proto/wire/scan.h"

void group_quantity(Group *map, const char *key, const Clause *limit, int64_t quantity) {
    if (limit->kind == CLAUSE_MAX_AMOUNT)
        pack_amount(group_key(map, key), quantity);
    else
        group_integer(map, key, quantity);
}

static void pack_exceeded(Buffer *out, const Finding *finding) {
    Group limit = group_begin_map(out);
    group_text(&limit, "name", finding->clause->name);
    group_string(&limit, "kind", limit_kind(finding->clause));
    group_quantity(&limit, "used", finding->clause, finding->used);
    group_quantity(&limit, "max", finding->clause, finding->maximum);
    if (finding->clause->window)
        group_integer(&limit, "window_ms", finding->clause->window);
    group_end(&limit);
}

static void pack_refusal(Group *result, const Verdict *verdict, const Plan *plan, Arena *arena) {
    Text reason = verdict_reason(verdict, plan, arena);
    group_text(result, "code", code_name(verdict->code));
    group_text(result, "reason", reason);
    group_text(result, "message", verdict_message(verdict, plan, reason, arena));
    group_text(result, "provenance", verdict_provenance(verdict, arena));
    if (verdict->cause)
        group_text(result, "rule", verdict->cause->clause->name);
    if (verdict->cause && verdict->code == CODE_LIMIT_EXCEEDED)
        pack_exceeded(group_key(result, "limit"), verdict->cause);
    if (verdict->retry_after != NO_NUMBER)
        group_integer(result, "retry_after_ms", verdict->retry_after);
    if (verdict->code == CODE_APPROVAL_REQUIRED)
        group_text(result, "requirement", verdict_requirement(verdict));
}

void answer_pack(Group *result, const Verdict *verdict, const Plan *plan, Arena *arena) {
    group_text(result, "decision", decision_name(code_decision(verdict->code)));
    if (verdict->code)
        pack_refusal(result, verdict, plan, arena);
    if (verdict->count != NO_NUMBER)
        group_integer(result, "count", verdict->count);
    if (!verdict->code && plan->observe.count)
        pack_texts(group_key(result, "observe"), plan->observe);
    if (verdict->tiers.count)
        group_text(result, "tier", verdict->tiers.items[0]);
    if (verdict->approval)
        group_text(result, "approval_id", verdict->approval->id);
    if (verdict->grant)
        group_text(result, "grant_id", verdict->grant->id);
}

Text answer_to_keep(const Group *result, const Verdict *verdict, Arena *arena) {
    uint32_t in_the_row = verdict->count == NO_NUMBER ? 1 : 2;
    if (result->count == in_the_row)
        return NO_TEXT;
    group_end(result);
    return text_copy(arena, (Text){result->out->data + result->start, result->out->size - result->start});
}

void answer_repeat(Group *result, const Event *first, Arena *arena) {
    Value answer;
    Scan scan = {0};
    if (scan_message(&scan, first->answer, REQUEST_BOUNDS) == SCAN_COMPLETE &&
        value_decode(first->answer, arena, &answer) && value_is(&answer, MSGPACK_OBJECT_MAP)) {
        for (size_t i = 0; i < answer.via.map.size; i++) {
            pack_value(group_item(result), &answer.via.map.ptr[i].key);
            pack_value(result->out, &answer.via.map.ptr[i].val);
        }
    } else {
        group_text(result, "decision", first->decision);
        if (first->count != NO_NUMBER)
            group_integer(result, "count", first->count);
    }
    group_integer(result, "event_id", first->id);
    group_bool(result, "repeated", true);
}
