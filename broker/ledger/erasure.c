/*
 * A step walks events and approvals in the order of their ids and keys, which come from one sequence, so one
 * number says how far it has got. It ends with an audit.erased event that vouches for each row as it now is:
 * `verify` accepts no changed row without that.
 */
#include "broker/ledger/erasure.h"

#include "broker/audit/chain.h"
#include "broker/audit/details.h"
#include "broker/audit/remask.h"
#include "broker/decide/answer.h"
#include "broker/ledger/approvals.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    ROWS_PER_STEP = 500,
    BYTES_PER_STEP = 1 << 20,
    /* Each may take a round trip to the store. The event that lists them must not be cut either. */
    CHANGES_PER_STEP = 32,
};

typedef struct Eraser {
    Ledger *ledger;
    const Erasure *erasure;
    const MaskRules *rules;
    Arena *arena;
    TextList approval_ids; /* of the events that are named */
    size_t lookups;
    Text approvals[CHANGES_PER_STEP];
    size_t approval_count;
    msgpack_object_kv vouchers[CHANGES_PER_STEP];
    uint32_t voucher_count;
    int64_t event_count;
} Eraser;

static int compare_ids(const void *a, const void *b) {
    int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
    return (left > right) - (left < right);
}

static bool is_named(const Erasure *erasure, int64_t id) {
    return bsearch(&id, erasure->events, erasure->event_count, sizeof id, compare_ids);
}

static bool is_about_the_chain(const Event *event) {
    return text_starts_with(event->type, TEXT("audit."));
}

/* A check that named the approval of another call has other arguments. */
static Text approval_of(const Event *event) {
    return text_equal(event->code, code_name(CODE_APPROVAL_MISMATCH)) ? NO_TEXT : event->approval_id;
}

static bool selects(const Eraser *eraser, Text request_id, Text user_id, Text approval_id) {
    const Erasure *erasure = eraser->erasure;
    if (erasure->event_count)
        return approval_id.data && text_list_has(eraser->approval_ids, approval_id);
    return erasure->secrets || (erasure->request_id.data ? text_equal(request_id, erasure->request_id)
                                                         : text_equal(user_id, erasure->user_id));
}

/* The error of a call that was erased as part of an approval's history goes too. */
static bool is_outcome_of_named_call(Eraser *eraser, const Event *event) {
    if (!eraser->erasure->event_count || event->parent_id == NO_NUMBER)
        return false;
    if (is_named(eraser->erasure, event->parent_id))
        return true;
    Event check;
    if (!eraser->approval_ids.count || !text_is(event->type, "tool.failed"))
        return false;
    eraser->lookups++;
    return store_find_event(eraser->ledger->store, event->parent_id, eraser->arena, &check) &&
           selects(eraser, NO_TEXT, NO_TEXT, approval_of(&check));
}

static bool selects_event(Eraser *eraser, const Event *event) {
    return !is_about_the_chain(event) && !text_is(event->erasure, "erased") &&
           (selects(eraser, event->request_id, event->user_id, approval_of(event)) ||
            (eraser->erasure->event_count && is_named(eraser->erasure, event->id)) ||
            is_outcome_of_named_call(eraser, event));
}

/* A rewritten row has no salt, so its call's secrets are remembered under the start of its hash. */
static Text memory_key(const Event *event) {
    return (Text){event->hash.data, event->hash.size < SALT_SIZE ? 0 : SALT_SIZE};
}

static Text masked_outcome(Eraser *eraser, const Event *event) {
    Event check;
    bool has_error = text_is(event->type, "tool.failed") || text_is(event->type, "cost.recorded");
    eraser->lookups += has_error;
    if (!has_error || !store_find_event(eraser->ledger->store, event->parent_id, eraser->arena, &check))
        return remask_outcome(eraser->rules, event->details, false, NO_TEXT, eraser->arena);
    /* From version 2 on, an error has been cleared of all that was masked at the time. */
    bool had_secrets = !event->erasure.data &&
                       (event->hash_version == 1 ? details_say_masked(check.details) || check.erasure.data
                                                 : text_is(check.erasure, "masked"));
    Text secrets = recent_secrets_find(&eraser->ledger->recent_secrets, memory_key(&check));
    return remask_outcome(eraser->rules, event->details, had_secrets, secrets, eraser->arena);
}

