#include "broker/ledger/counters.h"

#include "broker/ledger/allowed_call.h"
#include "broker/ledger/counter_key.h"
#include "broker/ledger/limit_states.h"

struct CachedCounter {
    Counter counter; /* first, so that the Counter given to decide() leads back here */
    CounterName name;
    bool is_unsaved;
    NewCharge added; /* by the batch's calls; its expiry is 0 if there is nothing */
    CachedCounter *next_unsaved;
};

static void append_charge(Cache *cache, Counter *counter, Charge charge) {
    charge.currency = cache_copy(cache, charge.currency);
    counter->charges = cache_extend(cache, counter->charges, counter->count, sizeof charge);
    counter->charges[counter->count++] = charge;
}

static CachedCounter *find_counter(Ledger *ledger, CounterName name) {
    bool is_new;
    CachedCounter *cached =
        cache_get(&ledger->cache, (CacheKey){CACHED_COUNTER, name.limit, name.key}, sizeof *cached, &is_new);
    if (is_new) {
        cached->name = (CounterName){name.limit, cache_copy(&ledger->cache, name.key)};
        CLEANUP(rows_deinit) Rows rows = store_charges(ledger->store, name);
        Text key;
        for (Charge charge; rows_next_charge(&rows, &key, &charge);)
            append_charge(&ledger->cache, &cached->counter, charge);
    }
    return cached;
}

const Counter *ledger_counter(Ledger *ledger, CounterName name) {
    return &find_counter(ledger, name)->counter;
}

int64_t ledger_limit_id(const Ledger *ledger, const Clause *limit) {
    /* Only the limit on a session's cost is on no line of the file. */
    return limit->line ? ledger->active->limit_ids[limit - ledger->active->policy->clauses]
                       : SESSION_COST_LIMIT;
}

void ledger_prefetch_counters(Ledger *ledger, const Plan *plan, Digested *args) {
    for (size_t i = 0; i < plan->candidates.count; i++) {
        const Clause *limit = plan->candidates.items[i].clause;
        Text unfit,
            key = limit->kind == CLAUSE_RULE ? NO_TEXT : counter_key(ledger, limit, plan->call, args, &unfit);
        if (key.data)
            rows_skip(store_charges(ledger->store, (CounterName){ledger_limit_id(ledger, limit), key}));
    }
}

void ledger_prefetch_reservations(Ledger *ledger, int64_t event) {
    CLEANUP(rows_deinit) Rows rows = store_reservations(ledger->store, event);
    CounterName name;
    for (Charge reserved; rows_next_reservation(&rows, &name, &reserved);)
        rows_skip(store_charges(ledger->store, name));
}

static Counter *counter_for_call(Ledger *ledger, const Clause *limit, const Call *call, Digested *args) {
    Arena *arena = &ledger->arena;
    Text unfit, key = counter_key(ledger, limit, call, args, &unfit);
    if (!key.data)
        return memcpy(arena_new(arena, sizeof(Counter)), &(Counter){.unfit = unfit}, sizeof(Counter));
    CachedCounter *cached = find_counter(ledger, (CounterName){ledger_limit_id(ledger, limit), key});
    Counter *counter = &cached->counter;
    if (!limit->line)
        return counter;
    const LimitStates *states = ledger_limit_states(ledger);
    LimitState state = states->own[limit - ledger->active->policy->clauses];
    counter->is_incomplete = state.is_incomplete;
    counter->raises = raises_of(states, limit, cached->name.key, arena);
    counter->hidden = state.has_hidden
                          ? ledger_counter(ledger, (CounterName){cached->name.limit,
                                                                 hidden_counter_key(limit, call, arena)})
                          : NULL;
    return counter;
}

Counter **ledger_counters(Ledger *ledger, const Plan *plan, Digested *args) {
    Counter **counters = arena_new(&ledger->arena, plan->candidates.count * sizeof(Counter *));
    for (size_t i = 0; i < plan->candidates.count; i++)
        if (plan->candidates.items[i].clause->kind != CLAUSE_RULE)
            counters[i] = counter_for_call(ledger, plan->candidates.items[i].clause, plan->call, args);
    return counters;
}

static void drop_expired(Counter *counter, Millis now) {
    size_t expired = 0;
    while (expired < counter->count && counter->charges[expired].expires_at <= now)
        expired++;
    counter->count -= expired;
    if (expired)
        memmove(counter->charges, counter->charges + expired, counter->count * sizeof *counter->charges);
}

static Charge *find_charge(const Counter *counter, Millis expires_at) {
    for (size_t i = counter->count; i-- > 0;)
        if (counter->charges[i].expires_at == expires_at)
            return &counter->charges[i];
    return NULL;
}

static void save(Ledger *ledger, CachedCounter *cached) {
    if (cached->added.charge.expires_at)
        store_add_charge(ledger->store, cached->name, &cached->added);
    cached->added = (NewCharge){0};
}

/*
 * `maximum` is the one that the call was checked against, for a shared store to check again at the commit. It
 * is NO_MAXIMUM if the answer did not depend on this counter.
 */
