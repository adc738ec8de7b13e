/*
 * A recount reads the log from a limit's counted_through. It adds the calls up to its charged_from, since
 * brokers charge the later ones themselves, and goes on to the end of the log for the amounts that settle
 * those calls. A step commits its charges together with its place, so a crash neither loses nor repeats one.
 */
#include "broker/ledger/recount.h"

#include "broker/audit/details.h"
#include "broker/ledger/allowed_call.h"
#include "broker/ledger/counters.h"
#include "broker/ledger/limit_rows.h"
#include "broker/ledger/limit_states.h"
#include "broker/store/charges.h"

#include <stdlib.h>

enum {
    STEP_EVENTS = 1000,
    /* On a shared store they are applied under the lock for which all hosts wait. */
    STEP_CHARGES = 512,
    STEP_MICROS = 10000,
    NEXT_LOOK_MS = 20,
};

typedef struct Recount {
    LimitRow row;
    const Policy *policy;
    const Clause *limit;
} Recount;

/* What one stored call adds to one counter. */
typedef struct Addition {
    int64_t event;
    const Clause *limit;
    CounterName name;
    Charge charge;
    bool may_settle;
} Addition;

/* The limits that have got equally far, which share a reading of the log. */
typedef struct Pass {
    Ledger *ledger;
    Recount *recounts;
    size_t count;
    int64_t start;
    Addition *additions; /* in the order of their events */
    size_t addition_count;
} Pass;

/*
 * Finds the row's limit in the policy in force or, with `wants_others`, in another host's. If neither has it,
 * the result's limit is NULL.
 */
static Recount recount_of(Ledger *ledger, const LimitRow *row, bool wants_others) {
    const Policy *policy = ledger->active->policy;
    const LimitStates *states = ledger_limit_states(ledger);
    int64_t clause = ledger_clause_of_limit(ledger, row->id);
    for (size_t i = 0; wants_others && i < states->other_count; i++)
        if (states->others[i].id == row->id)
            return (Recount){*row, states->others[i].policy, states->others[i].clause};
    return (Recount){*row, policy, clause == NO_NUMBER ? NULL : &policy->clauses[clause]};
}

/*
 * The limits that calls wait for go first; the others are finished so that they can be retired. Among those,
 * the ones that have got furthest go first, so that a short window does not wait for a long one.
 */
static Pass next_pass(Ledger *ledger) {
    const LimitStates *states = ledger_limit_states(ledger);
    size_t most = ledger->active->policy->clause_count + states->other_count;
    Pass pass = {ledger, arena_new(&ledger->arena, most * sizeof(Recount)), 0, NO_NUMBER};
    CLEANUP(rows_deinit) Rows rows = store_recounting_limits(ledger->store);
    for (LimitRow row; rows_next_limit(&rows, &ledger->arena, &row);) {
        Recount recount = recount_of(ledger, &row, !states->incomplete_count);
        if (!recount.limit || row.counted_through < pass.start)
            continue;
        if (row.counted_through > pass.start)
            pass.count = 0;
        pass.start = row.counted_through;
        pass.recounts[pass.count++] = recount;
    }
    pass.additions = arena_new(&ledger->arena, (STEP_CHARGES + pass.count) * sizeof(Addition));
    return pass;
}

static void inherit_charge(Ledger *ledger, const Recount *heir, Text key, Charge charge, Millis window,
                           Millis pruned_until) {
    const Clause *limit = heir->limit;
    Millis made_by = window ? charge.expires_at - window - 1 : 0;
    bool is_other_currency =
        limit->currency.data && charge.currency.size && !text_equal_folded(limit->currency, charge.currency);
    /* Dated in the future, it would not look pruned to the next limit that inherits it. */
    charge.expires_at = charge_expiry(limit->window, made_by < ledger->now ? made_by : ledger->now);
    if (limit->currency.data)
        charge.currency = charge_currency(limit->currency, charge.used, &ledger->arena);
    if (made_by - window_slice(window) < pruned_until && charge.expires_at > ledger->now &&
        !is_other_currency)
        store_change_charge(ledger->store, (CounterName){heir->row.id, key}, charge);
}

