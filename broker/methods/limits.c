/* The limits in force, each with its fullest counters. The limit_usage view has them all. */
#include "broker/store/limits.h"
#include "broker/ledger/counters.h"
#include "broker/methods/answer.h"
#include "broker/methods/methods.h"

enum {
    SHOWN_COUNTERS = 10,
    /* Shared among the limits. Keys are read from the last, which for time-ordered ids is the newest. */
    CHARGES_READ = 40000,
};

typedef struct Usage {
    Text key;
    int64_t used;
} Usage;

typedef struct Fullest {
    Usage items[SHOWN_COUNTERS + 1];
    size_t count;
} Fullest;

static void offer(Fullest *fullest, Usage usage) {
    if (!usage.key.data)
        return;
    size_t at = fullest->count;
    for (; at && fullest->items[at - 1].used < usage.used; at--)
        fullest->items[at] = fullest->items[at - 1];
    fullest->items[at] = usage;
    fullest->count += fullest->count < SHOWN_COUNTERS;
}

static Fullest find_fullest(Ledger *ledger, int64_t limit, int64_t share) {
    Fullest fullest = {0};
    Usage current = {0};
    int64_t read = 0;
    Text key;
    CLEANUP(rows_deinit) Rows rows = store_limit_charges(ledger->store, limit, ledger->now, share);
    for (Charge charge; rows_next_charge(&rows, &key, &charge); read++) {
        if (!text_equal(key, current.key)) {
            offer(&fullest, current);
            current = (Usage){text_copy(&ledger->arena, key), 0};
        }
        current.used = amount_add(current.used, charge.used);
    }
    /* If the reading was cut short, the last counter may be only partly added up. */
    if (read < share)
        offer(&fullest, current);
    return fullest;
}

static void pack_limit(Buffer *out, const Clause *limit, const Fullest *fullest) {
    Group map = group_begin_map(out);
    clause_pack(&map, limit);
    Group fields = group_begin_array(group_key(&map, "per"));
    for (Per per = 0; per < PER_COUNT; per++)
        if (limit->per & 1U << per)
            pack_text(group_item(&fields), text_of(PER_NAMES[per]));
    group_end(&fields);

    pack_array(group_key(&map, "counters"), fullest->count);
    for (size_t i = 0; i < fullest->count; i++) {
        Group counter = group_begin_map(out);
        group_text(&counter, "key", fullest->items[i].key);
        group_quantity(&counter, "used", limit, fullest->items[i].used);
        group_end(&counter);
    }
    group_end(&map);
}

bool method_limits(Rpc *rpc) {
    if (!params_close(&rpc->params))
        return false;
    Ledger *ledger = rpc->ledger;
    const Policy *policy = ledger->active->policy;
    size_t first = 0;
    while (first < policy->clause_count && policy->clauses[first].kind == CLAUSE_RULE)
        first++;

    ledger_save_counters(ledger);
    pack_array(group_key(&rpc->result, "limits"), policy->clause_count - first);
    for (size_t i = first; i < policy->clause_count; i++) {
        Fullest fullest = find_fullest(ledger, ledger->active->limit_ids[i],
                                       CHARGES_READ / (int64_t)(policy->clause_count - first));
        pack_limit(rpc->result.out, &policy->clauses[i], &fullest);
    }
    return true;
}