static void mask_check(Eraser *eraser, Event *event, Secrets *secrets) {
    event->args = remask_json(eraser->rules, event->args, secrets, eraser->arena);
    if (!secrets->joined.data)
        return;
    /* What 0.1 masked is not known, and may be in the error too. */
    if (event->hash_version > 1 || !details_say_masked(event->details))
        recent_secrets_add(&eraser->ledger->recent_secrets, memory_key(event), secrets);
    event->details = details_with_masked(event->details, eraser->arena);
}

/*
 * The row as it is to be. A version 2 hash covers resource and reason, which were masked when it was written.
 */
static Event rewritten(Eraser *eraser, Event event) {
    Secrets secrets = {0};
    if (event.hash_version == 1) {
        event.resource = mask_text(eraser->rules, event.resource, &secrets, eraser->arena);
        event.reason = mask_text(eraser->rules, event.reason, NULL, eraser->arena);
        if (mask_text(eraser->rules, event.answer, NULL, eraser->arena).data != event.answer.data)
            event.answer = NO_TEXT;
    }
    if (!eraser->erasure->secrets)
        event.args = event.details = NO_TEXT;
    else if (event.decision.data)
        mask_check(eraser, &event, &secrets);
    else if (event.parent_id != NO_NUMBER)
        event.details = masked_outcome(eraser, &event);
    else if (event_type_is_callers(event.type))
        event.details = remask_json(eraser->rules, event.details, NULL, eraser->arena);
    return event;
}

static bool differs(const Event *a, const Event *b) {
    /* In format 1 the fingerprint covers the real arguments. */
    bool can_test_guesses =
        a->hash_version == 1 && a->fingerprint != NO_NUMBER && details_say_masked(a->details);
    return a->args.data != b->args.data || a->details.data != b->details.data ||
           a->resource.data != b->resource.data || a->reason.data != b->reason.data ||
           a->answer.data != b->answer.data || can_test_guesses;
}

/*
 * A version 1 row that had been tampered with must go on failing `verify`. Once rewritten, it keeps its new
 * digest in the place of a payload digest, so that it can be checked again.
 */
static bool is_sound(const Hash *previous, const Event *event, Buffer *room) {
    Hash hash = event->erasure.data ? chain_rewritten_digest(previous, event, room)
                                    : chain_hash(previous, event, room);
    return text_equal(hash_bytes(&hash), event->erasure.data ? event->payload_digest : event->hash);
}

/* A call with no arguments has nothing to erase in its row, but its result may have been observed. */
static bool has_observed_result(Eraser *eraser, const Event *event) {
    if (eraser->erasure->secrets || !text_is(event->decision, "allow"))
        return false;
    eraser->lookups++;
    return store_has_observation(eraser->ledger->store, event->id);
}

static void erase_event(Eraser *eraser, const Event *old) {
    Ledger *ledger = eraser->ledger;
    Event event = rewritten(eraser, *old);
    if (!differs(old, &event) && !has_observed_result(eraser, old))
        return;
    Hash previous = old->hash_version == 1 ? store_previous_hash(ledger->store, old->id) : (Hash){0};
    event.erasure = eraser->erasure->secrets ? TEXT("masked") : TEXT("erased");
    event.salt = NO_TEXT;
    event.fingerprint = NO_NUMBER;
    Hash digest = chain_rewritten_digest(&previous, &event, &ledger->room);
    Hash kept = old->hash_version == 1 ? digest : chain_payload_digest(old, &ledger->room);
    event.payload_digest = hash_bytes(&kept);
    bool vouches = old->hash_version > 1 || is_sound(&previous, old, &ledger->room);
    if (!vouches)
        event.payload_digest = NO_TEXT;
    store_rewrite_event(ledger->store, &event);
    if (event.reason.data != old->reason.data)
        store_replace_note(ledger->store, old, event.reason);
    if (!eraser->erasure->secrets)
        store_erase_observation(ledger->store, event.id);
    eraser->event_count++;
    if (vouches)
        eraser->vouchers[eraser->voucher_count++] =
            (msgpack_object_kv){value_of_text(text_format(eraser->arena, "%" PRId64, event.id)),
                                value_of_text(hash_to_hex(&digest, eraser->arena))};
}

