/* A mistyped name makes a pause that stops nothing, so it is compared with the names in the latest calls. */
#include "broker/ledger/agents.h"
#include "broker/ledger/pauses.h"
#include "broker/policy/match/pattern.h"
#include "broker/policy/yaml/spelling.h"
#include "broker/store/traffic.h"

enum {
    EVENTS_SEARCHED = 20000,
    NAMES_COMPARED = 1000,
};

Text ledger_pause_warning(Ledger *ledger, Text scope, Text pattern) {
    Arena *arena = &ledger->arena;
    AgentRow agent;
    if (!pattern.size || (text_is(scope, "agent_id") && ledger_find_agent(ledger, pattern, &agent)))
        return NO_TEXT;
    int64_t after = ledger->base.id - EVENTS_SEARCHED;
    Text *names = arena_new(arena, NAMES_COMPARED * sizeof *names);
    size_t count = 0;
    CLEANUP(rows_deinit) Rows rows = store_names_seen(ledger->store, after > 0 ? after : 0, scope);
    for (Text name; rows_next_name(&rows, &name);) {
        if (pattern_restricts(pattern, name))
            return NO_TEXT;
        if (name.data && count < NAMES_COMPARED)
            names[count++] = text_copy(arena, name);
    }
    Text nearest = suggest_nearest(pattern, (TextList){names, count});
    return text_format(arena, "No %s call has the %.*s %.*s, so this pause may stop nothing.%s%.*s%s",
                       after > 0 ? "recent" : "stored", TEXT_ARGS(scope), TEXT_ARGS(pattern),
                       nearest.data ? " Did you mean " : "", TEXT_ARGS(nearest), nearest.data ? "?" : "");
}
