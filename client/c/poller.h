/* One descriptor that an event loop can watch in place of a changing socket and a timer. */
#pragma once

#include "proto/base/timestamp.h"

typedef struct Poller {
    int set; /* negative until it is opened, and until then every function here does nothing */
    int timer;
    int socket;
    bool writing;
    Millis armed;
} Poller;

void poller_init(Poller *poller);
/* Touches nothing that is shared with the other side of a fork. */
void poller_deinit(Poller *poller);
/* Sets errno if it fails. */
bool poller_open(Poller *poller);
/* A negative socket means none. Pass that before closing the socket that is being watched. */
void poller_watch(Poller *poller, int socket, bool writing);
/* It may wake sooner. */
void poller_wake_by(Poller *poller, Millis time, Millis now);
