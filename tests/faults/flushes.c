/* What happens between a commit and its reply: a flush that is slow, fails, or is cut short. */
#include "tests/faults/load.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

enum {
    /* Each of these pipelines is more than the broker leaves uncommitted, so it makes a batch of its own. */
    WORKERS = 4,
    CALLS = 70,
    SLOW_FLUSH_MICROS = 25000,
};

static Daemon *started(void) {
    Daemon *daemon = daemon_new((DaemonOptions){.policy = "require_approval: [pay]", .simulated = true});
    daemon->machine->keep_synced = true;
    return daemon_start(daemon);
}

static long calls_stored(const Daemon *daemon) {
    return daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE type = 'tool.executed'");
}

static Wire *send_calls(const Daemon *daemon, int worker, bool resend) {
    Wire *wire = wire_open(daemon->agent_socket);
    CLEANUP(buffer_deinit) Buffer out = {0};
    for (int i = 0; i < CALLS; i++)
        wire_pack(wire, &out, "check",
                  json_value("{'tool':'t','request_id':'r%d','attempt':'%d','resend':%s}", worker, i,
                             resend ? "true" : "false"));
    wire_send(wire, buffer_text(&out));
    return wire;
}

static void assert_silent(const Wire *wire) {
    cr_assert_eq(poll(&(struct pollfd){wire->socket, POLLIN}, 1, 20), 0,
                 "something was sent before its flush");
}

/* On a quick disk the loop flushes a small batch itself, and a busy machine can cut any batch short. */
static void seem_slow(Daemon *daemon) {
    Wire *wire = wire_open(daemon->agent_socket);
    daemon->machine->stall_from_sync = daemon->machine->syncs;
    uint32_t id = wire_request(wire, "record", "{'type':'app.slow','request_id':'slow'}");
    eventually(daemon->machine->stalled_syncs);
    usleep(SLOW_FLUSH_MICROS);
    daemon->machine->stall_from_sync = 0;
    wire_result(wire, id);
}

/* The first flush hangs, and the broker goes on to commit the others. */
static void put_batches_in_flight(Daemon *daemon, Wire *wires[WORKERS]) {
    long before = calls_stored(daemon);
    seem_slow(daemon);
    daemon->machine->stall_from_sync = daemon->machine->syncs;
    for (long i = 0; i < WORKERS; i++) {
        wires[i] = send_calls(daemon, (int)i, false);
        eventually(daemon->machine->stalled_syncs && calls_stored(daemon) > before + i * CALLS);
    }
    for (int i = 0; i < WORKERS; i++)
        assert_silent(wires[i]);
}

static void assert_each_call_counted_once(Daemon *daemon) {
    for (int i = 0; i < WORKERS; i++) {
        Wire *wire = send_calls(daemon, i, true);
        for (int count = 1; count <= CALLS; count++)
            assert_like(wire_receive(wire).result, "{'decision':'allow','count':%d}", count);
    }
    daemon_kill(daemon);
    power_cut(daemon, NULL);
    cr_assert_eq(calls_stored(daemon_start(daemon)), (long)WORKERS * CALLS);
    assert_status(daemon_command(daemon, "verify"), 0);
    daemon_stop(daemon);
}