/* Returns the id up to which it has looked, which is `through` if it got there. */
static int64_t erase_events(Eraser *eraser, int64_t after, int64_t through) {
    Event *events = arena_new(eraser->arena, ROWS_PER_STEP * sizeof *events);
    size_t count = 0, bytes = 0;
    {
        EventRange range = {after, through + (through < INT64_MAX), eraser->erasure->request_id,
                            .limit = ROWS_PER_STEP};
        CLEANUP(rows_deinit) Rows rows = store_events(eraser->ledger->store, range);
        for (; count < ROWS_PER_STEP && bytes < BYTES_PER_STEP &&
               rows_keep_event(&rows, eraser->arena, &events[count]);
             count++)
            bytes += events[count].args.size + events[count].details.size;
    }
    for (size_t i = 0; i < count; i++) {
        if (eraser->event_count == CHANGES_PER_STEP || eraser->lookups >= CHANGES_PER_STEP)
            return events[i].id - 1;
        if (selects_event(eraser, &events[i]))
            erase_event(eraser, &events[i]);
    }
    return count == ROWS_PER_STEP || bytes >= BYTES_PER_STEP ? events[count - 1].id : through;
}

static void erase_approval(Eraser *eraser, Approval approval) {
    Ledger *ledger = eraser->ledger;
    bool only_masks = eraser->erasure->secrets;
    Secrets secrets = {0};
    Text note = approval.note, args = only_masks ? ledger_approval_call(ledger, &approval).args : NO_TEXT;
    args = remask_json(eraser->rules, args, &secrets, eraser->arena);
    approval.resource = mask_text(eraser->rules, approval.resource, &secrets, eraser->arena);
    approval.note = mask_text(eraser->rules, note, NULL, eraser->arena);
    if (only_masks ? !secrets.joined.data && approval.note.data == note.data
                   : approval.binding.size != HASH_SIZE)
        return;
    approval.reason = grounds_without_links(approval.reason);
    approval.masked |= secrets.joined.data != NULL;
    /* The binding is a digest of the arguments. */
    approval.binding = only_masks ? approval.binding : TEXT("erased");
    store_rewrite_approval(ledger->store, &approval, args);
    eraser->approvals[eraser->approval_count++] = approval.id;

    /* Nobody can judge a call that they cannot read. */
    Status end = approval.status == STATUS_PENDING ? STATUS_REJECTED : STATUS_REVOKED;
    if ((!only_masks || secrets.gave_up) && status_can_become(approval.status, end))
        ledger_move_approval(ledger, &approval, end, &eraser->erasure->author);
}

typedef struct Approvals {
    Approval items[CHANGES_PER_STEP];
    size_t count;
    int64_t through; /* there are no others up to this key */
} Approvals;

static void select_approvals(Eraser *eraser, int64_t after, Approvals *selected) {
    CLEANUP(rows_deinit)
    Rows rows =
        ledger_approvals(eraser->ledger, eraser->erasure->request_id, STATUS_NONE, after, ROWS_PER_STEP);
    selected->through = INT64_MAX;
    int64_t bytes = 0;
    Approval approval;
    for (size_t seen = 1;
         selected->through == INT64_MAX && rows_next_approval(&rows, eraser->arena, &approval); seen++) {
        if (selects(eraser, approval.request_id, approval.user_id, approval.id)) {
            selected->items[selected->count++] = approval;
            bytes += approval.size;
        }
        if (seen == ROWS_PER_STEP || selected->count == CHANGES_PER_STEP || bytes >= BYTES_PER_STEP)
            selected->through = approval.key;
    }
}

static void prefetch_named(Eraser *eraser) {
    Store *store = eraser->ledger->store;
    if (!store_is_shared(store))
        return;
    store_begin_prefetch(store);
    for (size_t i = 0; i < eraser->erasure->event_count; i++)
        store_find_event(store, eraser->erasure->events[i], eraser->arena, &(Event){0});
    store_end_prefetch(store);
}

