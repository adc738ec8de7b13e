/* What operators see of counters, and do to them. */
#pragma once

#include "broker/ledger/counter_key.h"
#include "broker/ledger/ledger.h"

enum {
    /* Each check looks among them. */
    MAX_LIVE_RAISES = 2000
};

typedef struct Usage {
    Text key;
    int64_t used;
    int64_t maximum;     /* with its raises */
    Text currency;       /* absent if it has none */
    Millis raised_until; /* when the last raise ends; NO_NUMBER if there is none */
} Usage;

/* One counter of a limit in force. */
Usage ledger_usage(Ledger *ledger, const Clause *limit, Text key);

/* Some counters of a limit that hold a charge or a raise, in the order of their keys. */
typedef struct Usages {
    Usage *items;
    size_t count;
    int64_t charges; /* how many were read */
    bool has_more;
} Usages;

/* `after` is a key, or absent. */
Usages ledger_usages(Ledger *ledger, const Clause *limit, Text after);
bool ledger_is_recounting(Ledger *ledger, const Clause *limit);
bool ledger_has_room_for_raise(Ledger *ledger);

/* Adds to a counter's maximum for that long, or for ever with 0. */
Usage ledger_raise(Ledger *ledger, const Clause *limit, Text key, int64_t added, Millis ttl,
                   const Author *author);
/* Clears a counter, and ends its raises. */
Usage ledger_reset(Ledger *ledger, const Clause *limit, Text key, const Author *author);

/* For a replay: repeats a limit.adjusted or limit.reset event, if a limit in force has that name. */
void ledger_repeat_limit_change(Ledger *ledger, const Event *event);
