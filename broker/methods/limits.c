/*
 * The limits in force with their counters, and what operators do to a counter. Finding the fullest means
 * adding all of them up, so one call reads a bounded stretch, in the order of limits and keys, and says where
 * to go on.
 */
#include "broker/ledger/budgets.h"
#include "broker/ledger/limit_states.h"
#include "broker/methods/answer.h"
#include "broker/methods/methods.h"
#include "broker/policy/match/pattern.h"
#include "broker/policy/yaml/spelling.h"

#include <stdlib.h>

enum {
    DEFAULT_TOP = 10,
    /* The work of one page, where reading a charge costs 1, and the costs of a counter and of a query. */
    PAGE_WORK = 80000,
    COUNTER_WORK = 6,
    QUERY_WORK = 400,
};

typedef struct Survey {
    Ledger *ledger;
    const Value *key;
    Text search;
    int64_t top; /* NO_NUMBER for all */
    int64_t work, listed;
    Text next;
} Survey;

static const Clause *find_limit(Rpc *rpc, Text name) {
    const Policy *policy = rpc->ledger->active->policy;
    const Clause *limit = policy_limit_named(policy, name);
    if (limit)
        return limit;
    Text *names = arena_new(&rpc->ledger->arena, policy->clause_count * sizeof *names);
    size_t count = 0;
    for (size_t i = 0; i < policy->clause_count; i++)
        if (policy->clauses[i].kind != CLAUSE_RULE)
            names[count++] = policy->clauses[i].name;
    Text nearest = suggest_nearest(name, (TextList){names, count});
    fault_set(&rpc->fault, FAULT_NOT_FOUND, "the policy has no limit %.*s%s%.*s%s", TEXT_ARGS(name),
              nearest.data ? "; did you mean " : "", TEXT_ARGS(nearest), nearest.data ? "?" : "");
    return NULL;
}

static bool refuse_key(Rpc *rpc, const Clause *limit) {
    TextList fields = limit_fields(limit, &rpc->ledger->arena);
    if (!fields.count)
        return FAIL(&rpc->fault, FAULT_INVALID_PARAMS,
                    "`key` must be left out: %.*s has one counter for all calls", TEXT_ARGS(limit->name));
    CLEANUP(buffer_deinit) Buffer names = {0};
    for (size_t i = 0; i < fields.count; i++)
        buffer_format(&names, "%s%.*s", i ? " and " : "", TEXT_ARGS(fields.items[i]));
    return FAIL(&rpc->fault, FAULT_INVALID_PARAMS, "`key` must give the %s: that is what %.*s counts by",
                buffer_string(&names), TEXT_ARGS(limit->name));
}

static void pack_usage(Group *map, const Clause *limit, const Usage *usage) {
    char room[TIME_TEXT_SIZE];
    group_text(map, "key", usage->key);
    group_quantity(map, "used", limit, usage->used);
    group_quantity(map, "max", limit, usage->maximum);
    group_text(map, "currency", usage->currency);
    if (usage->raised_until != NO_NUMBER && usage->raised_until != FOR_EVER)
        group_text(map, "raised_until", timestamp_to_text(usage->raised_until, room));
}

static double fullness(const Usage *usage) {
    return usage->maximum ? (double)usage->used / (double)usage->maximum : 1 + (double)usage->used;
}

static int compare_usages(const void *a, const void *b) {
    const Usage *first = a, *second = b;
    if (fullness(first) != fullness(second))
        return fullness(first) > fullness(second) ? -1 : 1;
    return first->used != second->used ? (first->used > second->used ? -1 : 1)
                                       : text_compare(first->key, second->key);
}

static bool has_room(const Survey *survey) {
    return survey->work < PAGE_WORK && (survey->top != NO_NUMBER || survey->listed < MAX_PAGE_ROWS);
}

static void offer(Survey *survey, const Clause *limit, const KeyPattern *pattern, const Usage *usage,
                  Buffer *found) {
    survey->work += COUNTER_WORK;
    if (!key_pattern_matches(pattern, usage->key) ||
        (survey->search.data && !text_contains_folded(usage->key, survey->search) &&
         !text_contains_folded(limit->name, survey->search)))
        return;
    buffer_add(found, usage, sizeof *usage);
    survey->listed++;
}

