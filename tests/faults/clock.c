/* Someone sets the wall clock. */
#include "tests/faults/faults.h"

#define HOUR 3600000L
#define POLICY                                                                                               \
    "{require_approval: [pay], limits: [{name: hourly, when: {tools: [t]}, max_calls: 1, window: 1h}]}"

/* An approval and a grant, each good for an hour. */
static const char *permit(Daemon *daemon) {
    const char *id = approve(daemon, assert_held(daemon, "'tool':'pay'"));
    ask(daemon->admin, "grant", "{'request_id':'granted','tiers':['*']}");
    return id;
}

static void assert_lapsed(Daemon *daemon, const char *id) {
    assert_denied(daemon, "APPROVAL_EXPIRED", "'tool':'pay','approval_id':'%s'", id);
    assert_held(daemon, "'tool':'pay','request_id':'granted'");
}

static void assert_time_never_went_back(const Daemon *daemon) {
    assert_string(
        daemon_sql(daemon, "SELECT b.id FROM audit a JOIN audit b ON b.id = a.id + 1 WHERE b.time < a.time"),
        "");
}

Test(clock, set_back_it_gives_an_approval_no_more_time) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    const char *id = permit(daemon);
    daemon->machine->wall_shift_ms = -24 * HOUR;
    daemon_pass_time(daemon, "61m");
    assert_lapsed(daemon, id);
    daemon_restart(daemon);
    assert_lapsed(daemon, id);
    assert_time_never_went_back(daemon);
    daemon_stop(daemon);
}

Test(clock, set_back_while_the_broker_is_down_it_gives_no_more_time_either) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    const char *id = permit(daemon);
    daemon_kill(daemon);
    daemon->machine->wall_shift_ms = -24 * HOUR;
    daemon_pass_time(daemon_start(daemon), "61m");
    assert_lapsed(daemon, id);
    assert_time_never_went_back(daemon);
    daemon_stop(daemon);
}

Test(clock, set_forward_and_back_again_it_revives_nothing) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    const char *id = permit(daemon), *pending = assert_held(daemon, "'tool':'pay','args':1");
    daemon->machine->wall_shift_ms = 48 * HOUR;
    assert_lapsed(daemon, id);
    daemon->machine->wall_shift_ms = 0;
    assert_lapsed(daemon, id);
    daemon_restart(daemon);
    assert_lapsed(daemon, id);
    assert_error(daemon->admin, "ALREADY_DECIDED", "approve", "{'id':'%s'}", pending);
    assert_allowed(daemon, "'tool':'pay','request_id':'new','approval_id':'%s'",
                   approve(daemon, assert_held(daemon, "'tool':'pay'")));
    assert_time_never_went_back(daemon);
    daemon_stop(daemon);
}

static Daemon *once_far_ahead(void) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    daemon->machine->wall_shift_ms = 9000 * HOUR;
    assert_allowed(daemon, "'tool':'other'");
    daemon->machine->wall_shift_ms = 0;
    return daemon;
}

static void stay_stopped(Daemon *daemon, long minutes, bool reboots) {
    daemon_kill(daemon);
    daemon->machine->passed_ms += minutes * 60000;
    if (reboots)
        daemon_tamper(daemon, "UPDATE clocks SET boot = 'before ' || time, uptime_offset = 0");
    daemon_start(daemon);
}

Test(clock, after_it_was_far_ahead_time_still_passes_while_the_broker_is_stopped) {
    for (int reboots = 0; reboots < 2; reboots++) {
        Daemon *daemon = once_far_ahead();
        const char *id = permit(daemon);
        stay_stopped(daemon, 50, reboots);
        assert_approval(daemon, id, "approved");
        stay_stopped(daemon, 11, reboots);
        assert_lapsed(daemon, id);
        assert_time_never_went_back(daemon);
        daemon_stop(daemon);
    }
}

Test(clock, the_views_count_that_time_too) {
    Daemon *daemon = once_far_ahead();
    ask(daemon->admin, "grant", "{'request_id':'r','tiers':['*'],'ttl_ms':300}");
    daemon_kill(daemon);
    eventually(!strcmp(daemon_sql(daemon, "SELECT status FROM grants"), "expired"));
}

Test(clock, set_back_while_the_broker_is_down_it_hides_none_of_that_time) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    const char *id = permit(daemon);
    daemon_kill(daemon);
    daemon->machine->passed_ms += 2 * HOUR;
    daemon->machine->wall_shift_ms = -3 * HOUR / 2;
    assert_lapsed(daemon_start(daemon), id);
    daemon_stop(daemon);
}

Test(clock, put_right_while_the_broker_is_down_it_adds_no_time) {
    for (int reboots = 0; reboots < 2; reboots++) {
        Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
        daemon->machine->wall_shift_ms = -9000 * HOUR;
        const char *id = permit(daemon);
        daemon_stop(daemon);
        daemon->machine->wall_shift_ms = 0;
        if (reboots)
            daemon_tamper(daemon, "UPDATE clocks SET boot = 'before'");
        assert_allowed(daemon_start(daemon), "'tool':'pay','approval_id':'%s'", id);
        daemon_stop(daemon);
    }
}

Test(clock, set_back_it_neither_refills_a_window_nor_freezes_it) {
    Daemon *daemon = DAEMON(.policy = POLICY, .simulated = true);
    assert_allowed(daemon, "'tool':'t'");
    for (long hours = 2; hours < 2000; hours *= 10) {
        daemon->machine->wall_shift_ms = -hours * HOUR;
        assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'t'");
        daemon_restart(daemon);
        assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'t'");
    }
    daemon_pass_time(daemon, "62m");
    assert_allowed(daemon, "'tool':'t'");
    daemon->machine->wall_shift_ms = 0;
    assert_denied(daemon, "LIMIT_EXCEEDED", "'tool':'t'");
    daemon_stop(daemon);
}
