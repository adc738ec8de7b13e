/* Peers that follow the log. Each has a cursor and no queue, so a slow one costs nothing and misses nothing.
 */
#pragma once

#include "broker/ledger/ledger.h"
#include "broker/server/watch_index.h"

typedef struct Watches {
    WatchIndex live;
    int64_t cursor; /* the last event that the live ones have been offered */
    TAILQ_HEAD(, Watch) behind;
} Watches;

void watches_init(Watches *watches);
void watches_deinit(Watches *watches);

Watch *watch_new(const Filter *filter, int64_t after);
/* Gives it to the connection, in place of any before. */
void watch_start(Watch *watch, Connection *connection);
/* Says that its connection has sent all that it had. */
void watch_unblock(Watch *watch);
/* Takes NULL. */
void watch_free(Watch *watch);

bool watches_want_events(const Watches *watches);
/* Sends on the next stretch of the log. Returns whether there is more to send at once. */
bool watches_follow(Watches *watches, Ledger *ledger, int64_t head);
