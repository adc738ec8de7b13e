#include "broker/ledger/labels.h"

#include "broker/policy/match/condition.h"
#include "broker/policy/match/pattern.h"
#include "broker/store/requests.h"
#include "broker/store/shared.h"

enum {
    /* Up to this many labels, the rules are given all of them, and all are stored with the call. */
    FEW_LABELS = 32
};

typedef enum Scope {
    SCOPE_REQUEST,
    SCOPE_SESSION,
    SCOPE_COUNT,
} Scope;

static const char *const SCOPE_NAMES[] = {"request", "session"};

/* How far the search for a pattern has come. Labels are only ever added, so it never starts again. */
typedef struct Search {
    struct Search *next;
    Text pattern;
    Side side;
    size_t at; /* the first label that matches, or else the end */
} Search;

typedef struct Labels {
    Text *items;
    size_t count;
    Search *searches;
} Labels;

static Text owner_of(const Call *call, Scope scope) {
    return scope == SCOPE_REQUEST ? call->request_id : call->session_id;
}

static void remember_label(Cache *cache, Labels *labels, Text label) {
    labels->items = cache_extend(cache, labels->items, labels->count, sizeof *labels->items);
    labels->items[labels->count++] = cache_copy(cache, label);
}

static Labels *find_labels(Ledger *ledger, Scope scope, Text owner) {
    bool is_new;
    Labels *labels =
        cache_get(&ledger->cache, (CacheKey){CACHED_LABELS, scope, owner}, sizeof *labels, &is_new);
    if (is_new) {
        CLEANUP(rows_deinit) Rows rows = store_labels(ledger->store, text_of(SCOPE_NAMES[scope]), owner);
        for (Text label; rows_next_label(&rows, &label);)
            remember_label(&ledger->cache, labels, label);
    }
    return labels;
}

static TextList join(TextList first, const Labels *more, Arena *arena) {
    if (!more->count)
        return first;
    Text *all = arena_new(arena, (first.count + more->count) * sizeof *all);
    size_t count = 0;
    for (; count < first.count; count++)
        all[count] = first.items[count];
    for (size_t i = 0; i < more->count; i++)
        if (!text_list_has(first, more->items[i]))
            all[count++] = more->items[i];
    return (TextList){all, count};
}

void ledger_prefetch_labels(Ledger *ledger, const Call *call) {
    for (Scope scope = 0; scope < SCOPE_COUNT && owner_of(call, scope).data; scope++)
        rows_skip(store_labels(ledger->store, text_of(SCOPE_NAMES[scope]), owner_of(call, scope)));
}

TextList ledger_labels(Ledger *ledger, const Call *call) {
    store_depend_on_session(ledger->store, call->session_id);
    TextList all = call->labels;
    for (Scope scope = 0; scope < SCOPE_COUNT && owner_of(call, scope).data; scope++)
        all = join(all, find_labels(ledger, scope, owner_of(call, scope)), &ledger->arena);
    return all;
}

static Search *find_search(Cache *cache, Labels *labels, Text pattern, Side side) {
    for (Search *search = labels->searches; search; search = search->next)
        if (search->side == side && text_equal(search->pattern, pattern))
            return search;
    Search *search = cache_extend(cache, NULL, 0, sizeof *search);
    *search = (Search){labels->searches, cache_copy(cache, pattern), side};
    return labels->searches = search;
}

/* A condition asks only whether any label matches, so one for each of its patterns is enough. */
static TextList join_matches(Ledger *ledger, TextList all, Labels *left, const Condition *condition) {
    for (size_t i = 0; condition && i < condition->labels.count; i++) {
        Search *search = find_search(&ledger->cache, left, condition->labels.items[i], condition->side);
        bool (*matches)(Text, Text) = search->side == SIDE_PERMITS ? pattern_permits : pattern_restricts;
        while (search->at < left->count && !matches(search->pattern, left->items[search->at]))
            search->at++;
        if (search->at < left->count)
            all = join(all, &(Labels){left->items + search->at, 1}, &ledger->arena);
    }
    return all;
}

TextList ledger_labels_for_plan(Ledger *ledger, const Plan *plan) {
    const Call *call = plan->call;
    store_depend_on_session(ledger->store, call->session_id);
    TextList all = call->labels;
    for (Scope scope = 0; scope < SCOPE_COUNT && owner_of(call, scope).data; scope++) {
        Labels *left = find_labels(ledger, scope, owner_of(call, scope));
        if (left->count <= FEW_LABELS)
            all = join(all, left, &ledger->arena);
        for (size_t i = 0; left->count > FEW_LABELS && i < plan->candidates.count; i++) {
            const Clause *clause = plan->candidates.items[i].clause;
            all = join_matches(ledger, join_matches(ledger, all, left, clause->when), left, clause->unless);
        }
    }
    return all;
}

void ledger_leave_labels(Ledger *ledger, const Call *call, TextList labels) {
    for (Scope scope = 0; labels.count && scope < SCOPE_COUNT && owner_of(call, scope).data; scope++) {
        Labels *held = find_labels(ledger, scope, owner_of(call, scope));
        for (size_t i = 0; i < labels.count; i++) {
            if (text_list_has((TextList){held->items, held->count}, labels.items[i]))
                continue;
            remember_label(&ledger->cache, held, labels.items[i]);
            store_add_label(ledger->store, text_of(SCOPE_NAMES[scope]), owner_of(call, scope),
                            labels.items[i], ledger->base.id + 1);
        }
    }
}
