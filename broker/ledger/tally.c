#include "broker/ledger/tally.h"

#include <stdlib.h>

enum {
    MAX_EVENTS = 20000
};

static void count_decision(Tally *tally, const Event *event, Millis bucket_width) {
    Millis time = event->time - event->time % bucket_width;
    if (!tally->bucket_count || tally->buckets[tally->bucket_count - 1].time != time)
        tally->buckets[tally->bucket_count++] = (Bucket){.time = time};
    Bucket *bucket = &tally->buckets[tally->bucket_count - 1];
    for (Decision decision = 0; decision < DECISION_COUNT; decision++)
        bucket->decisions[decision] += text_equal(event->decision, decision_name(decision));
}

static int compare_texts(const void *a, const void *b) {
    return text_compare(*(const Text *)a, *(const Text *)b);
}

Tally ledger_tally(Ledger *ledger, Millis since, Millis bucket_width, int64_t before) {
    if (before > ledger->head.id)
        before = ledger->head.id + 1;
    int64_t too_old = store_last_event_before(ledger->store, since), after = before - 1 - MAX_EVENTS;
    Text *tools = arena_new(&ledger->arena, MAX_EVENTS * sizeof *tools);
    Tally tally = {.buckets = arena_new(&ledger->arena, MAX_EVENTS * sizeof(Bucket)),
                   .refused_tools = {tools, 0},
                   .next = after > too_old ? after + 1 : NO_NUMBER};
    CLEANUP(rows_deinit)
    Rows rows = store_decisions(ledger->store, after > too_old ? after : too_old, before);
    for (Event event; rows_next_decision(&rows, &event);) {
        count_decision(&tally, &event, bucket_width);
        if (text_is(event.type, "tool.blocked"))
            tools[tally.refused_tools.count++] = text_lower(&ledger->arena, event.tool);
    }
    qsort(tools, tally.refused_tools.count, sizeof *tools, compare_texts);
    return tally;
}
