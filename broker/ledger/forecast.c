#include "broker/ledger/forecast.h"

enum {
    /* Other events of the same check may come between the opening of an approval and the check's own. */
    HELD_CALL_REACH = 4,
    /* Events have no index by call, so this many of its request's, and of all, are searched. */
    LAST_RUN_REACH = 10000,
};

static Event event_from(Ledger *ledger, const Approval *approval) {
    Event event = approval_event(ledger, approval, TEXT("opened"), &(Author){0});
    event.id = NO_NUMBER;
    CLEANUP(buffer_deinit) Buffer details = {0};
    char number[NUMBER_TEXT_SIZE];
    buffer_add_text(&details, TEXT("{\"risk\":{\"amount\":"));
    text_to_json(&details,
                 approval->amount == NO_AMOUNT ? NO_TEXT : amount_to_text(approval->amount, number));
    buffer_add_text(&details, TEXT(",\"currency\":"));
    text_to_json(&details, approval->currency);
    buffer_add_text(&details, TEXT("}}"));
    event.details = text_copy(&ledger->arena, buffer_text(&details));
    return event;
}

bool ledger_find_held_call(Ledger *ledger, const Approval *approval, Event *event) {
    for (int64_t id = approval->key + 1;
         id <= approval->key + HELD_CALL_REACH && store_find_event(ledger->store, id, &ledger->arena, event);
         id++)
        if (event->decision.data && text_equal(event->approval_id, approval->id))
            return true;
    *event = event_from(ledger, approval);
    return false;
}

LastRun ledger_last_run(Ledger *ledger, const Approval *approval, const Event *held_call) {
    const Approval *used = store_last_used_approval(ledger->store, approval->binding, &ledger->arena);
    LastRun last = used ? (LastRun){used->used_at, used->request_id} : (LastRun){NO_NUMBER};
    Event run;
    int64_t id = store_last_allow_like(ledger->store, held_call->id, LAST_RUN_REACH);
    if (id != NO_NUMBER && store_find_event(ledger->store, id, &ledger->arena, &run) && run.time > last.time)
        return (LastRun){run.time, run.request_id};
    return last;
}

typedef struct ForecastCharge {
    const Counter *counter;
    int64_t cost;
    Text currency;
} ForecastCharge;

typedef struct ForecastCall {
    Text request_id, tool;
} ForecastCall;

void forecast_deinit(Forecast *forecast) {
    buffer_deinit(&forecast->charges);
    buffer_deinit(&forecast->calls);
    buffer_deinit(&forecast->labels);
}

static ForecastCharge *find_charge(const Forecast *forecast, const Counter *counter) {
    for (size_t i = 0; i < forecast->charges.size / sizeof(ForecastCharge); i++) {
        ForecastCharge *charge = (ForecastCharge *)forecast->charges.data + i;
        if (charge->counter == counter)
            return charge;
    }
    return NULL;
}

static Counter *with_charge(const ForecastCharge *charge, Arena *arena) {
    const Counter *counter = charge->counter;
    Counter *copy = memcpy(arena_new(arena, sizeof *copy), counter, sizeof *copy);
    copy->charges = arena_new(arena, (counter->count + 1) * sizeof *copy->charges);
    for (size_t i = 0; i < counter->count; i++)
        copy->charges[i] = counter->charges[i];
    copy->charges[copy->count++] = (Charge){FOR_EVER, charge->cost, charge->currency};
    return copy;
}

static State after_earlier_calls(State state, const Forecast *forecast, const Plan *plan, Arena *arena) {
    Counter **counters = arena_new(arena, plan->candidates.count * sizeof(Counter *));
    for (size_t i = 0; state.counters && i < plan->candidates.count; i++) {
        const ForecastCharge *charge = find_charge(forecast, state.counters[i]);
        counters[i] = charge ? with_charge(charge, arena) : state.counters[i];
    }
    state.counters = counters;
    for (size_t i = 0; i < forecast->calls.size / sizeof(ForecastCall); i++) {
        const ForecastCall *call = (const ForecastCall *)forecast->calls.data + i;
        state.calls += text_equal(call->request_id, plan->call->request_id) &&
                       text_equal_folded(call->tool, plan->call->tool);
    }
    size_t left = forecast->labels.size / sizeof(Text);
    Text *labels = arena_new(arena, (state.labels.count + left) * sizeof *labels);
    for (size_t i = 0; i < state.labels.count + left; i++)
        labels[i] = i < left ? ((const Text *)forecast->labels.data)[i] : state.labels.items[i - left];
    state.labels = (TextList){labels, state.labels.count + left};
    return state;
}

static void note_allow(Forecast *forecast, const Verdict *verdict, const Plan *plan, const State *state) {
    for (const Finding *finding = verdict->findings; finding < verdict->findings + verdict->finding_count;
         finding++) {
        if (finding->clause->kind == CLAUSE_RULE)
            continue;
        ForecastCharge added = {state->counters[finding->candidate], finding->cost, finding->currency};
        ForecastCharge *charge = find_charge(forecast, added.counter);
        if (charge)
            charge->cost = amount_add(charge->cost, added.cost);
        else
            buffer_add(&forecast->charges, &added, sizeof added);
    }
    buffer_add(&forecast->calls, &(ForecastCall){plan->call->request_id, plan->call->tool},
               sizeof(ForecastCall));
    for (size_t i = 0; i < plan->leaves.count; i++)
        buffer_add(&forecast->labels, &plan->leaves.items[i], sizeof(Text));
}

Verdict ledger_forecast(Ledger *ledger, Forecast *forecast, const Check *check, const Plan *plan,
                        const Approval *approval, const Grant *grant) {
    static const ApprovalState NO_CONSENT;
    Check trial = *check;
    trial.dry_run = true;
    Ruling ruling = ledger_decide(ledger, &trial, *plan);
    plan = &ruling.plan;
    State state = after_earlier_calls(ruling.state, forecast, plan, &ledger->arena);
    state.approvals = &NO_CONSENT;
    Verdict verdict = decide(plan, &state, ledger->now, &ledger->arena);

    Claim claim = {approval->tool, approval->agent_id, verdict.terms, plan->risk.amount, plan->risk.currency};
    if (verdict.code == CODE_APPROVAL_REQUIRED &&
        (grant ? grant_covers(grant, grant->given, &claim) : approval_covers(approval, verdict.terms))) {
        verdict.code = verdict.is_past_max_calls ? CODE_MAX_CALLS_EXCEEDED : CODE_NONE;
        verdict.cause = NULL;
    }
    if (!verdict.code)
        note_allow(forecast, &verdict, plan, &ruling.state);
    return verdict;
}