Test(flushes, nobody_hears_of_a_commit_before_its_flush) {
    Daemon *daemon = started();
    const char *id = assert_held(daemon, "'tool':'pay'");
    Wire *watcher = wire_open(daemon->admin_socket), *reader = wire_open(daemon->admin_socket),
         *wires[WORKERS];
    ask(watcher, "watch", "{'types':['approval.*']}");
    uint32_t wait = wire_request(daemon->agent, "wait", "{'approval_id':'%s','timeout_ms':600000}", id);
    ask(daemon->agent, "hello", "{}");

    put_batches_in_flight(daemon, wires);
    uint32_t verdict = wire_request(daemon->admin, "approve", "{'id':'%s'}", id);
    eventually(*daemon_sql(daemon, "SELECT id FROM approvals WHERE status = 'approved'"));
    uint32_t list = wire_request(reader, "approvals", "{'status':'approved'}");
    Wire *all[] = {daemon->agent, daemon->admin, watcher, reader};
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_silent(all[i]);

    /* The first flush began before the verdict, so it does not cover it. */
    daemon->machine->stall_from_sync++;
    assert_like(wire_receive(wires[0]).result, "{'decision':'allow'}");
    for (size_t i = 0; i < COUNT_OF(all); i++)
        assert_silent(all[i]);

    daemon->machine->stall_from_sync = 0;
    assert_like(wire_result(daemon->admin, verdict), "{'status':'approved'}");
    assert_like(wire_result(daemon->agent, wait), "{'status':'approved'}");
    assert_like(wire_event(watcher), "{'type':'approval.approved'}");
    assert_contains(json_text(wire_result(reader, list)), id);
    assert_each_call_counted_once(daemon);
}

Test(flushes, a_failed_one_fails_every_batch_in_flight) {
    Daemon *daemon = started();
    Wire *wires[WORKERS];
    put_batches_in_flight(daemon, wires);
    daemon->machine->only_syncs_fail = true;
    disk_fail(daemon, 1, 1, EIO);
    daemon->machine->stall_from_sync = 0;
    for (int i = 0; i < WORKERS * CALLS; i++)
        assert_like(wire_receive(wires[i / CALLS]).error, "{'code':'STORE_FAILED'}");
    assert_contains(daemon_log(daemon), "Input/output error");
    assert_each_call_counted_once(daemon);
}

Test(flushes, a_crash_or_a_power_cut_may_come_with_several_batches_in_flight) {
    Dice dice = dice_seeded(1);
    for (int kind = 0; kind < 3; kind++) {
        Daemon *daemon = started();
        Wire *wires[WORKERS];
        put_batches_in_flight(daemon, wires);
        daemon_kill(daemon);
        daemon->machine->stall_from_sync = daemon->machine->stalled_syncs = 0;
        if (kind)
            power_cut(daemon, kind == 2 ? &dice : NULL);
        assert_each_call_counted_once(daemon_start(daemon));
    }
}

Test(flushes, a_call_behind_a_slow_one_is_decided_by_its_own_time) {
    Daemon *daemon = started();
    approve(daemon, assert_held(daemon, "'tool':'pay'"));
    Wire *wires[WORKERS];
    put_batches_in_flight(daemon, wires);
    wire_request(daemon->agent, "check", "{'tool':'t','request_id':'opens a batch'}");
    assert_silent(daemon->agent);
    daemon->machine->passed_ms += 2 * 3600000L;
    wire_request(daemon->agent, "check", "{'tool':'pay','request_id':'r'}");
    assert_silent(daemon->agent);
    daemon->machine->stall_from_sync = 0;
    assert_like(wire_receive(daemon->agent).result, "{'decision':'allow'}");
    assert_like(wire_receive(daemon->agent).result, "{'decision':'escalate'}");
    daemon_stop(daemon);
}

Test(flushes, the_pages_that_a_failed_one_dropped_are_written_again) {
    for (int restarts = 0; restarts < 2; restarts++) {
        Daemon *daemon = started();
        const char *id = approve(daemon, assert_held(daemon, "'tool':'pay'"));
        daemon->machine->only_syncs_fail = true;
        disk_fail(daemon, 1, UNTIL_HEALED, EIO);
        assert_error(daemon->agent, "STORE_FAILED", "check", "{'tool':'t','request_id':'r'}");
        if (restarts)
            daemon_kill(daemon);
        disk_heal(daemon);
        if (restarts)
            daemon_start(daemon);
        assert_allowed(daemon, "'tool':'pay','approval_id':'%s'", id);
        daemon_kill(daemon);
        power_cut(daemon, NULL);
        assert_denied(daemon_start(daemon), "APPROVAL_ALREADY_USED", "'tool':'pay','approval_id':'%s'", id);
        daemon_stop(daemon);
    }
}

