/*
 * No change of policy may refill a budget. A limit's counters belong to a row of `limits`, which stands for
 * one way of counting: a name, a shape (kind, `per`, window and currency) and, if it has a window, its
 * conditions. The maximum is no part of that. A row is in one of four states:
 *
 *     charged_from  counted_through
 *     set           NULL             whole: every call is on its counters
 *     set           set              recounting: it lacks the calls between the two, which recount.c adds
 *     NULL          set              retired: it lacks the calls since, and is recounted if it comes back
 *     NULL          NULL             unusable: format 1 dropped it, and did not note when
 *
 * Hosts that share a store may have different policies. Each charges all limits that are not retired, and
 * enforces its own. Nobody knows whether a silent host is dead, so a host retires the limits of others after
 * a while. That is always safe: a host that still has one takes it back, and recounts the gap.
 */
#include "broker/ledger/limit_rows.h"

#include "broker/audit/details.h"
#include "broker/decide/answer.h"
#include "broker/ledger/counter_key.h"
#include "broker/ledger/limit_states.h"
#include "broker/store/events.h"

#include <inttypes.h>
#include <stdlib.h>

#define WINDOW_WORD " window "

typedef struct Planner {
    Ledger *ledger;
    int64_t pruned_through; /* NO_NUMBER until it is needed */
    Millis window;          /* the last that was asked about, and the event before it */
    int64_t before_window;
} Planner;

static Text shape_of(const Clause *limit, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer shape = {0};
    buffer_format(&shape, "%s per %u", limit_kind(limit), limit->per);
    TextList fields = limit_fields(limit, arena);
    for (size_t i = fields.count - limit->per_arg_count; i < fields.count; i++) {
        Value field = value_of_text(fields.items[i]);
        buffer_format(&shape, "+%.16s", hash_to_hex(digest_of(&(Digested){&field}), arena).data);
    }
    buffer_format(&shape, WINDOW_WORD "%" PRId64 " %.*s", limit->window,
                  TEXT_ARGS(text_lower(arena, limit->currency)));
    return text_copy(arena, buffer_text(&shape));
}

/* The kind and `per`: limits that agree in this have the same keys. */
static Text shape_keys(Text shape) {
    const char *end = strstr(shape.data, WINDOW_WORD);
    return (Text){shape.data, end ? (size_t)(end - shape.data) : shape.size};
}

Millis shape_window(Text shape) {
    const char *word = strstr(shape.data, WINDOW_WORD);
    return word ? strtoll(word + strlen(WINDOW_WORD), NULL, 10) : 0;
}

static bool is_unusable(const LimitRow *row) {
    return row->charged_from == NO_NUMBER && row->counted_through == NO_NUMBER;
}

static bool is_recounting(const LimitRow *row) {
    return row->charged_from != NO_NUMBER && row->counted_through != NO_NUMBER;
}

static int64_t event_before_window(Planner *planner, Millis window) {
    if (window != planner->window)
        planner->before_window =
            store_last_event_before(planner->ledger->store, oldest_counted(window, planner->ledger->now));
    planner->window = window;
    return planner->before_window;
}

/*
 * Looks for a stored row that counts in the same way as `wanted`, and copies it there. `namesake` gets the
 * newest row seen with that name. A row from format 1 has no conditions, so it matches any.
 */
static bool find_row(Ledger *ledger, const Clause *limit, LimitRow *wanted, LimitRow *namesake) {
    CLEANUP(rows_deinit) Rows rows = store_limits_named(ledger->store, limit->name);
    for (LimitRow row; rows_next_limit(&rows, &ledger->arena, &row);) {
        if (!namesake->name.data || row.load > namesake->load)
            *namesake = row;
        if (!is_unusable(&row) && text_equal(row.shape, wanted->shape) &&
            (!limit->window || !row.conditions.data || text_equal(row.conditions, wanted->conditions))) {
            row.conditions = wanted->conditions;
            *wanted = row;
            return true;
        }
    }
    return false;
}

static Millis reach_of(const LimitRow *row) {
    return shape_window(row->shape) ? shape_window(row->shape) : FOR_EVER;
}

/*
 * Pruning may have cut a slice of the window in two. The new row inherits that slice whole, so the recount
 * must skip the slice's remaining calls, provided that the earlier limit has surely counted them.
 */
static void skip_inherited_calls(Ledger *ledger, const LimitRow *earlier, LimitRow *heir) {
    Store *store = ledger->store;
    Millis window = shape_window(earlier->shape);
    int64_t through = earlier->counted_through == NO_NUMBER ? ledger->base.id : earlier->counted_through;
    Event first;
    if (window) {
        if (!text_equal(earlier->conditions, heir->conditions) ||
            !store_find_event(store, store_anchor(store).id + 1, &ledger->arena, &first) ||
            charge_expiry(window, first.time) <= ledger->now)
            return;
        int64_t slice_end = store_last_event_before(store, charge_expiry(window, first.time) - window);
        through = slice_end < through ? slice_end : through;
    }
    heir->counted_through = through > heir->counted_through ? through : heir->counted_through;
}

