/* Peers that follow the log. Each has a cursor and no queue, so a slow one costs nothing and misses nothing.
 */
#pragma once

#include "broker/server/connection.h"

typedef struct Watch Watch;

Watch *watch_new(const Filter *filter, int64_t after);
/* Gives it to the connection, in place of any before. */
void watch_start(Watch *watch, Connection *connection);
void watch_free(Watch *watch);

/* Sends each the next stretch of the log. Returns whether any could take more at once. */
bool watches_follow(Server *server, Store *store, int64_t head);
