/* A disk that fails, fills up, or holds a damaged store. */
#include "tests/faults/load.h"

#include <errno.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>

enum {
    SCENARIO_ROUNDS = 6,
    /* In events: a commit that takes several writes, and one that sets off a checkpoint. */
    SOME_BULK = 20,
    CHECKPOINT_BULK = 400,
};

static void start_through_fault(Daemon *daemon) {
    Outcome outcome;
    if (daemon_try_start(daemon, &outcome))
        return;
    if (daemon->machine->fatal)
        assert_status(outcome, 128 + SIGKILL);
    else
        assert_contains(assert_status(outcome, 1).err, daemon->database);
    disk_heal(daemon);
    daemon_start(daemon);
}

/* From an empty directory to a clean stop. Unless the fault is a crash, the broker must recover by itself. */
static void run_scenario(Daemon *daemon, int bulk) {
    CLEANUP(load_deinit) Load load = {daemon, dice_seeded(3), 12, 1};
    start_through_fault(daemon);
    for (int round = 0; round < SCENARIO_ROUNDS; round++) {
        if (round == 2 ? load_bulk(&load, bulk) : load_round(&load))
            continue;
        disk_heal(daemon);
        if (daemon->machine->fatal)
            daemon_restart(daemon);
        require(load_round(&load), "no recovery: %s", daemon_log(daemon));
    }
    require(load.receipts.spent.size && load.receipts.grants.size, "the scenario is too tame");
    kill(daemon->program.pid, SIGTERM);
    eventually(program_has_ended(&daemon->program));
    if (daemon->program.status == 128 + SIGKILL && daemon->machine->fatal)
        daemon_kill(daemon);
    else
        daemon_stop(daemon);

    disk_heal(daemon);
    daemon_start(daemon);
    load_assert_kept(&load);
    daemon_stop(daemon);
}

/* With a stride of 1 it is each in turn, and with more a random sample. */
static void fail_operations(int bulk, long stride, long count, int error, bool fatal) {
    Daemon *daemon = daemon_new((DaemonOptions){.policy = LOAD_POLICY, .simulated = true});
    Dice dice = dice_seeded((uint64_t)error + fatal);
    daemon->machine->fatal = fatal;
    long runs = 0;
    for (long nth = 1;; nth += 1 + (long)dice_below(&dice, (uint64_t)stride), runs++) {
        disk_fail(daemon, nth, count, error);
        run_scenario(daemon, bulk);
        if (!daemon->machine->failures)
            break;
        store_remove(daemon);
        scratch_clear();
    }
    cr_assert_gt(runs, 2);
    cr_log_info("the scenario met a fault at %ld different writes and syncs", runs);
}

Test(disk, any_one_write_or_sync_may_fail) {
    fail_operations(SOME_BULK, quick_or_soak(16, 1), 1, EIO, false);
}

Test(disk, it_may_fill_up_at_any_write) {
    fail_operations(SOME_BULK, quick_or_soak(16, 1), UNTIL_HEALED, ENOSPC, false);
}

Test(disk, the_broker_may_die_at_any_write_or_sync) {
    fail_operations(SOME_BULK, quick_or_soak(16, 1), 1, EIO, true);
}

Test(disk, a_checkpoint_may_fail_or_be_cut_short) {
    fail_operations(CHECKPOINT_BULK, quick_or_soak(700, 20), UNTIL_HEALED, ENOSPC, false);
    fail_operations(CHECKPOINT_BULK, quick_or_soak(700, 20), 1, EIO, true);
}

Test(disk, while_it_is_full_nothing_is_allowed_or_changed_and_the_broker_stays_up) {
    Daemon *daemon = DAEMON(.policy = LOAD_POLICY, .simulated = true);
    const char *id = approve(daemon, assert_held(daemon, "'tool':'pay'"));
    Wire *watcher = wire_open(daemon->admin_socket);
    long head = integer_at(ask(watcher, "watch", "{}"), "head");
    disk_fail(daemon, 1, UNTIL_HEALED, ENOSPC);
    cr_assert_eq(count_answers(daemon, 2000, "'tool':'t'", "{}"), 0);
    assert_error(daemon->admin, "STORE_FAILED", "status", "{}");
    cr_assert_neq(daemon_command(daemon, "status").status, 0);
    assert_error(daemon->agent, "STORE_FAILED", "check", "{'tool':'pay','request_id':'r'}");
    assert_error(daemon->admin, "STORE_FAILED", "pause", "{'all':true}");
    file_write(daemon->policy_file, "deny: [pay]");
    assert_error(daemon->admin, "STORE_FAILED", "reload", "{}");

    disk_heal(daemon);
    eventually(daemon_command(daemon, "status").status == 0);
    assert_like(ask(daemon->admin, "status", "{}"), "{'decisions':{'allow':0}}");
    assert_like(assert_allowed(daemon, "'tool':'pay'"), "{'approval_id':'%s','count':1}", id);
    assert_like(wire_event(watcher), "{'id':%ld,'type':'approval.used'}", head + 1);
    assert_like(wire_event(watcher), "{'id':%ld,'type':'tool.executed'}", head + 2);
    assert_contains(daemon_log(daemon), "full");
    cr_assert_lt(strlen(daemon_stop(daemon)), 4000, "the log repeats itself");
}