static int64_t pruned_through(Planner *planner) {
    if (planner->pruned_through == NO_NUMBER)
        planner->pruned_through = store_anchor(planner->ledger->store).id;
    return planner->pruned_through;
}

/* The last of the pruned calls that its counters hold. */
static int64_t last_pruned_in(Planner *planner, const LimitRow *row) {
    bool has_gap = row->counted_through != NO_NUMBER && row->counted_through < pruned_through(planner);
    return has_gap ? row->counted_through : pruned_through(planner);
}

static bool has_later_calls(Planner *planner, const LimitRow *row, const LimitRow *other) {
    int64_t last = last_pruned_in(planner, row), others = last_pruned_in(planner, other);
    return last != others ? last > others : reach_of(row) > reach_of(other);
}

/* The earlier limits with the same keys that have the oldest of the pruned calls, and the newest. */
typedef struct Sources {
    LimitRow longest, latest; /* either id may be NO_NUMBER */
} Sources;

static Sources find_sources(Planner *planner, const Clause *limit, const LimitRow *heir) {
    Ledger *ledger = planner->ledger;
    Sources found = {{.id = NO_NUMBER}, {.id = NO_NUMBER}};
    CLEANUP(rows_deinit) Rows rows = store_limits_like(ledger->store, heir->name, heir->conditions);
    for (LimitRow row; rows_next_limit(&rows, &ledger->arena, &row);) {
        /* Charges that last for ever do not tell when they were made. */
        bool fits = shape_window(row.shape) || (!limit->window && text_equal(row.name, heir->name));
        if (!fits || is_unusable(&row) || row.inherits != NO_NUMBER ||
            !text_equal(shape_keys(row.shape), shape_keys(heir->shape)))
            continue;
        if (!is_recounting(&row) &&
            (found.longest.id == NO_NUMBER || reach_of(&row) > reach_of(&found.longest)))
            found.longest = row;
        if (shape_window(row.shape) && text_equal(row.conditions, heir->conditions) &&
            (found.latest.id == NO_NUMBER || has_later_calls(planner, &row, &found.latest)))
            found.latest = row;
    }
    return found;
}

/* Whether the limit was retired, and another has calls from after that which have since been pruned. */
static bool lacks_pruned_calls(Planner *planner, const LimitRow *row, const LimitRow *latest) {
    return latest->id != NO_NUMBER && last_pruned_in(planner, row) < last_pruned_in(planner, latest);
}

/* Pruned calls cannot be recounted, but earlier limits still have what they were charged. */
static void find_inheritance(Planner *planner, const Clause *limit, LimitRow *heir) {
    Sources sources = find_sources(planner, limit, heir);
    if (sources.longest.id == NO_NUMBER)
        sources.longest = sources.latest;
    const LimitRow *last = &sources.longest;
    if (last->id == NO_NUMBER)
        return;
    heir->inherits = last->id;
    if (lacks_pruned_calls(planner, last, &sources.latest)) {
        last = &sources.latest;
        heir->inherits_next = last->id;
        heir->next_from = planner->ledger->now - shape_window(last->shape);
    }
    heir->has_hidden = sources.longest.has_hidden || last->has_hidden;
    skip_inherited_calls(planner->ledger, last, heir);
}

/*
 * A retired row cannot recount a gap that has been pruned. A new one inherits from it, and from its
 * successor.
 */
static bool is_overtaken(Planner *planner, const Clause *limit, const LimitRow *row) {
    if (row->charged_from != NO_NUMBER || !limit->window || row->counted_through >= pruned_through(planner))
        return false;
    Sources sources = find_sources(planner, limit, row);
    return lacks_pruned_calls(planner, row, &sources.latest);
}

/*
 * A limit with no window counts from the same event as the earlier limit of its name. If there is none, it
 * starts from zero.
 */
static void plan_new_row(Planner *planner, const Clause *limit, const LimitRow *namesake, LimitRow *row) {
    Ledger *ledger = planner->ledger;
    row->since = ledger->base.id;
    if (!row->since || (!limit->window && !namesake->name.data))
        return;
    Millis window = limit->window ? limit->window : shape_window(namesake->shape);
    row->since = row->counted_through = window ? event_before_window(planner, window) : namesake->since;
    if (pruned_through(planner) && row->since <= pruned_through(planner))
        find_inheritance(planner, limit, row);
}

