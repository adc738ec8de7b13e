/*
 * A watcher whose filter names an id is filed under the narrowest such id, so an event need only look under
 * its own ids. The rest are sorted by the types that they want, when an event of each type first comes.
 */
#include "broker/server/watch_index.h"

enum {
    KEYS = 6
};

/* Filters and events have these members in common. The narrowest comes first. */
#define KEYS_OF(it)                                                                                          \
    { (it)->request_id, (it)->session_id, (it)->user_id, (it)->agent_id, (it)->tool, (it)->decision }

/* Tools are compared in any case. Each kind of key has buckets of its own, so no event looks in one twice. */
static struct WatchList *bucket_of(WatchIndex *index, size_t kind, Text key) {
    size_t hash = 0;
    for (size_t i = 0; i < key.size; i++)
        hash = hash * 31 + (uint8_t)ascii_lower(key.data[i]);
    return &index->keyed[hash % (WATCH_BUCKETS / KEYS) * KEYS + kind];
}

static struct WatchList *list_of(WatchIndex *index, const Watch *watch) {
    const Text keys[KEYS] = KEYS_OF(&watch->filter);
    for (size_t kind = 0; kind < KEYS; kind++)
        if (keys[kind].data)
            return bucket_of(index, kind, keys[kind]);
    return &index->unkeyed;
}

void watch_index_deinit(WatchIndex *index) {
    for (size_t i = 0; i < REMEMBERED_TYPES; i++) {
        buffer_deinit(&index->by_type[i].type);
        buffer_deinit(&index->by_type[i].watches);
    }
}

void watch_index_add(WatchIndex *index, Watch *watch) {
    struct WatchList *list = list_of(index, watch);
    LIST_INSERT_HEAD(list, watch, in_index);
    index->count++;
    if (list == &index->unkeyed)
        index->types_seen = 0;
}

void watch_index_remove(WatchIndex *index, Watch *watch) {
    LIST_REMOVE(watch, in_index);
    index->count--;
    if (list_of(index, watch) == &index->unkeyed)
        index->types_seen = 0;
}

static const Buffer *watchers_of_type(WatchIndex *index, Text type) {
    for (size_t i = 0; i < index->types_seen && i < REMEMBERED_TYPES; i++)
        if (text_equal(buffer_text(&index->by_type[i].type), type))
            return &index->by_type[i].watches;
    TypeWatchers *found = &index->by_type[index->types_seen++ % REMEMBERED_TYPES];
    found->type.size = found->watches.size = 0;
    buffer_add_text(&found->type, type);
    Watch *watch;
    LIST_FOREACH (watch, &index->unkeyed, in_index)
        if (filter_wants_type(&watch->filter, type))
            buffer_add(&found->watches, &watch, sizeof(Watch *));
    return &found->watches;
}

void watch_index_visit(WatchIndex *index, const Event *event, void (*visit)(Watch *watch, void *context),
                       void *context) {
    const Text keys[KEYS] = KEYS_OF(event);
    for (size_t kind = 0; kind < KEYS; kind++) {
        Watch *watch = keys[kind].data ? LIST_FIRST(bucket_of(index, kind, keys[kind])) : NULL;
        for (; watch; watch = LIST_NEXT(watch, in_index))
            if (filter_passes(&watch->filter, event))
                visit(watch, context);
    }
    const Buffer *list = watchers_of_type(index, event->type);
    Watch *const *watches = (Watch *const *)list->data;
    for (size_t i = 0; i < list->size / sizeof(Watch *); i++)
        if (filter_passes(&watches[i]->filter, event))
            visit(watches[i], context);
}

void watch_index_drain(WatchIndex *index, void (*visit)(Watch *watch, void *context), void *context) {
    for (size_t i = 0; i <= WATCH_BUCKETS; i++) {
        const struct WatchList *list = i < WATCH_BUCKETS ? &index->keyed[i] : &index->unkeyed;
        while (!LIST_EMPTY(list))
            visit(LIST_FIRST(list), context);
    }
}