/* Adds the counters that match. If the page ends first, it notes where. */
static void read_counters(Survey *survey, const Clause *limit, const KeyPattern *pattern, Text after,
                          Buffer *found) {
    Ledger *ledger = survey->ledger;
    for (Usages usages = {.has_more = true}; usages.has_more && !survey->next.data;) {
        if (!has_room(survey)) {
            survey->next =
                text_format(&ledger->arena, "%.*s\n%.*s", TEXT_ARGS(limit->name), TEXT_ARGS(after));
            return;
        }
        survey->work += QUERY_WORK;
        if (pattern->key.data && survey->key) {
            Usage usage = ledger_usage(ledger, limit, pattern->key);
            offer(survey, limit, pattern, &usage, found);
            return;
        }
        usages = ledger_usages(ledger, limit, after);
        survey->work += usages.charges;
        for (size_t i = 0; i < usages.count; i++)
            offer(survey, limit, pattern, &usages.items[i], found);
        after = usages.count ? usages.items[usages.count - 1].key : after;
    }
}

static void pack_limit(Buffer *out, Survey *survey, const Clause *limit, const KeyPattern *pattern,
                       Text after) {
    CLEANUP(buffer_deinit) Buffer found = {0};
    read_counters(survey, limit, pattern, after, &found);
    Usage *usages = (Usage *)found.data;
    int64_t count = (int64_t)(found.size / sizeof *usages), exhausted = 0;
    if (count)
        qsort(usages, (size_t)count, sizeof *usages, compare_usages);
    for (int64_t i = 0; i < count; i++)
        exhausted += usages[i].used >= usages[i].maximum;

    Group map = group_begin_map(out);
    clause_pack(&map, limit, limit->maximum);
    pack_texts(group_key(&map, "per"), limit_fields(limit, &survey->ledger->arena));
    group_integer(&map, "counter_count", count);
    group_integer(&map, "exhausted", exhausted);
    if (survey->next.data)
        group_bool(&map, "partial", true);
    if (ledger_is_recounting(survey->ledger, limit))
        group_bool(&map, "recounting", true);
    Group counters = group_begin_array(group_key(&map, "counters"));
    for (int64_t i = 0; i < count && i != survey->top; i++) {
        Group counter = group_begin_map(group_item(&counters));
        pack_usage(&counter, limit, &usages[i]);
        group_end(&counter);
    }
    group_end(&counters);
    group_end(&map);
}

/* `after` is the name of a limit, a line break, and a key. */
static const Clause *read_cursor(Rpc *rpc, Text after, Text *key) {
    const Policy *policy = rpc->ledger->active->policy;
    const char *line_break = memchr(after.data, '\n', after.size);
    size_t name_size = line_break ? (size_t)(line_break - after.data) : 0;
    const Clause *limit = line_break ? policy_limit_named(policy, (Text){after.data, name_size}) : NULL;
    if (limit)
        *key = (Text){line_break + 1, after.size - name_size - 1};
    else
        fault_set(&rpc->fault, FAULT_INVALID_PARAMS,
                  "`after` is not a `next` of the policy in force: start again");
    return limit;
}