static void note_unsaved(Ledger *ledger, CachedCounter *cached, const NewCharge *call, int64_t maximum) {
    if (!cached->is_unsaved) {
        cached->is_unsaved = true;
        cached->next_unsaved = ledger->unsaved;
        ledger->unsaved = cached;
    }
    NewCharge *added = &cached->added;
    /* In `policy test` and `policy replay`, the clock moves within a batch. */
    if (added->charge.expires_at != call->charge.expires_at) {
        save(ledger, cached);
        *added = (NewCharge){{call->charge.expires_at}, call->window, NO_MAXIMUM};
    }
    if (!added->charge.currency.data)
        added->charge.currency = call->charge.currency;
    added->charge.used = amount_add(added->charge.used, call->charge.used);
    if (maximum != NO_MAXIMUM && maximum - added->charge.used < added->ceiling)
        added->ceiling = maximum - added->charge.used;
}

/* Returns the slice's currency, which lasts as long as the cache. */
static Text add_to_cache(Ledger *ledger, Counter *counter, Charge charge) {
    Charge *slice = find_charge(counter, charge.expires_at);
    if (!slice) {
        drop_expired(counter, ledger->now);
        append_charge(&ledger->cache, counter, charge);
        return counter->charges[counter->count - 1].currency;
    }
    slice->used = amount_add(slice->used, charge.used);
    if (!slice->currency.data)
        slice->currency = cache_copy(&ledger->cache, charge.currency);
    return slice->currency;
}

static void charge(Ledger *ledger, CachedCounter *cached, const Clause *limit, Charge cost, int64_t maximum) {
    NewCharge added = {{charge_expiry(limit->window, ledger->now), cost.used, cost.currency}, limit->window};
    added.charge.currency = add_to_cache(ledger, &cached->counter, added.charge);
    note_unsaved(ledger, cached, &added, maximum);
    if (limit->settle && limit->kind == CLAUSE_MAX_AMOUNT)
        store_add_reservation(ledger->store, ledger->head.id, cached->name, &added);
}

void ledger_charge(Ledger *ledger, const Verdict *verdict, Counter *const *counters) {
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const Finding *finding = &verdict->findings[i];
        if (finding->clause->kind == CLAUSE_RULE || finding->unfit.data)
            continue;
        Counter *counter = counters[finding->candidate];
        bool rests_on_room = !finding->fires && finding->maximum != NO_MAXIMUM;
        charge(ledger, (CachedCounter *)counter, finding->clause,
               (Charge){0, finding->cost, finding->currency},
               rests_on_room ? finding->maximum - counter_sum(counter->hidden, ledger->now) : NO_MAXIMUM);
    }
}

void ledger_charge_others(Ledger *ledger, const Plan *plan, TextList labels) {
    const LimitStates *states = ledger_limit_states(ledger);
    for (size_t i = 0; i < states->other_count; i++) {
        const OtherLimit *other = &states->others[i];
        LimitShare share;
        if (!other->clause || !ledger_share_of_limit(ledger, other->policy, other->clause,
                                                     &(AllowedCall){*plan->call, plan->risk, labels}, &share))
            continue;
        CachedCounter *cached = find_counter(ledger, (CounterName){other->id, share.key});
        Text currency = counter_currency(&cached->counter, ledger->now);
        if (!currency.data || !share.currency.data || text_equal(currency, share.currency))
            charge(ledger, cached, other->clause, (Charge){0, share.cost, share.currency}, NO_MAXIMUM);
    }
}

static void correct_charge(Ledger *ledger, CounterName name, Charge reserved, Amount spent) {
    CachedCounter *cached = find_counter(ledger, name);
    Charge *slice = find_charge(&cached->counter, reserved.expires_at);
    /* A sum that has overflowed stays at the largest number, since its true value is lost. */
    if (!slice || slice->used == INT64_MAX || slice->expires_at <= ledger->now)
        return;
    slice->used = amount_add(slice->used - reserved.used, spent);
    /*
     * The store takes changes in the order they were made, so each ceiling meets the sum that its calls saw.
     */
    save(ledger, cached);
    store_change_charge(ledger->store, cached->name, (Charge){reserved.expires_at, spent - reserved.used});
}

bool ledger_correct_charges(Ledger *ledger, int64_t event, Amount spent) {
    bool found = false;
    CLEANUP(rows_deinit) Rows rows = store_reservations(ledger->store, event);
    CounterName name;
    for (Charge reserved; rows_next_reservation(&rows, &name, &reserved); found = true)
        correct_charge(ledger, name, reserved, spent);
    if (found)
        store_drop_reservations(ledger->store, event);
    return found;
}

void ledger_save_counters(Ledger *ledger) {
    for (CachedCounter *cached = ledger->unsaved; cached; cached = cached->next_unsaved) {
        save(ledger, cached);
        cached->is_unsaved = false;
    }
    ledger->unsaved = NULL;
}

void ledger_forget_counters(Ledger *ledger) {
    ledger_save_counters(ledger);
    cache_forget_kind(&ledger->cache, CACHED_COUNTER);
}