/* A start after a crash copies the log, and its first commit then writes a new log over the old. */
Test(flushes, the_power_may_go_while_the_log_starts_over) {
    Dice dice = dice_seeded(1);
    for (long nth = 1;; nth++) {
        Daemon *daemon = started();
        for (int i = 0; i < 20; i++)
            assert_allowed(daemon, "'tool':'t','request_id':'r%d'", i);
        daemon_kill(daemon);
        daemon->machine->fatal = daemon->machine->only_syncs_fail = true;
        disk_fail(daemon, nth, 1, EIO);
        if (daemon_try_start(daemon, &(Outcome){0})) {
            disk_heal(daemon);
            daemon_stop(daemon);
            return;
        }
        disk_heal(daemon);
        power_cut(daemon, &dice);
        cr_assert_eq(calls_stored(daemon_start(daemon)), 20, "sync %ld", nth);
        assert_string(daemon_sql(daemon, "PRAGMA integrity_check"), "ok");
        daemon_stop(daemon);
    }
}

/* The load is enough for two checkpoints, so some of these syncs are of the database file. */
Test(flushes, any_one_sync_may_fail_and_a_later_power_cut_loses_no_answer) {
    Daemon *daemon = daemon_new((DaemonOptions){.policy = LOAD_POLICY, .simulated = true});
    daemon->machine->keep_synced = daemon->machine->only_syncs_fail = true;
    for (long nth = 1; nth < quick_or_soak(5, 16); nth++) {
        CLEANUP(load_deinit) Load load = {daemon_start(daemon), dice_seeded(3), 12, 2};
        daemon->machine->only_database_fails = nth % 2;
        disk_fail(daemon, nth % 2 ? nth / 2 + 1 : nth * 10, 1, EIO);
        for (int round = 0; round < 26 || !daemon->machine->failures; round++) {
            load_bulk(&load, 40);
            load_round(&load);
        }
        eventually(load_round(&load));
        daemon_kill(daemon);
        power_cut(daemon, NULL);
        daemon_start(daemon);
        load_assert_kept(&load);
        assert_string(daemon_sql(daemon, "PRAGMA integrity_check"), "ok");
        daemon_stop(daemon);
        store_remove(daemon);
        scratch_clear();
    }
}

static bool is_healthy(Daemon *daemon) {
    return daemon_command(daemon, "status").status == 0;
}

Test(flushes, a_checkpoint_that_fails_is_logged_and_fails_the_health_check) {
    Daemon *daemon = started();
    daemon->machine->only_database_fails = true;
    disk_fail(daemon, 1, UNTIL_HEALED, EIO);
    for (int round = 0; round < 7; round++)
        load_bulk(&(Load){daemon}, 100);
    eventually(strstr(daemon_log(daemon), "cannot copy the log"));
    cr_assert_not(is_healthy(daemon));
    disk_heal(daemon);
    eventually(is_healthy(daemon));
    daemon_stop(daemon);
}

Test(flushes, a_stop_runs_and_answers_all_that_was_sent) {
    Daemon *daemon = started();
    Wire *wires[WORKERS];
    kill(daemon->program.pid, SIGSTOP);
    for (int i = 0; i < WORKERS; i++)
        wires[i] = send_calls(daemon, i, false);
    wire_close(wires[0]);
    kill(daemon->program.pid, SIGTERM);
    kill(daemon->program.pid, SIGCONT);
    for (int i = CALLS; i < WORKERS * CALLS; i++)
        assert_like(wire_receive(wires[i / CALLS]).result, "{'decision':'allow'}");
    eventually(program_has_ended(&daemon->program));
    daemon_stop(daemon);
    cr_assert_eq(calls_stored(daemon), (long)WORKERS * CALLS);
}