bool method_limits(Rpc *rpc) {
    Params *params = &rpc->params;
    const Policy *policy = rpc->ledger->active->policy;
    Text name = params_id(params, "name"), after = params_note(params, "after"), after_key = NO_TEXT;
    Survey survey = {rpc->ledger, params_value(params, "key"), params_id(params, "search")};
    survey.top = params_number(params, "top", 0, MAX_PAGE_ROWS, DEFAULT_TOP);
    if (params_flag(params, "all", false))
        survey.top = NO_NUMBER;
    if (survey.key && !value_is(survey.key, MSGPACK_OBJECT_MAP) && !value_is(survey.key, MSGPACK_OBJECT_STR))
        params_refuse(params, "key", "must be a map such as {\"user\": \"acme\"}");
    const Clause *named = NULL, *first = policy->clauses;
    KeyPattern pattern;
    if (!params_close(params) || (name.data && !(named = find_limit(rpc, name))) ||
        (after.data && !(first = read_cursor(rpc, after, &after_key))))
        return false;
    if (named && !key_pattern_read(rpc->ledger, &pattern, named, survey.key))
        return refuse_key(rpc, named);

    Group limits = group_begin_array(group_key(&rpc->result, "limits"));
    for (const Clause *limit = first; limit && limit < policy->clauses + policy->clause_count; limit++)
        if (limit->kind != CLAUSE_RULE && (!named || limit == named) &&
            key_pattern_read(rpc->ledger, &pattern, limit, survey.key))
            pack_limit(group_item(&limits), &survey, limit, &pattern, limit == first ? after_key : NO_TEXT);
    group_end(&limits);
    group_text(&rpc->result, "next", survey.next);
    return true;
}

/* Closes the params, and finds the one counter that `name` and `key` stand for. */
static const Clause *read_counter(Rpc *rpc, Text *key, Author *author) {
    Params *params = &rpc->params;
    params_require(params, "name", NULL);
    Text name = params_id(params, "name");
    const Value *given = params_value(params, "key");
    *author = author_read(rpc);
    const Clause *limit = params_close(params) ? find_limit(rpc, name) : NULL;
    KeyPattern pattern;
    if (!limit || (!(key_pattern_read(rpc->ledger, &pattern, limit, given) && pattern.key.data) &&
                   !refuse_key(rpc, limit)))
        return NULL;
    *key = pattern.key;
    return limit;
}

static bool answer_with(Rpc *rpc, const Clause *limit, Usage usage) {
    group_text(&rpc->result, "name", limit->name);
    pack_usage(&rpc->result, limit, &usage);
    return true;
}

bool method_adjust_limit(Rpc *rpc) {
    Params *params = &rpc->params;
    params_require(params, "add", NULL);
    Amount amount = params_amount(params, "add", 0);
    Millis ttl = params_number(params, "ttl_ms", 1, MAX_DURATION, NO_NUMBER);
    Text key;
    Author author;
    const Clause *limit = read_counter(rpc, &key, &author);
    if (!limit)
        return false;
    bool counts_calls = limit->kind == CLAUSE_MAX_CALLS;
    int64_t added = counts_calls ? amount / AMOUNT_UNIT : amount;
    if (!amount || (counts_calls && amount % AMOUNT_UNIT))
        return FAIL(&rpc->fault, FAULT_INVALID_PARAMS, "`add` must be %sabove 0",
                    counts_calls ? "a whole number of calls " : "");
    if (ledger_usage(rpc->ledger, limit, key).maximum > AMOUNT_MAX - added)
        return FAIL(&rpc->fault, FAULT_INVALID_PARAMS, "`add` would take the maximum past 10^12");
    if (!ledger_has_room_for_raise(rpc->ledger))
        return FAIL(&rpc->fault, FAULT_TOO_LARGE,
                    "%d adjustments are in force already: raise the limit in the policy", MAX_LIVE_RAISES);
    return answer_with(
        rpc, limit,
        ledger_raise(rpc->ledger, limit, key, added, ttl == NO_NUMBER ? limit->window : ttl, &author));
}

bool method_reset_limit(Rpc *rpc) {
    Text key;
    Author author;
    const Clause *limit = read_counter(rpc, &key, &author);
    if (!limit)
        return false;
    if (ledger_is_recounting(rpc->ledger, limit))
        return FAIL(&rpc->fault, FAULT_NOT_FOUND, "%.*s is still being recounted: try again in a moment",
                    TEXT_ARGS(limit->name));
    Usage usage = ledger_usage(rpc->ledger, limit, key);
    if (!usage.used && usage.raised_until == NO_NUMBER)
        return FAIL(&rpc->fault, FAULT_NOT_FOUND,
                    "%.*s has counted nothing for %.*s; `limits` lists its counters", TEXT_ARGS(limit->name),
                    TEXT_ARGS(key));
    return answer_with(rpc, limit, ledger_reset(rpc->ledger, limit, key, &author));
}
