#include "broker/audit/verify.h"

#include "broker/audit/rewritten.h"
#include "broker/store/control.h"
#include "proto/wire/json.h"

#include <inttypes.h>
#include <sodium.h>

enum {
    PAGE_EVENTS = 1000
};

#define BROKEN(walk, ...) FAIL(&(walk)->report.problem, FAULT_STORE_FAILED, __VA_ARGS__)

typedef struct Walk {
    ChainReport report;
    const Hash *noted;
    bool start_is_vouched;
    bool is_past_version_1;
    Rewritten rewritten;
    Buffer room;
    Arena arena;
} Walk;

/* Whoever deletes the oldest events can move the start too, but not the sealed row that tells where it is. */
static bool vouches_for_start(Walk *walk, const Event *pruned) {
    Value details = {0};
    Fault fault;
    arena_clear(&walk->arena);
    const Link *start = &walk->report.start;
    return value_from_json(pruned->details, &walk->arena, &details, &fault) &&
           value_integer(value_get(&details, "through")) == start->id &&
           text_equal(value_text(value_get(&details, "hash")), hash_to_hex(&start->hash, &walk->arena));
}

static bool follow(Walk *walk, const Event *event) {
    Link *head = &walk->report.head;
    if (event->id <= head->id)
        return BROKEN(walk, "event %" PRId64 " lies before the start of the chain", event->id);
    if (event->id - 1 == head->id + 1)
        return BROKEN(walk, "event %" PRId64 " is missing", head->id + 1);
    if (event->id - 1 != head->id)
        return BROKEN(walk, "events %" PRId64 " to %" PRId64 " are missing", head->id + 1, event->id - 1);
    Hash hash = chain_hash(&head->hash, event, &walk->room);
    walk->is_past_version_1 |= event->hash_version != 1;
    if (event->erasure.data && !walk->is_past_version_1 && event->hash.size == HASH_SIZE)
        memcpy(hash.bytes, event->hash.data, HASH_SIZE);
    if (!text_equal(hash_bytes(&hash), event->hash))
        return BROKEN(walk, "event %" PRId64 " does not match its hash", event->id);
    if (event->erasure.data)
        rewritten_add(&walk->rewritten, &head->hash, event, &walk->room);

    *head = (Link){event->id, event->time, hash};
    if (walk->noted && text_equal(hash_bytes(walk->noted), event->hash))
        walk->report.noted_at = event->id;
    if (text_is(event->type, "audit.pruned"))
        walk->start_is_vouched = vouches_for_start(walk, event);
    if (text_is(event->type, "audit.erased")) {
        arena_clear(&walk->arena);
        rewritten_vouch(&walk->rewritten, event, &walk->arena);
    }
    return true;
}

static bool follow_all(Walk *walk, Store *store) {
    EventRange page = {.after = INT64_MIN, .before = INT64_MAX, .limit = PAGE_EVENTS};
    for (int64_t count = PAGE_EVENTS; count == PAGE_EVENTS; page.after = walk->report.head.id) {
        CLEANUP(rows_deinit) Rows rows = store_events(store, page);
        count = 0;
        for (Event event; rows_next_event(&rows, &event); count++)
            if (!follow(walk, &event))
                return false;
    }
    return true;
}

static bool check_ends(Walk *walk, Store *store) {
    const ChainReport *report = &walk->report;
    if (!walk->start_is_vouched)
        return BROKEN(walk, "it starts at event %" PRId64 ", and no audit.pruned event accounts for that",
                      report->start.id + 1);
    int64_t named = store_last_event_named(store);
    if (named > report->head.id)
        return BROKEN(walk, "it is cut off after event %" PRId64 ", for the store refers to event %" PRId64,
                      report->head.id, named);
    if (walk->noted && report->noted_at == NO_NUMBER)
        return BROKEN(walk, "no event has the noted hash, so it has been cut off or rewritten%s",
                      report->start.id ? ", or that event has been pruned" : "");
    return true;
}

static bool check_rewritten(Walk *walk) {
    ChainReport *report = &walk->report;
    report->erased = (int64_t)rewritten_count(&walk->rewritten);
    for (size_t i = 0; i < rewritten_count(&walk->rewritten); i++) {
        const RewrittenRow *row = rewritten_at(&walk->rewritten, i);
        if (!row->voucher)
            return BROKEN(walk,
                          "event %" PRId64 " has been altered, and no audit.erased event accounts for that",
                          row->id);
        if (row->is_version_1 && row->id <= report->noted_at && row->voucher > report->noted_at)
            report->unproven_through = row->id;
    }
    return true;
}

/* An event's hash covers its policy's digest, and so through this the text. */
static bool check_policies(Walk *walk, Store *store) {
    CLEANUP(rows_deinit) Rows rows = store_policy_texts(store);
    for (Text digest, source; rows_next_policy_text(&rows, &digest, &source);)
        if (!source_has_digest(source, digest, &walk->arena))
            return BROKEN(walk, "the text of policy %.*s has been altered or removed", TEXT_ARGS(digest));
    return true;
}

ChainReport chain_verify(Store *store, const Hash *noted) {
    Link start = store_anchor(store);
    Walk walk = {{start, start, NO_NUMBER}, noted};
    walk.start_is_vouched = start.id == 0 && sodium_is_zero(start.hash.bytes, HASH_SIZE);
    arena_init(&walk.arena);
    if (follow_all(&walk, store) && check_ends(&walk, store) && check_rewritten(&walk))
        check_policies(&walk, store);
    arena_deinit(&walk.arena);
    buffer_deinit(&walk.room);
    buffer_deinit(&walk.rewritten.rows);
    return walk.report;
}