static LimitRow plan_row(Planner *planner, const Clause *limit) {
    Ledger *ledger = planner->ledger;
    LimitRow namesake = {0},
             row = {.id = NO_NUMBER,
                    .name = limit->name,
                    .shape = shape_of(limit, &ledger->arena),
                    .is_amount = limit->kind == CLAUSE_MAX_AMOUNT,
                    .conditions = text_format(&ledger->arena, "%016" PRIx64, limit->conditions_hash),
                    .counted_through = NO_NUMBER,
                    .charged_from = NO_NUMBER,
                    .inherits = NO_NUMBER,
                    .inherits_next = NO_NUMBER,
                    .next_from = NO_NUMBER};
    LimitRow found = row;
    if (!find_row(ledger, limit, &found, &namesake) || is_overtaken(planner, limit, &found)) {
        plan_new_row(planner, limit, &namesake, &row);
    } else {
        row = found;
        if (row.charged_from == NO_NUMBER && limit->window &&
            row.counted_through < event_before_window(planner, limit->window))
            row.counted_through = planner->before_window;
    }
    row.maximum = limit->maximum;
    return row;
}

const LimitRow *ledger_plan_limit_rows(Ledger *ledger, const Policy *policy, Adoption *adoption) {
    LimitRow *planned = arena_new(&ledger->arena, policy->clause_count * sizeof *planned);
    Text *reset = arena_new(&ledger->arena, policy->clause_count * sizeof *reset);
    Text *recounted = arena_new(&ledger->arena, policy->clause_count * sizeof *recounted);
    adoption->reset_limits = (TextList){reset, 0};
    adoption->recounted_limits = (TextList){recounted, 0};
    Planner planner = {ledger, NO_NUMBER};
    for (size_t i = 0; i < policy->clause_count; i++) {
        const Clause *limit = &policy->clauses[i];
        if (limit->kind == CLAUSE_RULE)
            continue;
        LimitRow row = planned[i] = plan_row(&planner, limit);
        if (row.charged_from == NO_NUMBER && row.counted_through != NO_NUMBER)
            recounted[adoption->recounted_limits.count++] = limit->name;
        else if (row.id == NO_NUMBER)
            reset[adoption->reset_limits.count++] = limit->name;
    }
    return planned;
}

void ledger_save_limit_rows(Ledger *ledger, const LimitRow *planned) {
    Store *store = ledger->store;
    ActivePolicy *active = ledger->active;
    int64_t next_id = store_next_limit_id(store);
    Millis kept_until = ledger->now + LIMIT_KEPT_FOR;
    for (size_t i = 0; i < active->policy->clause_count; i++) {
        if (active->policy->clauses[i].kind == CLAUSE_RULE)
            continue;
        LimitRow row = planned[i];
        bool is_new = row.id == NO_NUMBER, was_charged = row.charged_from != NO_NUMBER;
        active->limit_ids[i] = row.id = is_new ? next_id++ : row.id;
        row.load = active->load.key;
        row.kept_until = kept_until;
        row.charged_from = was_charged ? row.charged_from : ledger->head.id;
        if (is_new) {
            store_add_limit(store, &row, &ledger->arena);
            continue;
        }
        store_renew_limit(store, &row);
        if (!was_charged)
            store_save_progress(store, &row);
    }
    store_retire_unused_limits(store, &active->load, kept_until, ledger->head.id);
    ledger_forget_limits(ledger);
}

static void log_change(Ledger *ledger, Text type, Text name) {
    Event event = event_of_type(type);
    event.rule = name;
    ledger_log(ledger, &event, THE_BROKER);
}

static void take_back(Ledger *ledger, LimitRow row) {
    Millis window = shape_window(row.shape);
    int64_t before_window = window ? event_before_window(&(Planner){ledger}, window) : 0;
    log_change(ledger, TEXT("limit.restored"), row.name);
    row.counted_through = row.counted_through > before_window ? row.counted_through : before_window;
    row.charged_from = ledger->head.id;
    row.kept_until = ledger->now + LIMIT_KEPT_FOR;
    store_save_progress(ledger->store, &row);
}

static bool is_due_to_retire(const OtherLimit *other, Millis now) {
    return other->kept_until <= now && !other->is_incomplete;
}

bool ledger_has_limits_to_review(Ledger *ledger) {
    const LimitStates *states = ledger_limit_states(ledger);
    for (size_t i = 0; i < states->other_count; i++)
        if (is_due_to_retire(&states->others[i], ledger->now))
            return true;
    return states->retired_count;
}

void ledger_review_limits(Ledger *ledger) {
    const LimitStates *states = ledger_limit_states(ledger);
    bool has_changed = states->retired_count;
    for (size_t i = 0; i < states->retired_count; i++)
        take_back(ledger, states->retired[i]);
    for (size_t i = 0; i < states->other_count; i++) {
        const OtherLimit *other = &states->others[i];
        if (!is_due_to_retire(other, ledger->now))
            continue;
        log_change(ledger, TEXT("limit.retired"), other->clause ? other->clause->name : NO_TEXT);
        store_retire_limit(ledger->store, other->id, ledger->head.id);
        has_changed = true;
    }
    if (has_changed)
        ledger_forget_limits(ledger);
}
