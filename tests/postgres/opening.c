/* URLs, roles, and databases that are not as a broker needs them. */
#include "tests/postgres/fleet.h"

#include <unistd.h>

SUITE(opening);

static const char *refusal_of(const char *url) {
    return daemon_refusal(daemon_new((DaemonOptions){.store = url}));
}

Test(opening, no_message_shows_a_password) {
    const char *here = formatted("host=%s", scratch_directory());
    const char *urls[] = {
        formatted("postgresql://me:hunter2@/db?%s", here),
        formatted("postgresql:///db?%s&password=hunter2", here),
        formatted("postgresql://me:hunter2%%zz@/db?%s", here),
        formatted("postgresql://me:a@hunter2@/db?%s", here),
        formatted("postgresql://me:hunter2/a@/db?%s", here),
        formatted("postgresql://me:hunter2@[/db?%s", here),
        formatted("postgresql:///db?%s&password=a&hunter2", here),
        formatted("mysql://me:hunter2@/db?%s", here),
        formatted("%s password=hunter2", here),
    };
    for (size_t i = 0; i < COUNT_OF(urls); i++) {
        const char *said = refusal_of(urls[i]);
        require(*said && !strstr(said, "hunter2"), "%s: %s", urls[i], said);
    }
}

Test(opening, a_role_needs_only_its_schema_and_takes_its_password_as_libpq_does) {
    const char *cluster = cluster_new(), *url = database_new(cluster);
    database_run(url,
                 "CREATE ROLE broker LOGIN PASSWORD 'p@ss'; CREATE SCHEMA callwarden AUTHORIZATION broker");
    file_write(formatted("%s/data/pg_hba.conf", cluster),
               "local all broker scram-sha-256\nlocal all all trust\n");
    cluster_control(cluster, "restart");
    const char *as_broker = formatted("%s&user=broker", url);
    assert_contains(refusal_of(as_broker), "password");
    Daemon *daemon = DAEMON(.store = as_broker, .env = STRINGS("PGPASSWORD=p@ss"));
    assert_allowed(daemon, "'tool':'search'");
    cr_assert_null(strstr(json_text(ask(daemon->admin, "status", "{}")), "p@ss"));
    cr_assert_null(strstr(daemon_stop(daemon), "p@ss"));
    cluster_control(cluster, "stop");
}

Test(opening, the_manuals_auditor_can_read_and_verify_and_not_serve) {
    const char *cluster = cluster_new(), *url = database_new(cluster);
    Daemon *daemon = DAEMON(.store = url);
    assert_allowed(daemon, "'tool':'search'");
    const char *page = file_read(SOURCE_DIR "/docs/postgres.md").data;
    database_run(url, page_next_block(&page, "sql"));
    const char *as_auditor = formatted("%s&user=auditor", url);
    assert_status(RUN((CALLWARDEN), "verify", "--store", as_auditor), 0);
    assert_string(RUN((CALLWARDEN), "sql", "--csv", "--store", as_auditor, "SELECT tool FROM audit").out,
                  "tool\nsearch\n");
    assert_contains(refusal_of(as_auditor), "permission denied");
    daemon_stop(daemon);
    cluster_control(cluster, "stop");
}

Test(opening, it_shares_a_database_with_tables_of_the_same_names) {
    const char *url = suite_database();
    database_run(url, "CREATE TABLE public.events (name text); INSERT INTO public.events VALUES ('ours')");
    Daemon *daemon = DAEMON(.store = url);
    assert_allowed(daemon, "'tool':'search'");
    assert_string(database_run(url, "SELECT string_agg(name, ',') FROM public.events"), "ours");
    daemon_stop(daemon);
}

Test(opening, a_schema_that_is_someone_elses_is_refused_untouched) {
    const char *url = suite_database();
    database_run(url, "CREATE SCHEMA callwarden; CREATE TABLE recipes (name text)");
    assert_contains(refusal_of(url), "not a callwarden store");
    assert_string(database_run(url, "SELECT count(*) FROM pg_tables WHERE schemaname = 'callwarden'"), "1");
}

Test(opening, a_newer_format_is_refused_at_the_start_and_while_running) {
    Daemon *daemon = DAEMON(.store = suite_database());
    daemon_tamper(daemon, "UPDATE head SET format = format + 1");
    cr_assert_null(answer_of(daemon, "'tool':'search'"));
    assert_contains(daemon_stop(daemon), "upgrade");
    assert_contains(daemon_refusal(daemon), "newer callwarden");
}

Test(opening, a_reader_makes_no_tables) {
    const char *url = suite_database();
    assert_contains(assert_status(RUN((CALLWARDEN), "verify", "--store", url), 4).err, "empty");
    assert_string(database_run(url, "SELECT to_regnamespace('callwarden')"), "");
}

Test(opening, another_encoding_is_refused) {
    const char *url = suite_database(), *name = formatted("latin_%d", getpid());
    database_run(url, formatted("CREATE DATABASE %s TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'", name));
    assert_contains(refusal_of(formatted("%s&dbname=%s", url, name)), "UTF8");
}

Test(opening, a_directory_that_has_used_postgresql_does_not_fall_back_to_an_empty_file) {
    Daemon *daemon = DAEMON(.store = suite_database());
    daemon_stop(daemon);
    daemon->store = NULL;
    assert_contains(daemon_refusal(daemon), "$CALLWARDEN_STORE");
    cr_assert_not(file_exists(daemon->database));
}

Test(opening, a_broker_on_sqlite_never_loads_libpq) {
    Daemon *daemon = DAEMON(.sqlite = true);
    const char *maps = file_read(formatted("/proc/%d/maps", daemon->program.pid)).data;
    assert_contains(maps, "libsqlite3");
    cr_assert_null(strstr(maps, "libpq"));
    daemon_stop(daemon);
}
