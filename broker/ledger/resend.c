#include "broker/ledger/resend.h"

#include "broker/ledger/attempts.h"
#include "broker/ledger/pauses.h"
#include "proto/wire/pack.h"

/*
 * This catches a worker's mistake, and guards against no attacker, so a short hash with no key will do. It
 * covers the masked arguments, or a reader of the store could test guesses at a secret against it.
 */
static int64_t fingerprint_of(const Check *check, const Arguments *args, Buffer *room) {
    static const uint8_t NO_KEY[crypto_shorthash_KEYBYTES];
    const Call *call = &check->call;
    const Text texts[] = {call->tool,   call->session_id, call->user_id,    call->agent_id,
                          call->action, args->resource,   call->approval_id};
    room->size = 0;
    pack_bool(room, call->is_model);
    pack_texts(room, (TextList){texts, COUNT_OF(texts)});
    pack_texts(room, call->labels);
    pack_value(room, args->redacted.value);
    pack_value(room, check->risk);
    pack_value(room, check->options);
    uint64_t hash;
    crypto_shorthash((uint8_t *)&hash, (const uint8_t *)room->data, room->size, NO_KEY);
    return (int64_t)(le64toh(hash) >> 1);
}

void ledger_keep_answer(Ledger *ledger, const Check *check, const Arguments *args, Text answer,
                        Event *event) {
    event->attempt = check->attempt;
    event->fingerprint = fingerprint_of(check, args, &ledger->room);
    event->answer = answer;
}

/* An erased row has no fingerprint. Under another policy, other parts may have been masked. */
static bool is_same_call(Ledger *ledger, const Check *check, const Event *first) {
    Arguments args = ledger_mask_call(ledger, &check->call);
    if (first->fingerprint == fingerprint_of(check, &args, &ledger->room)) {
        Text known =
            args.secrets.joined.data ? recent_secrets_find(&ledger->recent_secrets, first->salt) : NO_TEXT;
        return !known.data || text_equal(known, args.secrets.joined);
    }
    Arguments as_sent = {.redacted = args.real, .resource = check->call.resource};
    bool was_masked_otherwise =
        !text_equal(first->policy, ledger->active->load.policy) && text_has_mask(first->args);
    return first->fingerprint == fingerprint_of(check, &as_sent, &ledger->room) ||
           ((first->erasure.data || was_masked_otherwise) && text_equal(first->tool, check->call.tool));
}

Resend ledger_resend(Ledger *ledger, const Check *check, Event *first) {
    switch (ledger_find_attempt(ledger, check->call.request_id, check->attempt, first)) {
    case ATTEMPT_NEW:
        return RESEND_UNKNOWN;
    case ATTEMPT_PRUNED:
        return RESEND_PRUNED;
    case ATTEMPT_UNDECIDED:
        return RESEND_TOO_SOON;
    case ATTEMPT_FOUND:
        break;
    }
    if (!is_same_call(ledger, check, first))
        return RESEND_OF_ANOTHER_CALL;
    if (ledger_is_paused(ledger, &check->call) || agent_has_ended(&check->call))
        return RESEND_PAUSED;
    /* The first answer may have been lost because its commit did not reach the disk. */
    ledger->must_sync |= ledger->settings.sync_always || first->approval_id.data || first->grant_id.data;
    return RESEND_ANSWERED;
}
