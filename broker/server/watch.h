/* One watcher, as watches.c and watch_index.c share it. */
#pragma once

#include "broker/methods/filter.h"

#include <sys/queue.h>

typedef struct Connection Connection;

typedef enum WatchState {
    WATCH_IDLE,    /* not yet started, or its connection is going */
    WATCH_LIVE,    /* it has had all that the live watchers have, and is in the index */
    WATCH_BEHIND,  /* it is in the queue of those that read the log for themselves */
    WATCH_BLOCKED, /* its peer has yet to take what was sent */
} WatchState;

typedef struct Watch {
    Connection *connection;
    Arena arena;
    Filter filter;
    WatchState state;
    int64_t cursor; /* it wants no event up to here; this is not kept up while it is live */
    Buffer out;     /* for the stretch that is being read */

    LIST_ENTRY(Watch) in_index;
    TAILQ_ENTRY(Watch) in_queue;
} Watch;
