#include "tests/support/checks.h"

#include <sqlite3.h>

SUITE(store_sql);

#define sql_output(daemon, ...) assert_status(daemon_command(daemon, "sql", __VA_ARGS__), 0).out

Test(store_sql, rows_come_as_a_table_as_csv_and_as_json) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'pay','risk':{'amount':12.5}");
    assert_allowed(daemon, "'tool':'search','agent_id':'a,b','risk':{'amount':3}");
    const char *query = "SELECT id, agent_id, amount FROM audit ORDER BY id; -- as people end one";
    assert_string(sql_output(daemon, query), "id  agent_id  amount\n1             12.5\n2   a,b       3\n");
    daemon_stop(daemon);
    assert_string(sql_output(daemon, query, "--csv"), "id,agent_id,amount\n1,,12.5\n2,\"a,b\",3\n");
    assert_string(
        sql_output(daemon, query, "--json"),
        "[{\"id\":1,\"agent_id\":null,\"amount\":12.5},\n{\"id\":2,\"agent_id\":\"a,b\",\"amount\":3}]\n");
    assert_string(sql_output(daemon, "SELECT id FROM grants", "--csv"), "id\n");
    assert_string(sql_output(daemon, "SELECT id FROM grants", "--json"), "[]\n");
    assert_status(daemon_command(daemon, "sql", query, "--csv", "--json"), 2);
}

Test(store_sql, a_workers_text_stays_text) {
    Daemon *daemon = DAEMON();
    assert_allowed(daemon, "'tool':'t','agent_id':'=1+1','user_id':'\\u001b[2J\\u202e'");
    assert_string(sql_output(daemon, "SELECT agent_id FROM audit", "--csv"), "agent_id\n\"'=1+1\"\n");
    assert_string(sql_output(daemon, "SELECT user_id FROM audit"), "user_id\n\\u001b[2J\\u202e\n");
    daemon_stop(daemon);
}

Test(store_sql, values_that_json_lacks_come_as_text) {
    Daemon *daemon = DAEMON();
    const char *query = daemon->store ? "SELECT '\\x00ff'::bytea AS bytes, '-infinity'::float AS least"
                                      : "SELECT x'00ff' AS bytes, -1e999 AS least";
    assert_like(json_parsed(sql_output(daemon, query, "--json")), "[{'bytes':'00ff','least':'-Infinity'}]");
    daemon_stop(daemon);
}

Test(store_sql, a_long_result_comes_whole) {
    Daemon *daemon = DAEMON();
    const char *out =
        sql_output(daemon,
                   "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20000)"
                   " SELECT i FROM n",
                   "--json");
    cr_assert_eq(value_count(json_parsed(out)), 20000);
    daemon_stop(daemon);
}

Test(store_sql, nothing_but_one_select_is_run) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]");
    const char *file = formatted("%s/written", daemon->dir);
    const char *statements[] = {
        "DELETE FROM events",
        "DELETE FROM audit",
        "UPDATE events SET tool = 'x' RETURNING id",
        "WITH gone AS (DELETE FROM events RETURNING id) SELECT * FROM gone",
        "DROP VIEW audit",
        "CREATE TEMP TABLE t AS SELECT 1",
        "SELECT 1; DELETE FROM events",
        "SELECT 1; SELECT 2",
        "BEGIN",
        "COMMIT",
        "PRAGMA wal_checkpoint",
        formatted("VACUUM INTO '%s'", file),
        formatted("ATTACH '%s' AS other", file),
        formatted("COPY events TO '%s'", file),
        " ",
    };
    for (size_t i = 0; i < COUNT_OF(statements); i++) {
        Outcome outcome = daemon_command(daemon, "sql", "--json", statements[i]);
        require(outcome.status == 2 && !*outcome.out, "%s: %d %s", statements[i], outcome.status,
                outcome.err);
    }
    assert_contains(daemon_command(daemon, "sql", "DELETE FROM audit").err, "one SELECT");
    cr_assert_not(file_exists(file));
    cr_assert_eq(daemon_sql_integer(daemon, "SELECT count(*) FROM audit WHERE tool IS NULL"), 1);
    daemon_stop(daemon);
}

Test(store_sql, a_mistake_in_the_query_is_named) {
    Daemon *daemon = DAEMON();
    assert_contains(assert_status(daemon_command(daemon, "sql", "SELECT toll FROM audit"), 2).err, "toll");
    assert_contains(assert_status(daemon_command(daemon, "sql", "SELECT * FROM audits"), 2).err, "audits");
    assert_contains(assert_status(daemon_command(daemon, "sql", "SELECT $1"), 2).err, "parameter");
    daemon_stop(daemon);
}

