/* `policy replay`: reads the history a page at a time, so that it never holds up a running broker's WAL. */
#include "broker/commands/location.h"
#include "broker/commands/policy/command.h"
#include "broker/commands/policy/replay.h"
#include "broker/ledger/agents.h"
#include "proto/cli/terminal.h"

#include <inttypes.h>
#include <unistd.h>

enum {
    PAGE_EVENTS = 2000
};

static void show_progress(int64_t done, int64_t total) {
    if (total <= PAGE_EVENTS || !isatty(STDERR_FILENO))
        return;
    fputs("\r\033[K", stderr);
    if (done < total)
        fprintf(stderr, "Replaying %" PRId64 " events: %" PRId64 "%%", total, done * 100 / total);
}

/* Returns the id that it got to. */
static int64_t replay_page(Replay *replay, Store *history, int64_t after, int64_t last) {
    CLEANUP(rows_deinit)
    Rows rows = store_events(history, (EventRange){.after = after, .before = last + 1, .limit = PAGE_EVENTS});
    int64_t reached = after;
    for (Event event; rows_next_event(&rows, &event); reached = event.id) {
        replay->is_partial |= event.id != reached + 1;
        replay_event(replay, &event);
    }
    rehearsal_advance(replay->ledger, replay->ledger->now);
    return reached == after ? last : reached;
}

static int replay_history(Replay *replay, Store *history, int64_t start) {
    Fault fault;
    bool sound = true;
    int64_t last = store_head(history).id;
    for (int64_t at = start; at < last && sound;) {
        at = replay_page(replay, history, at, last);
        sound = ledger_commit(replay->ledger, &fault) && id_map_is_sound(replay->ids, &fault);
        show_progress((sound ? at : last) - start, last - start);
    }
    if (store_fault(history))
        return report_store_fault(store_fault(history));
    return sound ? EXIT_DONE : report_scratch_fault(&fault);
}

static void present(const Invocation *invocation, const Replay *replay) {
    report_sort(replay->report);
    if (invocation->json) {
        CLEANUP(buffer_deinit) Buffer packed = {0};
        Group map = group_begin_map(&packed);
        report_pack(replay->report, &map);
        group_bool(&map, "partial", replay->is_partial);
        print_packed(&map, invocation->arena);
        return;
    }
    if (replay->is_partial && replay->report->calls)
        print_line("Earlier history was pruned or skipped, so counts, labels and approvals start afresh.");
    report_print(replay->report);
}

static int replay_on(const Invocation *invocation, Ledger *ledger, Store *history) {
    const Policy *policy = ledger->active->policy;
    Millis since = option_number(invocation, "since", 0);
    int64_t start = option_given(invocation, "fresh") ? store_last_event_before(history, since)
                                                      : store_anchor(history).id;
    ledger_copy_agents(ledger, history);
    /* Adjustments name their counters by the keys that they had. */
    ledger->active->digest_key = store_digest_key(history);
    Report report = report_of(policy, invocation->arena);
    Replay replay = {ledger, id_map_new(), &report,
                     since,  start > 0,    arena_new(invocation->arena, policy->clause_count * sizeof(bool)),
                     history};
    int status = replay_history(&replay, history, start);
    id_map_free(replay.ids);
    if (status != EXIT_DONE)
        return status;
    present(invocation, &replay);
    return report.changed && option_given(invocation, "exit-code") ? EXIT_DENIED : EXIT_DONE;
}

static int run(const Invocation *invocation) {
    if (option_given(invocation, "fresh") && !option_given(invocation, "since"))
        return usage_error(invocation, "--fresh needs --since");
    Fault fault;
    Policy *policy = policy_load(invocation->operands[0], &fault);
    if (!policy)
        return report_file_fault(invocation, &fault);
    CLEANUP(rehearsal_release) Ledger *ledger = rehearsal_new(policy, &fault);
    if (!ledger)
        return report_scratch_fault(&fault);
    CLEANUP(store_release) Store *history = location_open(invocation, STORE_READ, &fault);
    return history ? replay_on(invocation, ledger, history) : report_store_fault(&fault);
}

const Command POLICY_REPLAY_COMMAND = {
    .name = "replay",
    .operands = "FILE",
    .summary = "Show what a policy file would have changed in the stored history",
    .details =
        "Decides every stored call again, with its counts, windows, budgets and labels worked out afresh.\n"
        "Reports the calls that would get another decision, and the rules and permissions that none used.\n"
        "It only reads the store, with or without a running broker.",
    .min_operands = 1,
    .max_operands = 1,
    .options = OPTIONS(
        {"since", OPTION_TIME, "WHEN", "Report only calls from then on: a time, or a span such as 7d"},
        {"fresh", OPTION_FLAG, NULL, "Skip what came before --since, and start all counts at zero"},
        {"exit-code", OPTION_FLAG, NULL, "Exit with 1 if any call would change"}),
    .shared_options = LOCATION_OPTIONS,
    .run = run,
};
