#include "broker/ledger/pauses.h"

#include "broker/audit/details.h"
#include "broker/policy/match/pattern.h"

static Pauses *cached_pauses(Ledger *ledger) {
    bool is_new;
    return cache_get(&ledger->cache, (CacheKey){CACHED_PAUSES, 0, TEXT("")}, sizeof(Pauses), &is_new);
}

const Pauses *ledger_pauses(Ledger *ledger) {
    Pauses *pauses = cached_pauses(ledger);
    if (pauses->is_known)
        return pauses;
    *pauses = (Pauses){.is_known = true};
    CLEANUP(rows_deinit) Rows rows = store_pauses(ledger->store);
    for (Pause pause; rows_next_pause(&rows, &ledger->cache.arena, &pause);) {
        pauses->items = cache_extend(&ledger->cache, pauses->items, pauses->count, sizeof pause);
        pauses->items[pauses->count++] = pause;
    }
    return pauses;
}

static bool pause_stops(const Pause *pause, const Call *call) {
    if (text_is(pause->scope, "agent_id"))
        return pattern_restricts(pause->pattern, call->agent_id);
    if (text_is(pause->scope, "session_id"))
        return pattern_restricts(pause->pattern, call->session_id);
    if (text_is(pause->scope, "request_id"))
        return pattern_restricts(pause->pattern, call->request_id);
    if (text_is(pause->scope, "tool"))
        return !call->is_model && (pattern_restricts(pause->pattern, call->tool) ||
                                   pattern_restricts(pause->pattern, call->alias));
    return true;
}

bool ledger_is_paused(Ledger *ledger, const Call *call) {
    const Pauses *pauses = ledger_pauses(ledger);
    for (size_t i = 0; i < pauses->count; i++)
        if (pause_stops(&pauses->items[i], call))
            return true;
    return false;
}

static Text pattern_if(const Pause *pause, const char *scope) {
    return text_is(pause->scope, scope) ? pause->pattern : NO_TEXT;
}

static void note_change(Ledger *ledger, Text type, const Pause *pause, const Author *author) {
    Details details = {0};
    details_add_text(&details, "scope", pause->scope);
    details_add_text(&details, "value", pause->pattern.size ? pause->pattern : NO_TEXT);
    Event event = event_of_type(type);
    event.agent_id = pattern_if(pause, "agent_id");
    event.session_id = pattern_if(pause, "session_id");
    event.request_id = pattern_if(pause, "request_id");
    event.tool = pattern_if(pause, "tool");
    event.actor = author->by;
    event.reason = author->note;
    event.details = details_to_json(&details, &ledger->arena);
    ledger_log(ledger, &event, author->caller);
    cached_pauses(ledger)->is_known = false;
    ledger->must_sync = true;
}

void ledger_pause(Ledger *ledger, Text scope, Text pattern, const Author *author) {
    Pause pause = {scope, pattern, ledger->now, author->by, author->note};
    store_add_pause(ledger->store, &pause, &ledger->arena);
    note_change(ledger, TEXT("broker.paused"), &pause, author);
}

bool ledger_resume(Ledger *ledger, Text scope, Text pattern, const Author *author) {
    const Pauses *pauses = ledger_pauses(ledger);
    for (size_t i = 0; i < pauses->count; i++) {
        const Pause *pause = &pauses->items[i];
        if (text_equal(pause->scope, scope) && text_equal(pause->pattern, pattern)) {
            store_drop_pause(ledger->store, pause);
            note_change(ledger, TEXT("broker.resumed"), pause, author);
            return true;
        }
    }
    return false;
}
