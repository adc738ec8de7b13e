#include "broker/ledger/limit_states.h"

#include "broker/ledger/counters.h"

#include <stdlib.h>

/* Parsing a policy is too slow to do each time that the cache is emptied. */
struct OtherPolicy {
    OtherPolicy *next;
    char *digest;
    Policy *policy; /* NULL if this version cannot read it */
};

void other_policies_free(OtherPolicy *list) {
    for (OtherPolicy *next; list; list = next) {
        next = list->next;
        policy_free(list->policy);
        free(list->digest);
        free(list);
    }
}

static OtherPolicy **find_link(OtherPolicy **link, Text digest) {
    while (*link && !text_is(digest, (*link)->digest))
        link = &(*link)->next;
    return link;
}

/* Takes it back from the list of those that were known before, if it is there. */
static const Policy *other_policy(Ledger *ledger, Text digest, OtherPolicy **earlier) {
    OtherPolicy **place = find_link(&ledger->other_policies, digest), **known = find_link(earlier, digest);
    if (!*place && *known) {
        *place = *known;
        *known = (*place)->next;
        (*place)->next = NULL;
    } else if (!*place) {
        Fault fault;
        Text source = store_policy_text(ledger->store, digest, &ledger->arena);
        if (!source.data)
            return NULL;
        *place = memory_new(sizeof **place);
        **place =
            (OtherPolicy){.digest = text_duplicate(digest), .policy = policy_parse("policy", source, &fault)};
    }
    return (*place)->policy;
}

const Clause *policy_limit_named(const Policy *policy, Text name) {
    for (size_t i = 0; policy && i < policy->clause_count; i++)
        if (policy->clauses[i].kind != CLAUSE_RULE && text_equal(policy->clauses[i].name, name))
            return &policy->clauses[i];
    return NULL;
}

int64_t ledger_clause_of_limit(const Ledger *ledger, int64_t id) {
    for (size_t i = 0; i < ledger->active->policy->clause_count; i++)
        if (ledger->active->limit_ids[i] == id)
            return (int64_t)i;
    return NO_NUMBER;
}

static void note_own(Cache *cache, LimitStates *states, LimitState *state, const LimitRow *row) {
    *state =
        (LimitState){row->counted_through != NO_NUMBER || row->charged_from == NO_NUMBER, row->has_hidden};
    states->incomplete_count += state->is_incomplete;
    if (row->charged_from == NO_NUMBER) {
        states->retired = cache_extend(cache, states->retired, states->retired_count, sizeof *row);
        states->retired[states->retired_count++] = *row;
    }
}

static void read_limits(Ledger *ledger, LimitStates *states) {
    Cache *cache = &ledger->cache;
    OtherPolicy *earlier = ledger->other_policies;
    ledger->other_policies = NULL;
    CLEANUP(rows_deinit) Rows rows = store_unusual_limits(ledger->store, ledger->active->load.policy);
    for (LimitRow row; rows_next_limit(&rows, &cache->arena, &row);) {
        int64_t clause = ledger_clause_of_limit(ledger, row.id);
        if (clause != NO_NUMBER) {
            note_own(cache, states, &states->own[clause], &row);
        } else if (row.charged_from != NO_NUMBER) {
            OtherLimit other = {row.id, other_policy(ledger, row.policy, &earlier), NULL, row.kept_until,
                                row.counted_through != NO_NUMBER};
            other.clause = policy_limit_named(other.policy, row.name);
            states->others = cache_extend(cache, states->others, states->other_count, sizeof other);
            states->others[states->other_count++] = other;
        }
    }
    other_policies_free(earlier);
}

static void read_raises(Ledger *ledger, LimitStates *states) {
    CLEANUP(rows_deinit) Rows rows = store_raises(ledger->store, ledger->now);
    for (Raise raise; rows_next_raise(&rows, &ledger->cache.arena, &raise);) {
        states->raises = cache_extend(&ledger->cache, states->raises, states->raise_count, sizeof raise);
        states->raises[states->raise_count++] = raise;
    }
}

static LimitStates *cached_states(Ledger *ledger) {
    bool is_new;
    return cache_get(&ledger->cache, (CacheKey){CACHED_LIMITS, 0, TEXT("")}, sizeof(LimitStates), &is_new);
}

const LimitStates *ledger_limit_states(Ledger *ledger) {
    LimitStates *states = cached_states(ledger);
    if (states->is_known)
        return states;
    size_t size = ledger->active->policy->clause_count * sizeof *states->own;
    *states = (LimitStates){.is_known = true, .own = arena_new(&ledger->cache.arena, size)};
    ledger->cache.bytes += size;
    read_limits(ledger, states);
    read_raises(ledger, states);
    if (states->incomplete_count)
        ledger_remind(ledger, ledger->now);
    return states;
}

void ledger_forget_limits(Ledger *ledger) {
    ledger_forget_counters(ledger);
    cached_states(ledger)->is_known = false;
}

static int compare_raise(const Raise *raise, const Clause *limit, Text key) {
    int order = text_compare(raise->name, limit->name);
    if (!order)
        order = (int)raise->is_amount - (limit->kind == CLAUSE_MAX_AMOUNT);
    return order ? order : text_compare(raise->key, key);
}

const Raise *first_raise_from(const LimitStates *states, const Clause *limit, Text key) {
    size_t low = 0, high = states->raise_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (compare_raise(&states->raises[middle], limit, key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? &states->raises[low] : states->raises;
}

bool raise_is_of(const LimitStates *states, const Raise *raise, const Clause *limit) {
    return raise && raise < states->raises + states->raise_count &&
           compare_raise(raise, limit, raise->key) == 0;
}

const Counter *raises_of(const LimitStates *states, const Clause *limit, Text key, Arena *arena) {
    const Raise *first = first_raise_from(states, limit, key);
    size_t count = 0;
    while (first && raise_is_of(states, first + count, limit) && text_equal(first[count].key, key))
        count++;
    if (!count)
        return NULL;
    Counter *raises = arena_new(arena, sizeof *raises);
    *raises = (Counter){arena_new(arena, count * sizeof(Charge)), count};
    for (size_t i = 0; i < count; i++)
        raises->charges[i] = (Charge){first[i].expires_at, first[i].added};
    return raises;
}
