/* Decisions over time, and the tools that were refused, for charts. */
#include "broker/ledger/tally.h"

#include "broker/methods/methods.h"

static void pack_buckets(Buffer *out, const Tally *tally) {
    pack_array(out, tally->bucket_count);
    for (const Bucket *bucket = tally->buckets; bucket < tally->buckets + tally->bucket_count; bucket++) {
        char room[TIME_TEXT_SIZE];
        Group map = group_begin_map(out);
        group_text(&map, "time", timestamp_to_text(bucket->time, room));
        for (Decision decision = 0; decision < DECISION_COUNT; decision++)
            group_integer(&map, decision_name(decision).data, bucket->decisions[decision]);
        group_end(&map);
    }
}

static void pack_refused(Buffer *out, TextList sorted) {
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
    params_require(params, "since", "bucket_ms", NULL);
    Millis since = params_time(params, "since");
    Millis width = params_number(params, "bucket_ms", 1, MAX_DURATION, 1);
    int64_t before = params_number(params, "before", 0, INT64_MAX, INT64_MAX);
    if (!params_close(params))
        return false;
    Tally tally = ledger_tally(rpc->ledger, since, width, before);
    pack_buckets(group_key(&rpc->result, "buckets"), &tally);
    pack_refused(group_key(&rpc->result, "refused"), tally.refused_tools);
    if (tally.next != NO_NUMBER)
        group_integer(&rpc->result, "next", tally.next);
    return true;
}
