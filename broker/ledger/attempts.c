#include "broker/ledger/attempts.h"

#include "broker/decide/answer.h"
#include "broker/ledger/requests.h"
#include "broker/store/attempts.h"

#include <arpa/inet.h>
#include <stdlib.h>

enum {
    /* One event in 2^11 looks at whether its request is due a block. */
    SAMPLE_BITS = 11,
    LEAST_EVENTS_IN_BLOCK = 1024,
    MOST_EVENTS_IN_BLOCK = 32768,
    LONG_LIVED_REQUESTS_PER_PRUNE = 4,
};

/* Stepping by this spreads the samples evenly, even over requests that take turns. It is 2^64 / phi. */
#define SAMPLE_STRIDE UINT64_C(0x9e3779b97f4a7c15)

/* Stored in blocks, so it has no secret and must not change. A chosen collision only slows its own request.
 */
static uint64_t hash_of(Text attempt) {
    static const uint8_t NO_KEY[crypto_shorthash_KEYBYTES];
    uint8_t bytes[crypto_shorthash_BYTES];
    crypto_shorthash(bytes, (const uint8_t *)attempt.data, attempt.size, NO_KEY);
    uint64_t hash = 0;
    for (size_t i = 0; i < sizeof bytes; i++)
        hash = hash << 8 | bytes[i];
    return hash;
}

/* Both are big-endian, so memcmp() sorts by hash. Of the event's id, the block's last event supplies the high
 * half. */
typedef struct Entry {
    uint32_t hash, event;
} Entry;

static void add_entry(Buffer *entries, const AttemptRow *row) {
    Entry entry = {htonl((uint32_t)hash_of(row->attempt)), htonl((uint32_t)row->event)};
    buffer_add(entries, &entry, sizeof entry);
}

static int compare_entries(const void *a, const void *b) {
    return memcmp(a, b, sizeof(Entry));
}

static AttemptBlock sorted_block(Buffer *entries, int64_t last_event) {
    if (!entries->size)
        return (AttemptBlock){last_event, TEXT("")};
    qsort(entries->data, entries->size / sizeof(Entry), sizeof(Entry), compare_entries);
    return (AttemptBlock){last_event, buffer_text(entries)};
}

/* The events after a request's last block. */
typedef struct Tail {
    Buffer entries;
    int64_t length, last_event;
} Tail;

static void tail_deinit(Tail *tail) {
    buffer_deinit(&tail->entries);
}

static Tail read_tail(Store *store, Text request_id) {
    Tail tail = {0};
    CLEANUP(rows_deinit) Rows rows = store_unindexed_attempts(store, request_id, MOST_EVENTS_IN_BLOCK);
    for (AttemptRow row; rows_next_unindexed_attempt(&rows, &row); tail.length++) {
        tail.last_event = row.event;
        if (row.attempt.data)
            add_entry(&tail.entries, &row);
    }
    return tail;
}

static void index_tail(Store *store, Text request_id, int64_t least_events) {
    CLEANUP(tail_deinit) Tail tail = read_tail(store, request_id);
    if (tail.length >= least_events)
        store_add_attempt_block(store, request_id, sorted_block(&tail.entries, tail.last_event));
}

/* A part of OpenAttempts.texts. */
typedef struct Span {
    size_t start, size;
} Span;

/* An answer of the open batch, whose event a shared store cannot give back yet. */
typedef struct OpenAttempt {
    uint64_t hash;
    int64_t request, event, count, fingerprint;
    Span answer, salt;
} OpenAttempt;

static Span keep_text(OpenAttempts *open, Text text) {
    Span span = {open->texts.size, text.size};
    if (text.size)
        buffer_add_text(&open->texts, text);
    return span;
}

static Text kept_text(const OpenAttempts *open, Span span, Arena *arena) {
    return span.size ? text_copy(arena, (Text){open->texts.data + span.start, span.size}) : NO_TEXT;
}

static OpenAttempts *open_attempts(Ledger *ledger) {
    OpenAttempts *open = &ledger->open_attempts;
    if (open->batch != ledger->batch)
        open->items.size = open->texts.size = 0;
    open->batch = ledger->batch;
    return open;
}

void ledger_note_attempt(Ledger *ledger, const Event *event, int64_t request) {
    OpenAttempts *open = open_attempts(ledger);
    if (event->attempt.data) {
        OpenAttempt noted = {hash_of(event->attempt),
                             request,
                             event->id,
                             event->count,
                             event->fingerprint,
                             keep_text(open, event->answer),
                             keep_text(open, event->salt)};
        buffer_add(&open->items, &noted, sizeof noted);
    }
    ledger->attempt_sample += SAMPLE_STRIDE;
    if (ledger->attempt_sample >> (64 - SAMPLE_BITS) == 0)
        index_tail(ledger->store, event->request_id, LEAST_EVENTS_IN_BLOCK);
}

static bool find_in_open_batch(Ledger *ledger, int64_t request, uint64_t hash, Event *event) {
    const OpenAttempts *open = open_attempts(ledger);
    for (size_t i = open->items.size / sizeof(OpenAttempt); i-- > 0;) {
        const OpenAttempt *noted = (const OpenAttempt *)open->items.data + i;
        if (noted->hash != hash || noted->request != request)
            continue;
        /* Only an allow can do without a kept answer. */
        *event = (Event){.id = noted->event,
                         .decision = decision_name(DECISION_ALLOW),
                         .count = noted->count,
                         .fingerprint = noted->fingerprint};
        event->answer = kept_text(open, noted->answer, &ledger->arena);
        event->salt = kept_text(open, noted->salt, &ledger->arena);
        return true;
    }
    return false;
}

