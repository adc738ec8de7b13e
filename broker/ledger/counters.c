#include "broker/ledger/counters.h"

#include "broker/store/limits.h"

enum {
    /* PostgreSQL cannot index much more. Only ids that are full of escapes come near it. */
    LONGEST_KEY = 2048
};

struct CachedCounter {
    Counter counter; /* first, so that the Counter given to decide() leads back here */
    CounterName name;
    bool is_unsaved;
    NewCharge added; /* by the batch's calls; its expiry is 0 if there is nothing */
    CachedCounter *next_unsaved;
};

static void append_charge(Cache *cache, Counter *counter, Charge charge) {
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

static Text per_value(Per per, const Call *call, Digested *args, Arena *arena) {
    switch (per) {
    case PER_REQUEST:
        return call->request_id;
    case PER_SESSION:
        return call->session_id;
    case PER_USER:
        return call->user_id;
    case PER_AGENT:
        return call->agent_id;
    case PER_TOOL:
        return text_lower(arena, call->tool);
    default:
        return args->value ? hash_to_hex(digest_of(args), arena) : NO_TEXT;
    }
}

static Text key_by_digest(Text key, Arena *arena) {
    Value whole = value_of_text(key);
    Digested digested = {&whole};
    return text_format(arena, "{\"digest\":\"%s\"}", hash_to_hex(digest_of(&digested), arena).data);
}

static Text counter_key(Ledger *ledger, const Clause *limit, const Call *call, Digested *args) {
    Buffer *key = &ledger->room;
    key->size = 0;
    buffer_add_char(key, '{');
    for (Per per = 0; per < PER_COUNT; per++) {
        if (!(limit->per & 1U << per))
            continue;
        if (key->size > 1)
            buffer_add_char(key, ',');
        text_to_json(key, text_of(PER_NAMES[per]));
        buffer_add_char(key, ':');
        text_to_json(key, per_value(per, call, args, &ledger->arena));
    }
    buffer_add_char(key, '}');
    return key->size <= LONGEST_KEY ? buffer_text(key) : key_by_digest(buffer_text(key), &ledger->arena);
}

static int64_t limit_id(const ActivePolicy *active, const Clause *limit) {
    /* Only the limit on a session's cost is on no line of the file. */
    return limit->line ? active->limit_ids[limit - active->policy->clauses] : SESSION_COST_LIMIT;
}

static CounterName counter_name(Ledger *ledger, const Clause *limit, const Call *call, Digested *args) {
    return (CounterName){limit_id(ledger->active, limit), counter_key(ledger, limit, call, args)};
}

void ledger_prefetch_counters(Ledger *ledger, const Plan *plan, Digested *args) {
    for (size_t i = 0; i < plan->candidates.count; i++) {
        const Clause *limit = plan->candidates.items[i].clause;
        if (limit->kind != CLAUSE_RULE)
            rows_skip(store_charges(ledger->store, counter_name(ledger, limit, plan->call, args)));
    }
}

void ledger_prefetch_reservations(Ledger *ledger, int64_t event) {
    CLEANUP(rows_deinit) Rows rows = store_reservations(ledger->store, event);
    CounterName name;
    for (Charge reserved; rows_next_reservation(&rows, &name, &reserved);)
        rows_skip(store_charges(ledger->store, name));
}

Counter **ledger_counters(Ledger *ledger, const Plan *plan, Digested *args) {
    Counter **counters = arena_new(&ledger->arena, plan->candidates.count * sizeof(Counter *));
    for (size_t i = 0; i < plan->candidates.count; i++) {
        const Clause *limit = plan->candidates.items[i].clause;
        if (limit->kind != CLAUSE_RULE)
            counters[i] = &find_counter(ledger, counter_name(ledger, limit, plan->call, args))->counter;
    }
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

/* `maximum` is what the call was found to fit under, or NO_MAXIMUM if its answer did not rest on that. */
static void note_unsaved(Ledger *ledger, CachedCounter *cached, const NewCharge *call, int64_t maximum) {
    if (!cached->is_unsaved) {
        cached->is_unsaved = true;
        cached->next_unsaved = ledger->unsaved;
        ledger->unsaved = cached;
    }
    NewCharge *added = &cached->added;
    /* A rehearsal's clock moves within a batch. */
    if (added->charge.expires_at != call->charge.expires_at) {
        save(ledger, cached);
        *added = (NewCharge){{call->charge.expires_at}, call->window, NO_MAXIMUM};
    }
    added->charge.used = amount_add(added->charge.used, call->charge.used);
    if (maximum != NO_MAXIMUM && maximum - added->charge.used < added->ceiling)
        added->ceiling = maximum - added->charge.used;
}

static void add_to_cache(Ledger *ledger, Counter *counter, Charge charge) {
    Charge *slice = find_charge(counter, charge.expires_at);
    if (slice) {
        slice->used = amount_add(slice->used, charge.used);
    } else {
        drop_expired(counter, ledger->now);
        append_charge(&ledger->cache, counter, charge);
    }
}

void ledger_charge(Ledger *ledger, const Verdict *verdict, Counter *const *counters) {
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const Finding *finding = &verdict->findings[i];
        const Clause *limit = finding->clause;
        if (limit->kind == CLAUSE_RULE || finding->unfit.data)
            continue;
        CachedCounter *cached = (CachedCounter *)counters[finding->candidate];
        NewCharge added = {{charge_expiry(limit->window, ledger->now), finding->cost}, limit->window};
        add_to_cache(ledger, &cached->counter, added.charge);
        note_unsaved(ledger, cached, &added, finding->fires ? NO_MAXIMUM : limit->maximum);
        if (limit->settle && limit->kind == CLAUSE_MAX_AMOUNT)
            store_add_reservation(ledger->store, ledger->head.id, cached->name, &added);
    }
}

static void correct_charge(Ledger *ledger, CounterName name, Charge reserved, Amount spent) {
    CachedCounter *cached = find_counter(ledger, name);
    Charge *slice = find_charge(&cached->counter, reserved.expires_at);
    /* A sum that has saturated no longer knows what it would be without this call. */
    if (!slice || slice->used == INT64_MAX)
        return;
    slice->used = amount_add(slice->used - reserved.used, spent);
    /* The store takes changes in the order they were made, so each ceiling meets the sum that its calls saw.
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
