#include "tests/support/history.h"

#include <sys/resource.h>
#include <sys/stat.h>

SUITE(store_backup);

static const char *listing(const char *dir) {
    return RUN("ls", "-A", dir).out;
}

Test(store_backup, a_backup_of_a_running_broker_restores_to_the_same_state) {
    Daemon *daemon = DAEMON(.policy = HISTORY_POLICY);
    const char *approval_id = history_make(daemon);
    Daemon *restored = daemon_new((DaemonOptions){.policy = HISTORY_POLICY, .sqlite = true});
    const char *out = assert_status(daemon_command(daemon, "backup", restored->database, "--json"), 0).out;
    assert_like(json_parsed(out), "{'head':%s}",
                json_text(member(ask(daemon->admin, "status", "{}"), "audit_head")));
    assert_string(history_views(restored), history_views(daemon));
    history_assert_continues(daemon_start(restored), approval_id);
    daemon_stop(restored);
    daemon_stop(daemon);
}

Test(store_backup, it_is_one_private_file_under_the_name_given) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]");
    const char *dir = scratch_directory(), *name = "file:it's a ?copy";
    assert_status(program_run((Launch){.argv = STRINGS((CALLWARDEN), "backup", name),
                                       .env = daemon_environment(daemon),
                                       .directory = dir}),
                  0);
    const char *path = formatted("%s/%s", dir, name);
    assert_contains(assert_status(daemon_command(daemon, "verify", path), 0).out, "1 event.");
    assert_string(listing(dir), formatted("%s\n", name));
    struct stat status;
    cr_assert(stat(path, &status) == 0 && (status.st_mode & 0777) == 0600);
    daemon_stop(daemon);
}

Test(store_backup, one_taken_under_load_is_of_one_moment) {
    Daemon *daemon = DAEMON(.policy = "limits: [{name: all, max_calls: 1000000000}]");
    Daemon *copy = daemon_new((DaemonOptions){.sqlite = true});
    count_answers(daemon, 2000, "'tool':'search','request_id':'r%d'", "{}");
    Program backup = program_start(
        (Launch){.argv = STRINGS((CALLWARDEN), "backup", copy->database), .env = daemon_environment(daemon)});
    while (!program_has_ended(&backup))
        assert_allowed(daemon, "'tool':'search'");
    assert_status(program_wait(&backup), 0);
    assert_status(daemon_command(copy, "verify"), 0);
    assert_string(daemon_sql(copy, "SELECT used FROM limit_usage"),
                  daemon_sql(copy, "SELECT count(*) FROM audit WHERE decision = 'allow'"));
    daemon_stop(daemon);
}

Test(store_backup, it_overwrites_nothing) {
    Daemon *daemon = DAEMON(.policy = "deny: [rm]");
    assert_contains(assert_status(daemon_command(daemon, "backup", daemon->policy_file), 2).err, "exists");
    assert_text(file_read(daemon->policy_file), "deny: [rm]");
    assert_status(daemon_command(daemon, "backup", daemon->dir), 2);
    const char *nowhere = formatted("%s/missing/copy.db", daemon->dir);
    assert_contains(assert_status(daemon_command(daemon, "backup", nowhere), 4).err, nowhere);
    daemon_stop(daemon);
}

static void limit_file_size(void) {
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){65536, 65536});
}

Test(store_backup, one_that_does_not_fit_leaves_nothing_behind) {
    Daemon *daemon = DAEMON();
    const char *dir = scratch_directory();
    Outcome outcome =
        program_run((Launch){.argv = STRINGS((CALLWARDEN), "backup", formatted("%s/copy.db", dir)),
                             .env = daemon_environment(daemon),
                             .prepare = limit_file_size});
    assert_contains(assert_status(outcome, 4).err, "no backup was made");
    assert_string(listing(dir), "");
    daemon_stop(daemon);
}
