#include "broker/ledger/budgets.h"

#include "broker/audit/details.h"
#include "broker/ledger/counters.h"
#include "broker/ledger/limit_states.h"

enum {
    COUNTERS_READ = 500
};

static Usage with_raises(Ledger *ledger, const Clause *limit, Usage usage) {
    const Counter *raises = raises_of(ledger_limit_states(ledger), limit, usage.key, &ledger->arena);
    int64_t added = counter_sum(raises, ledger->now);
    usage.maximum = amount_add(limit->maximum, added);
    usage.raised_until = added ? raises->charges[raises->count - 1].expires_at : NO_NUMBER;
    usage.currency = text_or(limit->currency, usage.currency.size ? usage.currency : NO_TEXT);
    return usage;
}

Usage ledger_usage(Ledger *ledger, const Clause *limit, Text key) {
    const Counter *counter = ledger_counter(ledger, (CounterName){ledger_limit_id(ledger, limit), key});
    return with_raises(
        ledger, limit,
        (Usage){key, counter_sum(counter, ledger->now), .currency = counter_currency(counter, ledger->now)});
}

static void add_usage(Usages *usages, Usage usage) {
    if (!usages->count || !text_equal(usages->items[usages->count - 1].key, usage.key))
        usages->items[usages->count++] = usage;
}

/* Adds the counters before this key, or all that are left, that have a raise and no charge. */
static const Raise *add_raised(Ledger *ledger, const Clause *limit, Usages *usages, const Raise *raise,
                               Text before) {
    const LimitStates *states = ledger_limit_states(ledger);
    for (; raise_is_of(states, raise, limit) && (!before.data || text_compare(raise->key, before) < 0);
         raise++)
        if (raise->expires_at > ledger->now)
            add_usage(usages, with_raises(ledger, limit, (Usage){raise->key}));
    return raise;
}

Usages ledger_usages(Ledger *ledger, const Clause *limit, Text after) {
    ledger_save_counters(ledger);
    const LimitStates *states = ledger_limit_states(ledger);
    const Raise *raise = first_raise_from(states, limit, text_or(after, TEXT("")));
    while (raise_is_of(states, raise, limit) && text_equal(raise->key, after))
        raise++;
    Usages usages = {arena_new(&ledger->arena, (COUNTERS_READ + states->raise_count) * sizeof(Usage))};
    int read = 0;
    CLEANUP(rows_deinit)
    Rows rows =
        store_counter_sums(ledger->store, ledger_limit_id(ledger, limit), after, ledger->now, COUNTERS_READ);
    for (CounterSum sum; rows_next_counter_sum(&rows, &ledger->arena, &sum); read++) {
        raise = add_raised(ledger, limit, &usages, raise, sum.key);
        add_usage(&usages, with_raises(ledger, limit, (Usage){sum.key, sum.used, .currency = sum.currency}));
        usages.charges += sum.charges;
    }
    if (!(usages.has_more = read == COUNTERS_READ))
        add_raised(ledger, limit, &usages, raise, NO_TEXT);
    return usages;
}

bool ledger_is_recounting(Ledger *ledger, const Clause *limit) {
    return ledger_limit_states(ledger)->own[limit - ledger->active->policy->clauses].is_incomplete;
}

bool ledger_has_room_for_raise(Ledger *ledger) {
    const LimitStates *states = ledger_limit_states(ledger);
    size_t live = 0;
    for (size_t i = 0; i < states->raise_count; i++)
        live += states->raises[i].expires_at > ledger->now;
    return live < MAX_LIVE_RAISES;
}

/* The quantity is what was added, or cleared. */
static void note_change(Ledger *ledger, Text type, const Clause *limit, const Usage *before, int64_t quantity,
                        Millis ttl, const Author *author) {
    bool is_amount = limit->kind == CLAUSE_MAX_AMOUNT;
    Details details = {0};
    details_add_text(&details, "key", before->key);
    details_add_number(&details, "calls", is_amount ? NO_NUMBER : quantity);
    details_add_number(&details, "ttl_ms", ttl ? ttl : NO_NUMBER);
    Event event = event_of_type(type);
    event.rule = limit->name;
    event.amount = is_amount ? quantity : NO_AMOUNT;
    event.currency = before->currency;
    event.actor = author->by;
    event.reason = author->note;
    event.details = details_to_json(&details, &ledger->arena);
    ledger_log(ledger, &event, author->caller);
    ledger_forget_limits(ledger);
    ledger->must_sync = true;
}

Usage ledger_raise(Ledger *ledger, const Clause *limit, Text key, int64_t added, Millis ttl,
                   const Author *author) {
    Usage usage = ledger_usage(ledger, limit, key);
    Raise raise = {limit->name, limit->kind == CLAUSE_MAX_AMOUNT, key, ttl ? ledger->now + ttl : FOR_EVER,
                   added};
    store_add_raise(ledger->store, &raise, ledger->now);
    note_change(ledger, TEXT("limit.adjusted"), limit, &usage, added, ttl, author);
    usage.maximum = amount_add(usage.maximum, added);
    usage.raised_until = raise.expires_at > usage.raised_until ? raise.expires_at : usage.raised_until;
    return usage;
}

/* Other rows of the same name are cleared too: another host may be enforcing one of them. */
Usage ledger_reset(Ledger *ledger, const Clause *limit, Text key, const Author *author) {
    Store *store = ledger->store;
    Usage before = ledger_usage(ledger, limit, key);
    ledger_forget_counters(ledger);
    /* Only the calls of the newest slice could still correct a charge that is made after this. */
    int64_t slice_start =
        limit->window ? store_last_event_before(store, ledger->now - window_slice(limit->window)) : 0;
    const LimitStates *states = ledger_limit_states(ledger);
    store_lock(store);
    store_clear_counter(store, (CounterName){ledger_limit_id(ledger, limit), key}, FOR_EVER, slice_start);
    for (size_t i = 0; i < states->other_count; i++)
        if (states->others[i].clause && text_equal(states->others[i].clause->name, limit->name))
            store_clear_counter(store, (CounterName){states->others[i].id, key}, FOR_EVER, 0);
    store_drop_raises(store, limit->name, key);
    note_change(ledger, TEXT("limit.reset"), limit, &before, before.used, 0, author);
    return (Usage){key, 0, limit->maximum, limit->currency, NO_NUMBER};
}

void ledger_repeat_limit_change(Ledger *ledger, const Event *event) {
    const Clause *limit = policy_limit_named(ledger->active->policy, event->rule);
    const Value *details = audit_value(event->details, &ledger->arena);
    Text key = value_text(value_get(details, "key"));
    bool is_amount = event->amount != NO_AMOUNT;
    if (!limit || !key.data || is_amount != (limit->kind == CLAUSE_MAX_AMOUNT))
        return;
    if (text_is(event->type, "limit.reset"))
        ledger_reset(ledger, limit, key, &(Author){THE_BROKER});
    else
        ledger_raise(ledger, limit, key,
                     is_amount ? event->amount : value_integer(value_get(details, "calls")),
                     value_integer(value_get(details, "ttl_ms")), &(Author){THE_BROKER});
}
