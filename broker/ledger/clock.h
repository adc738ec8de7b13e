/* The broker's time, which follows the wall clock forward but never goes back or stands still. */
#pragma once

#include "broker/store/clocks.h"

typedef struct Ledger Ledger;

/* A zeroed one has not been read yet. */
typedef struct Clock {
    bool is_running;
    Millis offset;   /* from system_uptime(); it only grows */
    ClockNote saved; /* what the store holds */
    bool is_saved;
    uint64_t saved_in; /* that batch, which may yet fail */
} Clock;

/* At the start of a batch: sets ledger->now, given the store's wall clock. */
void ledger_read_clock(Ledger *ledger, Millis wall);
/* The time between batches. */
Millis ledger_clock(const Ledger *ledger);
