/* Decisions over time, and the tools that were refused, for charts. One call reads a bounded stretch of the
 * log. */
#include "broker/methods/methods.h"

#include <stdlib.h>

enum {
    STRETCH = 20000
};

typedef struct Bucket {
    Millis time;
    int64_t decisions[DECISION_COUNT];
} Bucket;

static void pack_bucket(Group *buckets, const Bucket *bucket) {
    if (bucket->time == NO_NUMBER)
        return;
    char room[TIME_TEXT_SIZE];
    Group map = group_begin_map(group_item(buckets));
    group_text(&map, "time", timestamp_to_text(bucket->time, room));
    for (Decision decision = 0; decision < DECISION_COUNT; decision++)
        group_integer(&map, decision_name(decision).data, bucket->decisions[decision]);
    group_end(&map);
}

/* Returns the tool of each refused call. */
static TextList pack_buckets(Buffer *out, Rows *rows, Millis width, Text *refused, Arena *arena) {
    size_t refusals = 0;
    Group buckets = group_begin_array(out);
    Bucket bucket = {.time = NO_NUMBER};
    for (Event event; rows_next_decision(rows, &event);) {
        if (event.time - event.time % width != bucket.time) {
            pack_bucket(&buckets, &bucket);
            bucket = (Bucket){.time = event.time - event.time % width};
        }
        for (Decision decision = 0; decision < DECISION_COUNT; decision++)
            bucket.decisions[decision] += text_equal(event.decision, decision_name(decision));
        if (text_is(event.type, "tool.blocked"))
            refused[refusals++] = text_copy(arena, event.tool);
    }
    pack_bucket(&buckets, &bucket);
    group_end(&buckets);
    return (TextList){refused, refusals};
}

static int compare_texts(const void *a, const void *b) {
    return text_compare(*(const Text *)a, *(const Text *)b);
}

static void pack_runs(Buffer *out, TextList sorted) {
    Group list = group_begin_array(out);
    for (size_t start = 0, end = 0; start < sorted.count; start = end) {
        while (end < sorted.count && text_equal(sorted.items[start], sorted.items[end]))
            end++;
        Group map = group_begin_map(group_item(&list));
        group_text(&map, "tool", sorted.items[start]);
        group_integer(&map, "calls", (int64_t)(end - start));
        group_end(&map);
    }
    group_end(&list);
}

bool method_tally(Rpc *rpc) {
    Params *params = &rpc->params;
    Ledger *ledger = rpc->ledger;
    params_require(params, "since", "bucket_ms", NULL);
    Millis since = params_time(params, "since"),
           width = params_number(params, "bucket_ms", 1, MAX_DURATION, 1);
    int64_t before = params_number(params, "before", 0, INT64_MAX, INT64_MAX);
    if (!params_close(params))
        return false;
    if (before > ledger->head.id)
        before = ledger->head.id + 1;
    int64_t too_old = store_last_event_before(ledger->store, since), after = before - 1 - STRETCH;

    CLEANUP(memory_release) Text *tools = memory_new(STRETCH * sizeof *tools);
    CLEANUP(rows_deinit)
    Rows rows = store_decisions(ledger->store, after > too_old ? after : too_old, before);
    TextList refused = pack_buckets(group_key(&rpc->result, "buckets"), &rows, width, tools, &ledger->arena);
    qsort(tools, refused.count, sizeof *tools, compare_texts);
    pack_runs(group_key(&rpc->result, "refused"), refused);
    if (after > too_old)
        group_integer(&rpc->result, "next", after + 1);
    return true;
}
