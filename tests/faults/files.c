/* Someone deletes, moves or replaces the store while the broker runs. */
#include "tests/faults/faults.h"

#include <stdio.h>
#include <unistd.h>

static void assert_refusing(Daemon *daemon, const char *why) {
    assert_contains(assert_error(daemon->agent, "STORE_FAILED", "check", "{'tool':'t','request_id':'r'}"),
                    why);
    assert_contains(assert_error(daemon->admin, "STORE_FAILED", "status", "{}"), why);
    assert_contains(daemon_log(daemon), why);
}

Test(files, once_either_file_is_deleted_the_next_call_is_refused) {
    const char *suffixes[] = {"", "-wal"}, *modes[] = {"always", "approvals"};
    for (size_t i = 0; i < 4; i++) {
        Daemon *daemon = DAEMON(.flags = STRINGS("--sync", modes[i / 2]));
        assert_allowed(daemon, "'tool':'t'");
        unlink(formatted("%s%s", daemon->database, suffixes[i % 2]));
        assert_refusing(daemon, formatted("state.db%s was deleted or moved", suffixes[i % 2]));
        daemon_stop(daemon);
    }
}

Test(files, a_store_that_is_moved_is_whole_and_serves_again_once_it_is_back) {
    Daemon *daemon = DAEMON();
    const char *elsewhere = formatted("%s/moved.db", scratch_directory());
    assert_allowed(daemon, "'tool':'first'");
    cr_assert_eq(rename(daemon->database, elsewhere), 0);
    assert_refusing(daemon, "deleted or moved");
    cr_assert_eq(file_read(formatted("%s-wal", daemon->database)).size, 0);
    cr_assert_eq(rename(elsewhere, daemon->database), 0);
    assert_like(assert_allowed(daemon, "'tool':'first'"), "{'count':2}");
    daemon_stop(daemon);
}

static Text backup_with_one_call(Daemon *daemon) {
    assert_allowed(daemon, "'tool':'first'");
    daemon_stop(daemon);
    Text backup = file_read(daemon->database);
    cr_assert_eq(count_answers(daemon_start(daemon), 200, "'tool':'first'", "{'decision':'allow'}"), 200);
    return backup;
}

Test(files, a_store_that_is_put_in_its_place_is_refused_and_not_harmed) {
    Daemon *daemon = DAEMON();
    const char *draft = formatted("%s.new", daemon->database);
    file_write_bytes(draft, backup_with_one_call(daemon));
    cr_assert_eq(rename(draft, daemon->database), 0);
    assert_refusing(daemon, "replaced");
    daemon_restart(daemon);
    assert_like(assert_allowed(daemon, "'tool':'first'"), "{'count':2}");
    assert_string(daemon_sql(daemon, "PRAGMA integrity_check"), "ok");
    daemon_stop(daemon);
}

Test(files, so_is_one_that_is_copied_over_it) {
    Daemon *daemon = DAEMON();
    file_write_bytes(daemon->database, backup_with_one_call(daemon));
    assert_refusing(daemon, "replaced");
    daemon_restart(daemon);
    assert_like(assert_allowed(daemon, "'tool':'first'"), "{'count':2}");
    assert_string(daemon_sql(daemon, "PRAGMA integrity_check"), "ok");
    daemon_stop(daemon);
}

Test(files, another_programs_checkpoint_is_not_taken_for_that) {
    Daemon *daemon = DAEMON();
    const char *scripts[] = {"PRAGMA wal_checkpoint", "PRAGMA wal_checkpoint(TRUNCATE)",
                             "VACUUM; PRAGMA wal_checkpoint"};
    for (size_t i = 0; i < 2 * COUNT_OF(scripts); i++) {
        daemon_tamper(daemon, scripts[i / 2]);
        assert_like(assert_allowed(daemon, "'tool':'t'"), "{'count':%zu}", i + 1);
    }
    daemon_stop(daemon);
}

Test(files, no_second_broker_starts_in_a_directory_that_was_emptied) {
    Daemon *daemon = DAEMON();
    assert_status(RUN("find", daemon->dir, "-mindepth", "1", "-delete"), 0);
    assert_contains(assert_status(daemon_command(daemon, "serve"), 1).err, "already running");
    assert_refusing(daemon, "deleted or moved");
    daemon_stop(daemon);
}

Test(files, beside_a_broker_in_a_new_directory_the_old_one_allows_nothing_and_breaks_nothing) {
    Daemon *old = DAEMON(), *new = daemon_new((DaemonOptions){0});
    cr_assert_eq(rename(old->dir, formatted("%s/moved", scratch_directory())), 0);
    *new = *old;
    new->running = false;
    new->agent = new->admin = NULL;
    ask(daemon_start(new)->admin, "pause", "{'all':true}");
    assert_refusing(old, "replaced");
    daemon_stop(old);
    assert_like(ask(wire_open(new->agent_socket), "check", "{'tool':'t','request_id':'r'}"),
                "{'code':'PAUSED'}");
    daemon_stop(new);
}

Test(files, a_link_to_the_directory_that_is_pointed_elsewhere_is_noticed) {
    Daemon *daemon = daemon_new((DaemonOptions){0});
    const char *real = formatted("%s/real", scratch_directory());
    cr_assert(rename(daemon->dir, real) == 0 && symlink(real, daemon->dir) == 0);
    assert_allowed(daemon_start(daemon), "'tool':'t'");
    cr_assert(unlink(daemon->dir) == 0 && rename(scratch_directory(), daemon->dir) == 0);
    assert_refusing(daemon, "deleted or moved");
    daemon_stop(daemon);
}

Test(files, a_store_that_is_itself_a_link_is_refused) {
    Daemon *daemon = daemon_new((DaemonOptions){0});
    cr_assert_eq(symlink(formatted("%s/state.db", scratch_directory()), daemon->database), 0);
    assert_contains(daemon_refusal(daemon), "is a link");
}
