#include "broker/ledger/attempt_blocks.h"

#include <stdlib.h>

enum {
    MOST_REQUESTS = 256,
    MOST_BYTES = 24 << 20,
    KEPT_FOR_MS = 5000,
};

static RequestBlocks *find(const LoadedBlocks *loaded, Text request_id) {
    RequestBlocks *blocks = loaded->first;
    while (blocks && !text_equal(blocks->request_id, request_id))
        blocks = blocks->next;
    return blocks;
}

const RequestBlocks *loaded_blocks_find(const LoadedBlocks *loaded, Text request_id) {
    return find(loaded, request_id);
}

static RequestBlocks *add(LoadedBlocks *loaded, Text request_id) {
    if (loaded->requests == MOST_REQUESTS || loaded->bytes > MOST_BYTES)
        loaded_blocks_clear(loaded);
    RequestBlocks *blocks = memory_new(sizeof *blocks);
    *blocks = (RequestBlocks){.next = loaded->first};
    arena_init(&blocks->arena);
    blocks->request_id = text_copy(&blocks->arena, request_id);
    loaded->requests++;
    return loaded->first = blocks;
}

static Rows later_blocks(const RequestBlocks *blocks, Store *store, Text request_id) {
    const AttemptBlock *end = blocks ? (const AttemptBlock *)(blocks->items.data + blocks->items.size) : NULL;
    return store_attempt_blocks(store, request_id, end ? end[-1].last_event : 0);
}

const RequestBlocks *loaded_blocks_update(LoadedBlocks *loaded, Store *store, Text request_id) {
    RequestBlocks *blocks = find(loaded, request_id);
    CLEANUP(rows_deinit) Rows rows = later_blocks(blocks, store, request_id);
    for (AttemptBlock block; rows_next_attempt_block(&rows, &block);) {
        if (!blocks)
            blocks = add(loaded, request_id);
        block.entries = text_copy(&blocks->arena, block.entries);
        buffer_add(&blocks->items, &block, sizeof block);
        loaded->bytes += block.entries.size;
    }
    return blocks;
}

void loaded_blocks_prefetch(const LoadedBlocks *loaded, Store *store, Text request_id) {
    rows_skip(later_blocks(find(loaded, request_id), store, request_id));
}

void loaded_blocks_clear(LoadedBlocks *loaded) {
    for (RequestBlocks *blocks = loaded->first, *next; blocks; blocks = next) {
        next = blocks->next;
        arena_deinit(&blocks->arena);
        buffer_deinit(&blocks->items);
        free(blocks);
    }
    *loaded = (LoadedBlocks){0};
}

void loaded_blocks_clear_if_idle(LoadedBlocks *loaded, Millis now) {
    if (now - loaded->used_at > KEPT_FOR_MS)
        loaded_blocks_clear(loaded);
}