/* Copies what some counters of the earlier limit were charged for calls that have been pruned. */
static void inherit(Ledger *ledger, Recount *heir) {
    Store *store = ledger->store;
    LimitRow earlier;
    Event first;
    CLEANUP(rows_deinit) Rows limits = store_limit_of_id(store, heir->row.inherits);
    Millis window = rows_next_limit(&limits, &ledger->arena, &earlier) ? shape_window(earlier.shape) : 0;
    Millis pruned_until = store_find_event(store, store_anchor(store).id + 1, &ledger->arena, &first)
                              ? first.time
                              : ledger->now;
    if (heir->row.inherits_next != NO_NUMBER && heir->row.next_from < pruned_until)
        pruned_until = heir->row.next_from;
    CLEANUP(rows_deinit)
    Rows rows = store_charges_after(store, heir->row.inherits, heir->row.inherited_through, 2 * STEP_CHARGES);
    Text key;
    Charge charge;
    for (int read = 0; rows_next_charge(&rows, &key, &charge); read++) {
        if (!text_equal(key, heir->row.inherited_through)) {
            if (read >= STEP_CHARGES)
                return;
            heir->row.inherited_through = text_copy(&ledger->arena, key);
        }
        inherit_charge(ledger, heir, key, charge, window, pruned_until);
    }
    heir->row.inherits = heir->row.inherits_next;
    heir->row.inherits_next = NO_NUMBER;
    heir->row.inherited_through = NO_TEXT;
}

static void count_call(Pass *pass, const Event *event) {
    Ledger *ledger = pass->ledger;
    AllowedCall allowed = allowed_call_of(event, &ledger->arena);
    for (Recount *recount = pass->recounts; recount < pass->recounts + pass->count; recount++) {
        const Clause *limit = recount->limit;
        Millis expires_at = charge_expiry(limit->window, event->time);
        LimitShare share;
        if (event->id > recount->row.charged_from || expires_at <= ledger->now ||
            !ledger_share_of_limit(ledger, recount->policy, limit, &allowed, &share))
            continue;
        recount->row.has_hidden |= share.is_hidden;
        pass->additions[pass->addition_count++] = (Addition){event->id,
                                                             limit,
                                                             {recount->row.id, share.key},
                                                             {expires_at, share.cost, share.currency},
                                                             limit->settle};
    }
}

/*
 * Settles a call that an earlier step of the recount has charged. If `finish` has settled it already, no
 * reservation is left and this does nothing.
 */
static void settle_stored(Pass *pass, const Event *finish) {
    Store *store = pass->ledger->store;
    CLEANUP(rows_deinit) Rows rows = store_reservations(store, finish->parent_id);
    CounterName name;
    for (Charge reserved; rows_next_reservation(&rows, &name, &reserved);)
        for (size_t i = 0; i < pass->count; i++)
            if (pass->recounts[i].row.id == name.limit) {
                store_depend_on_request(store, finish->request_id);
                if (reserved.expires_at > pass->ledger->now)
                    store_change_charge(store, name,
                                        (Charge){reserved.expires_at, finish->amount - reserved.used});
                store_drop_reservation(store, finish->parent_id, name.limit);
            }
}

static void settle(Pass *pass, const Event *finish) {
    bool any_settles = false;
    for (size_t i = 0; i < pass->count; i++)
        any_settles |= pass->recounts[i].limit->settle && finish->parent_id > pass->recounts[i].row.since;
    if (any_settles && finish->parent_id <= pass->start)
        settle_stored(pass, finish);
    for (size_t i = pass->addition_count; i-- > 0 && pass->additions[i].event >= finish->parent_id;) {
        Addition *addition = &pass->additions[i];
        if (addition->event == finish->parent_id && addition->may_settle) {
            addition->charge.used = finish->amount;
            addition->may_settle = false;
        }
    }
}

/* An operator has reset this counter, so the calls before the reset must not be charged to it again. */
static void repeat_reset(Pass *pass, const Event *reset) {
    Ledger *ledger = pass->ledger;
    Text key = value_text(value_get(audit_value(reset->details, &ledger->arena), "key"));
    for (const Recount *recount = pass->recounts; key.data && recount < pass->recounts + pass->count;
         recount++)
        if (text_equal(recount->row.name, reset->rule) && reset->id < recount->row.charged_from)
            store_clear_counter(ledger->store, (CounterName){recount->row.id, key},
                                charge_expiry(recount->limit->window, reset->time), recount->row.since);
}

/*
 * Returns the last event that it read. A reset has a step to itself, so that it follows the charges before
 * it.
 */
