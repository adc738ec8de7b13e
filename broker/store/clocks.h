/* How the store's time stands to the clocks of the machines that have run a broker. */
#pragma once

#include "broker/store/store.h"

typedef struct ClockNote {
    Millis uptime_offset; /* the store's time, less the machine's uptime */
    Millis ahead_by;      /* the store's time, less the wall clock's */
} ClockNote;

/* `ahead_by` is the latest from any machine, or 0. False if that boot has left no `uptime_offset`. */
bool store_load_clock(Store *store, Text boot, ClockNote *note);
void store_save_clock(Store *store, Text boot, Millis time, const ClockNote *note);
