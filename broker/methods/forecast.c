/* A waiting call is rebuilt from its audit row, as a replay would, and decided again by today's policy. */
#include "broker/methods/forecast.h"

#include "broker/audit/details.h"
#include "broker/ledger/agents.h"
#include "broker/ledger/forecast.h"
#include "broker/methods/answer.h"
#include "broker/methods/recorded.h"

enum {
    /* A forecast always covers this many calls, and goes on to more only until this time is up. */
    LEAST_FORECAST_CALLS = 16,
    MOST_FORECAST_MS = 50,
    /* The audit row has only the start of long arguments. The approval has them whole. */
    MOST_ARGS_BYTES = 1 << 20,
};

typedef struct HeldCall {
    Event event;
    Recorded recorded;
    Plan plan;
    bool is_uncertain; /* the policy judges something that is masked, cut or pruned */
} HeldCall;

static void rebuild(HeldCall *held, Ledger *ledger, const Approval *approval) {
    bool is_on_record = ledger_find_held_call(ledger, approval, &held->event);
    Recorded *recorded = &held->recorded;
    *recorded = recorded_call(&held->event, &ledger->arena);
    recorded->masked = approval->masked;
    if ((recorded->cut || !is_on_record) && approval->size <= MOST_ARGS_BYTES) {
        recorded->check.call.args = audit_value(ledger_approval_call(ledger, approval).args, &ledger->arena);
        recorded->cut = false;
    }
    recorded->check.call.open_approval = false;
    ledger_identify(ledger, &recorded->check.call);
    Reconstruction rebuilt = recorded_plan(ledger, recorded);
    held->plan = rebuilt.plan;
    held->is_uncertain = !is_on_record || held->event.erasure.data || recorded->incomplete ||
                         rebuilt.risk_is_hidden || rebuilt.doubts.count;
}

static void add_verdict(Group *map, const Verdict *verdict, const HeldCall *held, Arena *arena) {
    group_text(map, "decision", decision_name(code_decision(verdict->code)));
    group_text(map, "code", code_name(verdict->code));
    group_text(map, "reason", verdict_reason(verdict, &held->plan, arena));
    if (verdict->cause)
        group_text(map, "rule", verdict->cause->clause->name);
    group_bool(map, "uncertain", held->is_uncertain);
}

static void add_last_run(Group *outlook, LastRun last) {
    if (last.time == NO_NUMBER)
        return;
    char room[TIME_TEXT_SIZE];
    Group map = group_begin_map(group_key(outlook, "last_run"));
    group_text(&map, "time", timestamp_to_text(last.time, room));
    group_text(&map, "request_id", last.request_id);
    group_end(&map);
}

void outlook_pack(Buffer *out, Ledger *ledger, const Approval *approval) {
    CLEANUP(forecast_deinit) Forecast forecast = {0};
    HeldCall held;
    rebuild(&held, ledger, approval);
    Verdict verdict = ledger_forecast(ledger, &forecast, &held.recorded.check, &held.plan, approval, NULL);
    Group outlook = group_begin_map(out);
    add_verdict(&outlook, &verdict, &held, &ledger->arena);
    findings_pack(group_key(&outlook, "limits"), &verdict, false);
    add_last_run(&outlook, ledger_last_run(ledger, approval, &held.event));
    group_end(&outlook);
}

bool forecast_pack(Buffer *out, Ledger *ledger, const Grant *draft, const Release *release) {
    CLEANUP(forecast_deinit) Forecast forecast = {0};
    Millis deadline = clock_millis(CLOCK_MONOTONIC) + MOST_FORECAST_MS;
    Group calls = group_begin_array(out);
    while (calls.count < release->count &&
           (calls.count < LEAST_FORECAST_CALLS || clock_millis(CLOCK_MONOTONIC) < deadline)) {
        const Approval *approval = &release->released[calls.count];
        HeldCall held;
        rebuild(&held, ledger, approval);
        Verdict verdict =
            ledger_forecast(ledger, &forecast, &held.recorded.check, &held.plan, approval, draft);
        Group call = group_begin_map(group_item(&calls));
        group_text(&call, "id", approval->id);
        add_verdict(&call, &verdict, &held, &ledger->arena);
        group_end(&call);
    }
    group_end(&calls);
    return calls.count == release->count;
}
