#include "tests/postgres/fleet.h"
#include "tests/support/history.h"

SUITE(migrate);

static Daemon *stopped_source(const char **approval_id) {
    Daemon *source = DAEMON(.policy = HISTORY_POLICY, .sqlite = true);
    *approval_id = history_make(source);
    daemon_kill(source);
    return source;
}

static void assert_unused(const char *url) {
    assert_string(database_run(url, "SELECT (SELECT count(*) FROM events) + (SELECT count(*) FROM loads)"),
                  "0");
}

Test(migrate, every_table_arrives_and_the_broker_goes_on) {
    const char *approval_id, *url = suite_database();
    Daemon *daemon = stopped_source(&approval_id);
    const char *before = history_views(daemon),
               *head = daemon_sql(daemon, "SELECT hash FROM audit ORDER BY id DESC LIMIT 1");
    Outcome outcome = assert_status(daemon_command(daemon, "migrate", "--to", url), 0);
    assert_contains(outcome.out, head);
    char *tables = (char *)daemon_sql(daemon, "SELECT name FROM sqlite_schema WHERE type = 'table'");
    for (const char *table; (table = strsep(&tables, "\n"));)
        assert_contains(outcome.err, formatted("Comparing %s:", table));

    daemon->store = url;
    assert_string(history_views(daemon), before);
    history_assert_continues(daemon_start(daemon), approval_id);
    assert_status(daemon_command(daemon, "verify", "--head", head), 0);
    daemon_stop(daemon);
}

Test(migrate, both_stores_have_the_same_tables_and_views_column_for_column) {
    Daemon *file = DAEMON(.sqlite = true), *shared = DAEMON(.store = suite_database());
    assert_string(database_run(shared->store,
                               "SELECT string_agg(table_name || '|' || column_name, E'\\n'"
                               " ORDER BY table_name, ordinal_position) FROM information_schema.columns"
                               " WHERE table_schema = 'callwarden' AND table_name <> 'head'"),
                  daemon_sql(file, "SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c"
                                   " ORDER BY t.name, c.cid"));
    daemon_stop(file);
    daemon_stop(shared);
}

Test(migrate, a_pruned_store_stays_verifiable) {
    const char *url = suite_database();
    Daemon *daemon = DAEMON(.flags = STRINGS("--retain", "1d"), .sqlite = true, .simulated = true);
    assert_allowed(daemon, "'tool':'search'");
    daemon_pass_time(daemon, "2d");
    eventually(daemon_sql_integer(daemon, "SELECT min(id) FROM audit") == 2);
    daemon_stop(daemon);
    assert_like(json_parsed(daemon_command(daemon, "migrate", "--to", url, "--json").out), "{'events':1}");
    assert_like(json_parsed(daemon_command(daemon, "verify", "--store", url, "--json").out),
                "{'ok':true,'pruned':1}");
}

Test(migrate, the_old_file_is_not_used_again_by_mistake) {
    const char *approval_id;
    Daemon *daemon = stopped_source(&approval_id);
    Text before = file_read(daemon->database);
    assert_status(daemon_command(daemon, "migrate", "--to", suite_database()), 0);
    cr_assert(text_equal(file_read(daemon->database), before));
    assert_contains(daemon_refusal(daemon), "--store");
    assert_contains(assert_status(daemon_command(daemon, "sql", "SELECT 1"), 2).err, "--store");
    cr_assert_eq(remove(formatted("%s/uses-postgresql", daemon->dir)), 0);
    history_assert_continues(daemon_start(daemon), approval_id);
    daemon_stop(daemon);
}

Test(migrate, a_running_broker_is_refused) {
    Daemon *daemon = DAEMON(.sqlite = true);
    assert_contains(assert_status(daemon_command(daemon, "migrate", "--to", suite_database()), 1).err,
                    "stopped");
    assert_allowed(daemon, "'tool':'search'");
    daemon_stop(daemon);
}

Test(migrate, a_target_that_has_been_used_is_refused_untouched) {
    const char *approval_id;
    Daemon *source = stopped_source(&approval_id), *target = DAEMON(.store = suite_database());
    assert_allowed(target, "'tool':'search'");
    assert_contains(assert_status(daemon_command(source, "migrate", "--to", target->store), 1).err,
                    "not empty");
    assert_string(daemon_sql(target, "SELECT id, tool FROM audit"), "1|search");
    daemon_stop(target);
    daemon_stop(daemon_start(source));
}

Test(migrate, a_broken_trail_is_not_copied) {
    const char *approval_id, *url = suite_database();
    Daemon *source = stopped_source(&approval_id);
    daemon_tamper(source, "UPDATE events SET tool = 'other' WHERE id = 9");
    assert_contains(assert_status(daemon_command(source, "migrate", "--to", url), 1).err, "event 9");
    assert_unused(url);
}

Test(migrate, a_copy_that_differs_is_rolled_back_and_can_be_tried_again) {
    const char *approval_id, *url = suite_database();
    Daemon *source = stopped_source(&approval_id);
    daemon_stop(DAEMON(.store = url));
    database_run(
        url,
        "DELETE FROM loads;"
        "CREATE FUNCTION spoil() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN NEW.used = 0; RETURN NEW; END';"
        "CREATE TRIGGER spoil BEFORE INSERT ON charges FOR EACH ROW EXECUTE FUNCTION spoil()");
    assert_contains(assert_status(daemon_command(source, "migrate", "--to", url), 4).err, "charges differs");
    assert_unused(url);
    database_run(url, "DROP FUNCTION spoil CASCADE");
    assert_status(daemon_command(source, "migrate", "--to", url), 0);
}

Test(migrate, it_needs_a_source_and_a_target) {
    const char *missing = formatted("%s/missing", scratch_directory());
    assert_contains(assert_status(RUN((CALLWARDEN), "migrate", "--dir", missing), 2).err, "--to");
    assert_contains(
        assert_status(RUN((CALLWARDEN), "migrate", "--dir", missing, "--to", suite_database()), 4).err,
        "no store");
    cr_assert_not(file_exists(missing));
}
