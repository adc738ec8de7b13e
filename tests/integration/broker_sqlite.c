/* What holds of the file state.db in particular. */
#include "tests/support/checks.h"

#include <sqlite3.h>

SUITE(broker_sqlite);

static void change_database(const Daemon *daemon, const char *statement) {
    sqlite3 *database;
    cr_assert_eq(sqlite3_open(daemon->database, &database), SQLITE_OK);
    cr_assert_eq(sqlite3_exec(database, statement, NULL, NULL, NULL), SQLITE_OK, "%s",
                 sqlite3_errmsg(database));
    sqlite3_close(database);
}

static const char *refused_untouched(Daemon *daemon) {
    Text before = file_read(daemon->database);
    const char *said = daemon_refusal(daemon);
    cr_assert(text_equal(file_read(daemon->database), before), "the database was changed");
    assert_contains(said, daemon->database);
    return said;
}

Test(broker_sqlite, a_store_from_a_newer_version_is_refused_untouched) {
    Daemon *daemon = DAEMON(.sqlite = true);
    assert_allowed(daemon, "'tool':'t'");
    daemon_stop(daemon);
    change_database(daemon, formatted("PRAGMA user_version = %ld",
                                      daemon_sql_integer(daemon, "PRAGMA user_version") + 1));
    assert_contains(refused_untouched(daemon), "newer");
}

Test(broker_sqlite, the_database_of_another_program_is_refused_untouched) {
    Daemon *daemon = daemon_new((DaemonOptions){.sqlite = true});
    change_database(daemon, "CREATE TABLE recipes (name TEXT)");
    refused_untouched(daemon);
}

Test(broker_sqlite, a_request_is_looked_up_by_an_index) {
    const char *views[] = {"audit", "call_counts", "approvals"};
    Daemon *daemon = DAEMON(.sqlite = true);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        const char *plan =
            daemon_sql(daemon, "EXPLAIN QUERY PLAN SELECT * FROM %s WHERE request_id = 'r'", views[i]);
        assert_contains(plan, "(request_id=?)");
        cr_assert(i > 0 || !strstr(plan, "SCAN"), "%s", plan);
    }
    daemon_stop(daemon);
}

Test(broker_sqlite, the_json_columns_work_with_sqlites_functions) {
    Daemon *daemon = DAEMON(.sqlite = true, .policy = "limits: [{name: each, per: [user], max_calls: 9}]");
    assert_allowed(daemon, "'tool':'mail','user_id':'u','args':{'to':['a@example.com']},'labels':['web']");
    assert_string(daemon_sql(daemon, "SELECT json_extract(args, '$.to[0]'), json_extract(details, "
                                     "'$.labels[0]') FROM audit WHERE tool = 'mail'"),
                  "a@example.com|web");
    assert_string(daemon_sql(daemon, "SELECT value FROM limit_usage, json_each(limit_usage.key)"), "u");
    daemon_stop(daemon);
}

static long syncs_of(Daemon *daemon, const char *method, const char *params) {
    long before = daemon->machine->syncs;
    ask(daemon->admin, method, "%s", params);
    return daemon->machine->syncs - before;
}

Test(broker_sqlite, what_a_person_decided_reaches_the_disk_before_the_reply) {
    Daemon *daemon = DAEMON(.sqlite = true, .policy = "require_approval: [pay]",
                            .flags = STRINGS("--sync", "approvals"), .simulated = true);
    const char *ids[3], *pay = "{'tool':'pay','request_id':'r0'}";
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        ids[i] = formatted("{'id':'%s'}", assert_held(daemon, "'tool':'pay','request_id':'r%zu'", i));
    const char *steps[][2] = {{"approve", ids[0]},
                              {"check", pay},
                              {"reject", ids[1]},
                              {"approve", ids[2]},
                              {"revoke", ids[2]},
                              {"grant", "{'request_id':'r0','tiers':['*'],'uses':2}"},
                              {"check", pay},
                              {"pause", "{'all':true}"},
                              {"resume", "{'all':true}"},
                              {"reload", "{}"}};
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        cr_assert_gt(syncs_of(daemon, steps[i][0], steps[i][1]), 0, "step %zu", i);
    cr_assert_gt(
        syncs_of(daemon, "revoke", formatted("{'id':'%s'}", daemon_sql(daemon, "SELECT id FROM grants"))), 0);
    cr_assert_eq(syncs_of(daemon, "check", "{'tool':'t','request_id':'r'}"), 0);
    daemon_stop(daemon);
}

Test(broker_sqlite, by_default_every_commit_does) {
    Daemon *daemon = DAEMON(.sqlite = true, .simulated = true);
    for (int i = 0; i < 3; i++)
        cr_assert_gt(syncs_of(daemon, "check", "{'tool':'t','request_id':'r'}"), 0);
    cr_assert_gt(syncs_of(daemon, "record", "{'type':'app.x','request_id':'r'}"), 0);
    daemon_stop(daemon);
}

/* It outgrows SQLite's cache, so pages go to the log early and some of its frames are written twice. */
Test(broker_sqlite, a_transaction_larger_than_the_cache_survives_a_crash) {
    enum {
        SIZE = (4 << 20) - 2
    };
    Daemon *daemon = DAEMON(.sqlite = true, .policy = "require_approval: [pay]");
    const char *id = assert_held(daemon, "'tool':'pay','args':'%s'", repeated("x", SIZE));
    daemon_restart(daemon);
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT length(args) FROM approvals WHERE id = '%s'", id),
                 SIZE + 2);
    assert_string(daemon_sql(daemon, "PRAGMA integrity_check"), "ok");
    daemon_stop(daemon);
}

static long size_in_status(Daemon *daemon, const char *key) {
    return integer_at(ask(daemon->admin, "status", "{}"), formatted("store.%s", key));
}

Test(broker_sqlite, the_log_is_copied_out_as_it_grows) {
    Daemon *daemon = DAEMON(.sqlite = true);
    const char *large = repeated("x", 8000);
    for (int i = 0; i < 1000; i++)
        assert_allowed(daemon, "'tool':'t','args':'%s'", large);
    eventually(size_in_status(daemon, "bytes") > 2000000);
    daemon_stop(daemon);
}

/* Each writes the same two or three pages again, for 25 MB or more in all. */
Test(broker_sqlite, calls_that_come_one_at_a_time_keep_the_log_bounded) {
    Daemon *daemon = DAEMON(.sqlite = true);
    for (int i = 0; i < 3000; i++)
        assert_allowed(daemon, "'tool':'t'");
    cr_assert_lt(size_in_status(daemon, "wal_bytes"), 17000000);
    daemon_stop(daemon);
}