/* Notes the approvals of the named events, and the first id that may concern them. */
static bool find_named(Eraser *eraser, int64_t *first, Fault *fault) {
    const Erasure *erasure = eraser->erasure;
    Text *ids = arena_new(eraser->arena, (erasure->event_count + 1) * sizeof *ids);
    eraser->approval_ids.items = ids;
    prefetch_named(eraser);
    *first = erasure->event_count ? erasure->events[0] : 1;
    for (size_t i = 0; i < erasure->event_count; i++) {
        Event event;
        if (!store_find_event(eraser->ledger->store, erasure->events[i], eraser->arena, &event))
            return FAIL(fault, FAULT_NOT_FOUND, "there is no event %" PRId64, erasure->events[i]);
        if (is_about_the_chain(&event))
            return FAIL(fault, FAULT_INVALID_PARAMS, "event %" PRId64 " cannot be erased: `verify` needs it",
                        event.id);
        if (approval_of(&event).data)
            ids[eraser->approval_ids.count++] = event.approval_id;
    }
    /* An approval was opened before the call that spent it. */
    if (eraser->approval_ids.count > CHANGES_PER_STEP)
        *first = 1;
    for (size_t i = 0; i<eraser->approval_ids.count && * first> 1; i++) {
        const Approval *approval = store_find_approval(eraser->ledger->store, ids[i], eraser->arena);
        if (approval && approval->key < *first)
            *first = approval->key;
    }
    return true;
}

static void log_step(Eraser *eraser) {
    const Erasure *erasure = eraser->erasure;
    Details details = {0};
    details_add_flag(&details, "secrets", erasure->secrets);
    details_add_text(&details, "request_id", erasure->request_id);
    details_add_text(&details, "user_id", erasure->user_id);
    details_add_texts(&details, "approvals", (TextList){eraser->approvals, eraser->approval_count},
                      eraser->arena);
    details_add(&details, "events",
                &(Value){.type = MSGPACK_OBJECT_MAP, .via.map = {eraser->voucher_count, eraser->vouchers}});
    Event event = event_of_type(TEXT("audit.erased"));
    event.actor = erasure->author.by;
    event.reason = erasure->author.note;
    event.details = details_to_json(&details, eraser->arena);
    ledger_log(eraser->ledger, &event, erasure->author.caller);
    eraser->ledger->must_sync = true;
}

bool ledger_erase(Ledger *ledger, const Erasure *erasure, int64_t after, ErasureStep *step, Fault *fault) {
    *step = (ErasureStep){.next = ERASURE_SCRUB, .scrub = SCRUB_UNDER_WAY};
    if (after == ERASURE_SCRUB) {
        step->scrub = store_scrub(ledger->store);
        step->is_last = step->scrub == SCRUB_DONE || step->scrub == SCRUB_NOT_POSSIBLE;
        return true;
    }
    if (erasure->event_count)
        qsort(erasure->events, erasure->event_count, sizeof *erasure->events, compare_ids);
    Eraser eraser = {ledger, erasure, &ledger->active->policy->masking, &ledger->arena};
    int64_t first;
    if (!find_named(&eraser, &first, fault))
        return false;
    int64_t from = after == ERASURE_START ? first - 1 : after;
    Approvals *approvals = arena_new(eraser.arena, sizeof *approvals);
    select_approvals(&eraser, from, approvals);
    int64_t through = erase_events(&eraser, from, approvals->through);
    for (size_t i = 0; i < approvals->count && approvals->items[i].key <= through; i++)
        erase_approval(&eraser, approvals->items[i]);

    /* Even if no row is changed, the files may hold copies of rows that were pruned. */
    if (after == ERASURE_START || eraser.event_count || eraser.approval_count) {
        log_step(&eraser);
        store_start_scrub(ledger->store);
    }
    step->events = eraser.event_count;
    step->approvals = (int64_t)eraser.approval_count;
    step->next = through == INT64_MAX ? ERASURE_SCRUB : through;
    return true;
}
