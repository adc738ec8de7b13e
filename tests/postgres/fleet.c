#include "tests/postgres/fleet.h"

#include <unistd.h>

static const char *suite_cluster(void) {
    require(cluster_shared(), "these tests are run by tests/suites/postgres.sh");
    return cluster_shared();
}

const char *suite_database(void) {
    return database_new(suite_cluster());
}

Fleet fleet_start(const char *cluster, const char *policy) {
    static const char *const FLAGS[FLEET_SIZE][3] = {{"--host", "a"}, {"--host", "b"}, {"--host", "c"}};
    Fleet fleet = {cluster ? database_new(cluster) : suite_database()};
    for (size_t i = 0; i < FLEET_SIZE; i++)
        fleet.hosts[i] = DAEMON(.policy = policy, .flags = FLAGS[i], .store = fleet.url);
    fleet.a = fleet.hosts[0];
    fleet.b = fleet.hosts[1];
    fleet.c = fleet.hosts[2];
    return fleet;
}

void fleet_stop(const Fleet *fleet) {
    for (size_t i = 0; i < FLEET_SIZE; i++)
        daemon_stop(fleet->hosts[i]);
    assert_status(daemon_command(fleet->a, "verify"), 0);
}

static void run_shell(const char *command) {
    const char *script =
        formatted("source tests/support/need.sh; source tests/support/postgres.sh; %s", command);
    assert_status(program_run((Launch){.argv = STRINGS("bash", "-ec", script), .directory = SOURCE_DIR}), 0);
}

const char *cluster_new(void) {
    const char *cluster = formatted("%s-%d", suite_cluster(), getpid());
    run_shell(formatted("postgres_start %s 'fsync = off'", cluster));
    return cluster;
}

void cluster_control(const char *cluster, const char *arguments) {
    run_shell(formatted("postgres_control %s %s", cluster, arguments));
}

PGconn *table_lock(const char *url, const char *table, const char *mode) {
    PGconn *holder = database_connect(url);
    database_say(holder, formatted("BEGIN; LOCK TABLE %s IN %s MODE", table, mode));
    return holder;
}

void table_await_waiters(PGconn *holder, const char *table, int count) {
    const char *waiting = formatted(
        "SELECT 1 FROM pg_locks WHERE relation = '%s'::regclass AND NOT granted AND"
        " database = (SELECT oid FROM pg_database WHERE datname = current_database()) HAVING count(*) >= %d",
        table, count);
    eventually(*database_say(holder, waiting));
}

const Value *next_answer(Daemon *daemon) {
    Message reply = wire_receive(daemon->agent);
    if (reply.error)
        assert_like(reply.error, "{'code':'STORE_FAILED'}");
    return reply.error ? NULL : reply.result;
}

const Value *answer_of(Daemon *daemon, const char *call) {
    wire_request(daemon->agent, "check", "%s", json_text(call_params("%s", call)));
    return next_answer(daemon);
}