Test(store_sql, an_endless_query_is_stopped) {
    Daemon *daemon = DAEMON();
    Outcome outcome =
        daemon_command(daemon, "sql", "--timeout", "200ms",
                       "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n");
    assert_contains(assert_status(outcome, 2).err, "stopped after 200ms");
    daemon_stop(daemon);
}

Test(store_sql, a_value_past_the_limit_is_refused) {
    Daemon *daemon = DAEMON(.sqlite = true);
    assert_contains(assert_status(daemon_command(daemon, "sql", "SELECT randomblob(900000000)"), 2).err,
                    "too big");
    daemon_stop(daemon);
}

static void make_the_manuals_history(Daemon *daemon) {
    const char *search = "'tool':'search','request_id':'ticket-7','agent_id':'support'";
    const char *pay = "'tool':'pay','request_id':'ticket-7','agent_id':'billing','args':{'to':'acme'},"
                      "'risk':{'amount':1200.5,'currency':'USD'}";
    long found = integer_at(assert_allowed(daemon, "%s", search), "event_id");
    ask(daemon->agent, "finish", "{'event_id':%ld,'ok':true,'duration_ms':40}", found);
    assert_denied(daemon, "TOOL_DENIED", "'tool':'shell','request_id':'ticket-7','agent_id':'support'");
    ask(daemon->admin, "approve", "{'id':'%s','by':'finance'}", assert_held(daemon, "%s", pay));
    assert_allowed(daemon, "%s", pay);
}

/* A recipe is an sql block and then its output. One whose first line names a store is only for that store. */
Test(store_sql, the_recipes_print_what_the_manual_shows) {
    const char *page = file_read(SOURCE_DIR "/docs/sql.md").data;
    Daemon *daemon = DAEMON(.policy = page_next_block(&page, "yaml"));
    make_the_manuals_history(daemon);
    int recipes = 0;
    for (const char *query; (query = page_next_block(&page, "sql"));) {
        const char *ahead = page;
        if (strstr(query, daemon->store ? "-- SQLite" : "-- PostgreSQL"))
            continue;
        assert_string(sql_output(daemon, "--", query), page_next_block(&ahead, "text"));
        recipes++;
    }
    cr_assert_geq(recipes, 8);
    daemon_stop(daemon);
}

Test(store_sql, the_manual_names_every_column) {
    const char *page = file_read(SOURCE_DIR "/docs/sql.md").data;
    const char *views[] = {"audit", "call_counts", "limit_usage", "approvals",
                           "votes", "grants",      "agents",      "policy_texts"};
    Daemon *daemon = DAEMON();
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        char *names = (char *)sql_output(daemon, formatted("SELECT * FROM %s LIMIT 0", views[i]), "--csv");
        for (const char *name; *(name = strsep(&names, ",\n"));)
            require(strstr(page, formatted("`%s`", name)), "%s.%s", views[i], name);
    }
    daemon_stop(daemon);
}

static int steps_to_count(const Daemon *daemon, const char *request_id) {
    sqlite3 *db;
    sqlite3_stmt *query;
    sqlite3_open_v2(daemon->database, &db, SQLITE_OPEN_READONLY, NULL);
    sqlite3_prepare_v2(db,
                       formatted("SELECT sum(calls) FROM call_counts WHERE request_id = '%s'", request_id),
                       -1, &query, NULL);
    cr_assert_eq(sqlite3_step(query), SQLITE_ROW);
    int steps = sqlite3_stmt_status(query, SQLITE_STMTSTATUS_VM_STEP, 0);
    sqlite3_finalize(query);
    sqlite3_close(db);
    return steps;
}

Test(store_sql, call_counts_reads_only_its_request_and_that_once) {
    enum {
        TOOLS = 1000
    };
    Daemon *daemon = DAEMON(.sqlite = true);
    assert_allowed(daemon, "'tool':'t','request_id':'short'");
    for (int i = 0; i < TOOLS; i++)
        wire_request(daemon->agent, "check", "{'tool':'t%d','request_id':'long'}", i);
    for (int i = 0; i < TOOLS; i++)
        wire_receive(daemon->agent);
    cr_assert_lt(steps_to_count(daemon, "long"), 300 * TOOLS);
    cr_assert_lt(steps_to_count(daemon, "short"), 500);
    daemon_stop(daemon);
}