Test(disk, a_verdict_that_was_not_committed_wakes_nobody) {
    Daemon *daemon = DAEMON(.policy = LOAD_POLICY, .simulated = true);
    const char *id = assert_held(daemon, "'tool':'pay'");
    uint32_t wait = wire_request(daemon->agent, "wait", "{'approval_id':'%s','timeout_ms':600000}", id);
    ask(daemon->agent, "hello", "{}");
    disk_fail(daemon, 1, UNTIL_HEALED, ENOSPC);
    assert_error(daemon->admin, "STORE_FAILED", "approve", "{'id':'%s'}", id);
    disk_heal(daemon);
    ask(daemon->admin, "reject", "{'id':'%s'}", id);
    assert_like(wire_result(daemon->agent, wait), "{'status':'rejected'}");
    daemon_stop(daemon);
}

static void limit_file_size(const Daemon *daemon, rlim_t bytes) {
    cr_assert_eq(prlimit(daemon->program.pid, RLIMIT_FSIZE, &(struct rlimit){bytes, RLIM_INFINITY}, NULL), 0);
}

Test(disk, the_kernels_own_refusal_to_grow_a_file_is_survived) {
    Daemon *daemon = DAEMON(.policy = LOAD_POLICY);
    CLEANUP(load_deinit) Load load = {daemon, dice_seeded(1), 32, 4};
    limit_file_size(daemon, 1000001);
    eventually(!load_round(&load));
    cr_assert_gt(load.failed, 0, "%s", daemon_log(daemon));
    limit_file_size(daemon, RLIM_INFINITY);
    cr_assert(load_round(&load));
    load_assert_kept(&load);
    daemon_stop(daemon);
}

Test(disk, a_program_that_holds_the_write_lock_stops_calls_only_for_that_long) {
    Daemon *daemon = DAEMON();
    sqlite3 *database;
    sqlite3_open(daemon->database, &database);
    sqlite3_busy_timeout(database, PATIENCE_MS);
    cr_assert_eq(sqlite3_exec(database, "BEGIN IMMEDIATE", NULL, NULL, NULL), SQLITE_OK);
    assert_contains(assert_error(daemon->agent, "STORE_FAILED", "check", "{'tool':'t','request_id':'r'}"),
                    "locked");
    sqlite3_close(database);
    assert_like(decide(daemon, "'tool':'t'"), "{'count':1}");
    daemon_stop(daemon);
}

static Text store_of_a_stopped_broker(Daemon *daemon) {
    cr_assert_eq(count_answers(daemon, 400, "'tool':'t','request_id':'r%d'", "{'decision':'allow'}"), 400);
    daemon_stop(daemon);
    return file_read(daemon->database);
}

static Text overwritten(Text store, size_t from, size_t size) {
    Text copy = text_copy(scratch_arena(), store);
    memset((char *)copy.data + from, 'x', size);
    return copy;
}

Test(disk, a_damaged_store_is_refused_and_left_untouched) {
    Daemon *daemon = DAEMON();
    Text store = store_of_a_stopped_broker(daemon);
    Text damaged[] = {TEXT("Dear reader, this is no database.\n"),
                      overwritten(store, 0, 16),
                      overwritten(store, 100, 3000),
                      overwritten(store, 4096, store.size - 4096),
                      {store.data, store.size / 4}};
    for (size_t i = 0; i < COUNT_OF(damaged); i++) {
        store_remove(daemon);
        file_write_bytes(daemon->database, damaged[i]);
        const char *said = daemon_refusal(daemon);
        assert_contains(said, daemon->database);
        assert_contains(said, "damaged");
        cr_assert(text_equal(file_read(daemon->database), damaged[i]), "store %zu was changed", i);
    }
}

/* A start reads only a few pages, so that it is as quick on a large store. */
Test(disk, damage_that_a_start_does_not_see_allows_nothing) {
    Daemon *daemon = DAEMON(.policy = "max_calls_per_request: 1");
    Text store = store_of_a_stopped_broker(daemon);
    size_t page = (size_t)daemon_sql_integer(daemon, "PRAGMA page_size");
    for (size_t at = page; at < store.size; at += page * (size_t)quick_or_soak(3, 1)) {
        store_remove(daemon);
        file_write_bytes(daemon->database, overwritten(store, at, page));
        Outcome outcome;
        if (!daemon_try_start(daemon, &outcome)) {
            assert_contains(outcome.err, "damaged");
            continue;
        }
        cr_assert_eq(count_answers(daemon, 400, "'tool':'t','request_id':'r%d'", "{'decision':'allow'}"), 0);
        daemon_stop(daemon);
    }
}