static int64_t read_log(Pass *pass) {
    int64_t reached = pass->start, until_us = 0;
    CLEANUP(rows_deinit)
    Rows rows = store_events(pass->ledger->store,
                             (EventRange){.after = reached, .before = INT64_MAX, .limit = STEP_EVENTS});
    for (Event event; rows_next_event(&rows, &event);) {
        /* The wait for the first row is not work that a shorter step would save. */
        if (!until_us)
            until_us = clock_micros(CLOCK_MONOTONIC) + STEP_MICROS;
        if (text_is(event.type, "limit.reset")) {
            if (reached == pass->start)
                repeat_reset(pass, &event);
            return reached == pass->start ? event.id : reached;
        }
        if (text_is(event.decision, "allow"))
            count_call(pass, &event);
        else if (event.parent_id != NO_NUMBER && event.amount != NO_AMOUNT)
            settle(pass, &event);
        reached = event.id;
        if (pass->addition_count >= STEP_CHARGES || clock_micros(CLOCK_MONOTONIC) > until_us)
            break;
    }
    return reached;
}

static int compare_additions(const void *a, const void *b) {
    const Addition *first = a, *second = b;
    if (first->name.limit != second->name.limit)
        return first->name.limit < second->name.limit ? -1 : 1;
    int order = text_compare(first->name.key, second->name.key);
    return order ? order : (first->event > second->event) - (first->event < second->event);
}

/*
 * Saves the run of additions that belong to the same counter as `first`, and returns the end of that run. A
 * counter holds one currency, so additions in another are skipped.
 */
static const Addition *save_counter(Ledger *ledger, const Addition *first, const Addition *end) {
    CounterName name = first->name;
    Text currency = limit_takes_any_currency(first->limit)
                        ? counter_currency(ledger_counter(ledger, name), ledger->now)
                        : NO_TEXT;
    Charge slice = {0};
    const Addition *next = first;
    for (; next < end && next->name.limit == name.limit && text_equal(next->name.key, name.key); next++) {
        if (currency.data && next->charge.currency.data && !text_equal(currency, next->charge.currency))
            continue;
        currency = text_or(currency, next->charge.currency);
        if (slice.expires_at && slice.expires_at != next->charge.expires_at) {
            store_change_charge(ledger->store, name, slice);
            slice.used = 0;
        }
        slice = (Charge){next->charge.expires_at, amount_add(slice.used, next->charge.used), currency};
        if (next->may_settle)
            store_restore_reservation(ledger->store, next->event, name, next->charge);
    }
    if (slice.expires_at)
        store_change_charge(ledger->store, name, slice);
    return next;
}

static void end_recount(Ledger *ledger, const Recount *recount, int64_t reached) {
    if (recount->limit->settle)
        store_settle_missed(ledger->store, recount->row.id, reached);
    Event event = event_of_type(TEXT("limit.recounted"));
    event.rule = recount->row.name;
    ledger_log(ledger, &event, THE_BROKER);
}

static void take_step(Pass *pass) {
    Ledger *ledger = pass->ledger;
    int64_t last = ledger->base.id, reached = read_log(pass);
    qsort(pass->additions, pass->addition_count, sizeof(Addition), compare_additions);
    const Addition *end = pass->additions + pass->addition_count;
    for (const Addition *next = pass->additions; next < end;)
        next = save_counter(ledger, next, end);
    for (Recount *recount = pass->recounts; recount < pass->recounts + pass->count; recount++) {
        bool has_ended = reached >= recount->row.charged_from && (reached >= last || !recount->limit->settle);
        recount->row.counted_through = has_ended ? NO_NUMBER : reached;
        store_save_progress(ledger->store, &recount->row);
        if (has_ended)
            end_recount(ledger, recount, reached);
    }
}

void ledger_await_recounts(Ledger *ledger) {
    ledger->incomplete_limits = ledger_limit_states(ledger)->incomplete_count;
    if (ledger->incomplete_limits)
        ledger->due = ledger->now + NEXT_LOOK_MS;
}

bool ledger_has_recounts(Ledger *ledger) {
    const LimitStates *states = ledger_limit_states(ledger);
    for (size_t i = 0; i < states->other_count; i++)
        if (states->others[i].is_incomplete && states->others[i].clause)
            return true;
    return states->incomplete_count;
}

bool ledger_recount(Ledger *ledger) {
    ledger->incomplete_limits = 0;
    if (!ledger_has_recounts(ledger))
        return false;
    ledger_forget_counters(ledger);
    Pass pass = next_pass(ledger);
    Recount *heir = pass.recounts;
    while (heir < pass.recounts + pass.count && heir->row.inherits == NO_NUMBER)
        heir++;
    if (heir < pass.recounts + pass.count) {
        inherit(ledger, heir);
        store_save_progress(ledger->store, &heir->row);
    } else if (pass.count) {
        take_step(&pass);
    }
    ledger_forget_limits(ledger);
    ledger->incomplete_limits = ledger_limit_states(ledger)->incomplete_count;
    return true;
}
