#include "broker/ledger/pauses.h"

#include "broker/audit/details.h"

enum {
    /* Lifting a pause does not free its memory. After this many, the whole set is dropped and read again. */
    MOST_REMOVED = 4096
};

void ledger_forget_pauses(Ledger *ledger) {
    pauses_free(ledger->pauses);
    ledger->pauses = NULL;
}

const Pauses *ledger_pauses(Ledger *ledger) {
    if (ledger->pauses)
        return ledger->pauses;
    ledger->pauses = pauses_new();
    CLEANUP(rows_deinit) Rows rows = store_pauses(ledger->store);
    for (Pause pause; rows_next_pause(&rows, NULL, &pause);)
        pauses_add(ledger->pauses, &pause, &ledger->arena);
    return ledger->pauses;
}

bool ledger_is_paused(Ledger *ledger, const Call *call) {
    return pauses_stop(ledger_pauses(ledger), call, &ledger->arena);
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
    ledger->must_sync = true;
}

void ledger_pause(Ledger *ledger, Text scope, Text pattern, const Author *author) {
    Pause pause = {scope, pattern, ledger->now, author->by, author->note};
    if (!pauses_find(ledger_pauses(ledger), scope, pattern))
        pauses_add(ledger->pauses, &pause, &ledger->arena);
    store_add_pause(ledger->store, &pause, &ledger->arena);
    note_change(ledger, TEXT("broker.paused"), &pause, author);
}

bool ledger_resume(Ledger *ledger, Text scope, Text pattern, const Author *author) {
    const Pause *pause = pauses_find(ledger_pauses(ledger), scope, pattern);
    if (!pause)
        return false;
    store_drop_pause(ledger->store, pause);
    note_change(ledger, TEXT("broker.resumed"), pause, author);
    pauses_remove(ledger->pauses, pause, &ledger->arena);
    if (ledger->pauses->removed > MOST_REMOVED)
        ledger_forget_pauses(ledger);
    return true;
}
