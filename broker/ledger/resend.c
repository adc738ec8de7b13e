#include "broker/ledger/resend.h"

#include "broker/ledger/pauses.h"
#include "broker/ledger/requests.h"
#include "proto/wire/scan.h"

enum {
    RESEND_REACH = 1000
};

/* This catches a worker's mistake, and guards against no attacker, so a short hash with no secret will do. */
static int64_t fingerprint_of(const Check *check, Buffer *room) {
    static const uint8_t NO_KEY[crypto_shorthash_KEYBYTES];
    const Call *call = &check->call;
    const Text texts[] = {call->tool,   call->session_id, call->user_id,    call->agent_id,
                          call->action, call->resource,   call->approval_id};
    room->size = 0;
    pack_bool(room, call->is_model);
    pack_texts(room, (TextList){texts, COUNT_OF(texts)});
    pack_texts(room, call->labels);
    pack_value(room, call->args);
    pack_value(room, check->risk);
    pack_value(room, check->options);
    uint64_t hash;
    crypto_shorthash((uint8_t *)&hash, (const uint8_t *)room->data, room->size, NO_KEY);
    return (int64_t)(le64toh(hash) >> 1);
}

void ledger_keep_answer(Ledger *ledger, const Check *check, const Ruling *ruling, Event *event) {
    event->attempt = check->attempt;
    event->fingerprint = fingerprint_of(check, &ledger->room);
    /* The row itself holds all of a plain allow. */
    if (!ruling->verdict.code && !ruling->verdict.tiers.count)
        return;
    ledger->room.size = 0;
    Group answer = group_begin_map(&ledger->room);
    answer_pack(&answer, &ruling->verdict, &ruling->plan, &ledger->arena);
    group_end(&answer);
    event->answer = text_copy(&ledger->arena, buffer_text(&ledger->room));
}

static void repeat_answer(Ledger *ledger, const Event *event, Group *result) {
    Value answer;
    Scan scan = {0};
    if (scan_message(&scan, event->answer, REQUEST_BOUNDS) == SCAN_COMPLETE &&
        value_decode(event->answer, &ledger->arena, &answer) && value_is(&answer, MSGPACK_OBJECT_MAP)) {
        for (size_t i = 0; i < answer.via.map.size; i++) {
            pack_value(group_item(result), &answer.via.map.ptr[i].key);
            pack_value(result->out, &answer.via.map.ptr[i].val);
        }
    } else {
        group_text(result, "decision", event->decision);
        if (event->count != NO_NUMBER)
            group_integer(result, "count", event->count);
    }
    group_integer(result, "event_id", event->id);
    group_bool(result, "repeated", true);
}

Resend ledger_resend(Ledger *ledger, const Check *check, Group *result) {
    Event event;
    int64_t request = ledger_request_key(ledger, check->call.request_id);
    if (!store_find_attempt(ledger->store, request, check->attempt, RESEND_REACH, &ledger->arena, &event))
        return RESEND_UNKNOWN;
    if (event.fingerprint != fingerprint_of(check, &ledger->room))
        return RESEND_OF_ANOTHER_CALL;
    if (ledger_is_paused(ledger, &check->call))
        return RESEND_PAUSED;
    /* The first answer may have been lost because its commit did not reach the disk. */
    ledger->must_sync |= ledger->settings.sync_always || event.approval_id.data || event.grant_id.data;
    repeat_answer(ledger, &event, result);
    return RESEND_ANSWERED;
}
