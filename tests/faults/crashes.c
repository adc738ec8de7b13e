/* kill -9, and the loss of power, at any moment. */
#include "tests/faults/load.h"

#include <errno.h>
#include <unistd.h>

#define SYNC_APPROVALS STRINGS("--sync", "approvals")

enum {
    /* After that many a new store is begun, since all of it is checked each time. */
    CRASHES_PER_STORE = 25
};

/* Most moments are within a commit or two of the requests; a few are after all the replies. */
static void crash_under_load(Load *load) {
    /* Enough, now and then, for a checkpoint and a fresh start of the log. */
    if (dice_one_in(&load->dice, 8))
        require(load_bulk(load, (int)dice_below(&load->dice, 300)), "an event failed with no fault");
    /* In a wide batch, one job's sync would hide that another lacks its own. */
    load->width = dice_one_in(&load->dice, 2) ? 32 : 2;
    for (uint64_t rounds = dice_below(&load->dice, load->width == 2 ? 12 : 3); rounds; rounds--)
        require(load_round(load), "a job failed with no fault");
    load_send(load);
    usleep((useconds_t)dice_below(&load->dice, 100U << dice_below(&load->dice, 8)));
    daemon_kill(load->daemon);
    load_receive(load);
}

static void survive(Daemon *daemon, long crashes, bool may_lose_unsynced) {
    Dice dice = dice_seeded(1);
    long answers = 0, repeats = 0;
    for (long done = 0; done < crashes; done += CRASHES_PER_STORE) {
        CLEANUP(load_deinit) Load load = {daemon_start(daemon), {dice_next(&dice)}, 32, 8, may_lose_unsynced};
        while (!load.receipts.spent.size)
            require(load_round(&load) && load.answers < 1000, "no approval gets spent");
        for (long i = 0; i < CRASHES_PER_STORE && done + i < crashes; i++) {
            crash_under_load(&load);
            if (daemon->machine)
                power_cut(daemon, dice_one_in(&dice, 2) ? &dice : NULL);
            daemon_start(daemon);
            load_assert_kept(&load);
            scratch_clear();
        }
        answers += load.answers;
        repeats += load.repeated;
        daemon_stop(daemon);
        store_remove(daemon);
    }
    cr_log_info("%ld crashes, %ld answers, %ld of them repeated for a resend", crashes, answers, repeats);
}

static Daemon *on_a_machine_that_loses_power(const char *const *flags) {
    Daemon *daemon = daemon_new((DaemonOptions){.policy = LOAD_POLICY, .flags = flags, .simulated = true});
    daemon->machine->keep_synced = true;
    return daemon;
}

Test(crashes, kill_9_loses_no_answer_and_charges_no_call_twice) {
    survive(daemon_new((DaemonOptions){.policy = LOAD_POLICY}), quick_or_soak(25, 1000), false);
}

Test(crashes, with_sync_approvals_a_power_cut_loses_no_verdict_and_revives_no_spent_approval) {
    survive(on_a_machine_that_loses_power(SYNC_APPROVALS), quick_or_soak(10, 300), true);
}

Test(crashes, a_power_cut_loses_no_answer) {
    survive(on_a_machine_that_loses_power(NULL), quick_or_soak(25, 300), false);
}

static void cut_and_start(Daemon *daemon) {
    daemon_kill(daemon);
    power_cut(daemon, NULL);
    daemon_start(daemon);
}

Test(crashes, the_simulated_cut_does_lose_what_was_not_synced) {
    Daemon *daemon = daemon_start(on_a_machine_that_loses_power(SYNC_APPROVALS));
    assert_allowed(daemon, "'tool':'t'");
    ask(daemon->admin, "pause", "{'tool':'other'}");
    assert_like(decide(daemon, "'tool':'t'"), "{'count':2}");
    cut_and_start(daemon);
    assert_denied(daemon, "PAUSED", "'tool':'other'");
    assert_like(decide(daemon, "'tool':'t'"), "{'count':2}");
    daemon_stop(daemon);
}

/* Asks with the nth write or sync failing, then asks again as a client would. False if there was no nth. */
static bool ask_through_fault(Daemon *daemon, long nth, const char *method, const char *params) {
    Message reply;
    disk_fail(daemon, nth, 1, EIO);
    wire_request(daemon->admin, method, "%s", params);
    bool survived = wire_try_receive(daemon->admin, &reply);
    disk_heal(daemon);
    if (!survived)
        daemon_restart(daemon);
    wire_request(daemon->admin, method, "%s", params);
    reply = wire_receive(daemon->admin);
    assert_like(reply.error ? reply.error : reply.result, "%s",
                reply.error ? "{'code':'ALREADY_DECIDED'}" : "{'code':null}");
    return daemon->machine->failures > 0;
}

/* The first try may have been committed and not synced, and the second then changes nothing. */
static void second_answers_survive(bool fatal) {
    Daemon *daemon = daemon_start(on_a_machine_that_loses_power(SYNC_APPROVALS));
    daemon->machine->fatal = fatal;
    bool more = true;
    for (long nth = 1; more; nth++) {
        const char *call = formatted("'tool':'pay','request_id':'r%ld'", nth),
                   *id = assert_held(daemon, "%s", call);
        more = ask_through_fault(daemon, nth, "approve", formatted("{'id':'%s'}", id));
        cut_and_start(daemon);
        assert_approval(daemon, id, "approved");
        more |= ask_through_fault(daemon, nth, "check", formatted("{%s,'attempt':'a','resend':true}", call));
        cut_and_start(daemon);
        assert_approval(daemon, id, "used");
        scratch_clear();
    }
    daemon_stop(daemon);
}

Test(crashes, an_answer_repeated_after_a_failed_sync_is_on_the_disk_too) {
    second_answers_survive(false);
}

Test(crashes, an_answer_repeated_after_a_crash_is_on_the_disk_too) {
    second_answers_survive(true);
}
