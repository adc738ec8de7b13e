#include "broker/audit/rewritten.h"

#include "proto/wire/json.h"

#include <stdlib.h>

void rewritten_add(Rewritten *rewritten, const Hash *previous, const Event *event, Buffer *room) {
    RewrittenRow row = {event->id, 0, event->hash_version == 1,
                        chain_rewritten_digest(previous, event, room)};
    buffer_add(&rewritten->rows, &row, sizeof row);
}

static int compare_with_row(const void *id, const void *row) {
    int64_t left = *(const int64_t *)id, right = ((const RewrittenRow *)row)->id;
    return (left > right) - (left < right);
}

void rewritten_vouch(Rewritten *rewritten, const Event *erased, Arena *arena) {
    Value details;
    Fault fault;
    if (!rewritten->rows.size || !erased->details.data ||
        !value_from_json(erased->details, arena, &details, &fault))
        return;
    const Value *events = value_get(&details, "events");
    for (size_t i = 0; value_is(events, MSGPACK_OBJECT_MAP) && i < events->via.map.size; i++) {
        const msgpack_object_kv *member = &events->via.map.ptr[i];
        int64_t id = strtoll(text_copy(arena, value_text(&member->key)).data, NULL, 10);
        RewrittenRow *row =
            bsearch(&id, rewritten->rows.data, rewritten_count(rewritten), sizeof *row, compare_with_row);
        if (row && !row->voucher && text_equal(value_text(&member->val), hash_to_hex(&row->digest, arena)))
            row->voucher = erased->id;
    }
}