/* A request's attempts that are stored but in no block, as of this batch. */
typedef struct CachedTail {
    AttemptBlock block;
    bool has_blocks; /* before it */
    bool is_incomplete;
} CachedTail;

void ledger_prefetch_attempts(Ledger *ledger, Text request_id) {
    rows_skip(store_unindexed_attempts(ledger->store, request_id, MOST_EVENTS_IN_BLOCK));
    loaded_blocks_prefetch(&ledger->attempt_blocks, ledger->store, request_id);
}

/* The blocks are brought up to date after the tail is read, so one that another host adds leaves no gap. */
static const CachedTail *load_tail(Ledger *ledger, Text request_id) {
    bool is_new;
    CachedTail *cached =
        cache_get(&ledger->cache, (CacheKey){CACHED_ATTEMPTS, (int64_t)ledger->batch, request_id},
                  sizeof *cached, &is_new);
    if (!is_new)
        return cached;
    CLEANUP(tail_deinit) Tail tail = read_tail(ledger->store, request_id);
    cached->block = sorted_block(&tail.entries, tail.last_event);
    cached->block.entries = cache_copy(&ledger->cache, cached->block.entries);
    cached->has_blocks = loaded_blocks_update(&ledger->attempt_blocks, ledger->store, request_id);
    cached->is_incomplete = tail.length == MOST_EVENTS_IN_BLOCK;
    if (cached->is_incomplete)
        store_add_attempt_block(ledger->store, request_id, cached->block);
    return cached;
}

/* Hashes are spread evenly, so an entry is close to where its hash alone would put it. The hash found there
 * corrects that guess. */
static size_t first_entry_from(const Entry *entries, size_t count, uint32_t hash) {
    size_t at = (size_t)((uint64_t)hash * count >> 32);
    if (at < count) {
        int64_t closer =
            (int64_t)at + ((int64_t)hash - ntohl(entries[at].hash)) * (int64_t)count / (INT64_C(1) << 32);
        at = closer >= 0 && closer < (int64_t)count ? (size_t)closer : at;
    }
    while (at > 0 && ntohl(entries[at - 1].hash) >= hash)
        at--;
    while (at < count && ntohl(entries[at].hash) < hash)
        at++;
    return at;
}

static AttemptSearch search_block(Ledger *ledger, AttemptBlock block, Text attempt, uint32_t hash,
                                  Event *event) {
    const Entry *entries = (const Entry *)block.entries.data;
    size_t count = block.entries.size / sizeof *entries, first = first_entry_from(entries, count, hash),
           end = first;
    while (end < count && ntohl(entries[end].hash) == hash)
        end++;
    while (end-- > first) {
        int64_t id = block.last_event - (uint32_t)((uint32_t)block.last_event - ntohl(entries[end].event));
        if (!store_find_event(ledger->store, id, &ledger->arena, event))
            return ATTEMPT_PRUNED;
        if (text_equal(event->attempt, attempt))
            return ATTEMPT_FOUND;
    }
    return ATTEMPT_NEW;
}

static AttemptSearch search_blocks(Ledger *ledger, Text request_id, Text attempt, uint32_t hash,
                                   Event *event) {
    const RequestBlocks *blocks = loaded_blocks_find(&ledger->attempt_blocks, request_id);
    if (!blocks)
        blocks = loaded_blocks_update(&ledger->attempt_blocks, ledger->store, request_id);
    ledger->attempt_blocks.used_at = ledger->now;
    AttemptSearch search = ATTEMPT_NEW;
    for (size_t i = blocks ? blocks->items.size / sizeof(AttemptBlock) : 0; i-- > 0 && search == ATTEMPT_NEW;)
        search = search_block(ledger, ((const AttemptBlock *)blocks->items.data)[i], attempt, hash, event);
    return search;
}

AttemptSearch ledger_find_attempt(Ledger *ledger, Text request_id, Text attempt, Event *event) {
    uint64_t hash = hash_of(attempt);
    if (find_in_open_batch(ledger, ledger_request_key(ledger, request_id), hash, event))
        return ATTEMPT_FOUND;
    const CachedTail *tail = load_tail(ledger, request_id);
    AttemptSearch search = search_block(ledger, tail->block, attempt, (uint32_t)hash, event);
    if (search == ATTEMPT_NEW && tail->has_blocks)
        search = search_blocks(ledger, request_id, attempt, (uint32_t)hash, event);
    return search == ATTEMPT_NEW && tail->is_incomplete ? ATTEMPT_UNDECIDED : search;
}

void ledger_index_attempts_through(Ledger *ledger, int64_t through) {
    CLEANUP(buffer_deinit) Buffer entries = {0};
    CLEANUP(rows_deinit) Rows rows = store_attempts_to_prune(ledger->store, through);
    AttemptRow row;
    int long_lived = 0;
    for (bool has_row = rows_next_attempt_to_prune(&rows, &row); has_row; entries.size = 0) {
        AttemptRow last = row;
        last.request_id = text_copy(&ledger->arena, row.request_id);
        for (; has_row && text_equal(row.request_id, last.request_id);
             has_row = rows_next_attempt_to_prune(&rows, &row)) {
            add_entry(&entries, &row);
            last.event = row.event;
        }
        /* A request that goes on for years would otherwise gain a tiny block with each step of pruning. */
        if (last.outlives_pruning && long_lived++ < LONG_LIVED_REQUESTS_PER_PRUNE)
            index_tail(ledger->store, last.request_id, 1);
        else
            store_add_attempt_block(ledger->store, last.request_id, sorted_block(&entries, last.event));
    }
}
