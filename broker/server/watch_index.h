/* Finds the watchers that want an event, without looking at the others. */
#pragma once

#include "broker/server/watch.h"

enum {
    WATCH_BUCKETS = 4096,
    REMEMBERED_TYPES = 16,
};

/* Those of the unkeyed watchers that want a type of event. */
typedef struct TypeWatchers {
    Buffer type;
    Buffer watches; /* of pointers */
} TypeWatchers;

/* A zeroed one is empty. */
typedef struct WatchIndex {
    LIST_HEAD(WatchList, Watch) keyed[WATCH_BUCKETS]; /* by an id that their filter names */
    struct WatchList unkeyed;
    TypeWatchers by_type[REMEMBERED_TYPES];
    size_t types_seen; /* since the unkeyed ones last changed */
    size_t count;
} WatchIndex;

void watch_index_deinit(WatchIndex *index);
void watch_index_add(WatchIndex *index, Watch *watch);
void watch_index_remove(WatchIndex *index, Watch *watch);

/* The visitor must not change the index. */
void watch_index_visit(WatchIndex *index, const Event *event, void (*visit)(Watch *watch, void *context),
                       void *context);
/* Visits them all. This visitor must remove the one that it is given. */
void watch_index_drain(WatchIndex *index, void (*visit)(Watch *watch, void *context), void *context);
