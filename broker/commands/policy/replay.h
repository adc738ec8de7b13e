/* Replays the stored events, one at a time, on a scratch ledger that has another policy. */
#pragma once

#include "broker/commands/policy/report.h"
#include "broker/store/id_map.h"

typedef struct Replay {
    Ledger *ledger;
    IdMap *ids;
    Report *report;
    Millis since;    /* earlier calls are replayed, but not reported */
    bool is_partial; /* the history does not start at the first event */
    bool *unsure;    /* for each clause: a limit whose counters may have missed a call */
    Store *history;
} Replay;

/* Events come in order. It clears the ledger's arena. */
void replay_event(Replay *replay, const Event *event);
