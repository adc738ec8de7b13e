#include "broker/ledger/resend.h"

#include "broker/ledger/pauses.h"
#include "broker/ledger/requests.h"
#include "proto/wire/pack.h"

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

void ledger_keep_answer(Ledger *ledger, const Check *check, Text answer, Event *event) {
    event->attempt = check->attempt;
    event->fingerprint = fingerprint_of(check, &ledger->room);
    event->answer = answer;
}

Resend ledger_resend(Ledger *ledger, const Check *check, Event *first) {
    int64_t request = ledger_request_key(ledger, check->call.request_id);
    if (!store_find_attempt(ledger->store, request, check->attempt, RESEND_REACH, &ledger->arena, first))
        return RESEND_UNKNOWN;
    if (first->fingerprint != fingerprint_of(check, &ledger->room))
        return RESEND_OF_ANOTHER_CALL;
    if (ledger_is_paused(ledger, &check->call))
        return RESEND_PAUSED;
    /* The first answer may have been lost because its commit did not reach the disk. */
    ledger->must_sync |= ledger->settings.sync_always || first->approval_id.data || first->grant_id.data;
    return RESEND_ANSWERED;
}
