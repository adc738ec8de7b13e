/* Real OS users: one runs the broker, and one is in each of its groups. Only root can be them all. */
#include "tests/faults/faults.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <sys/stat.h>
#include <unistd.h>

/* Each is a uid and a gid. The groups exist on every system; what they are called does not matter. */
enum {
    WORKER = 1,
    APPROVER = 2,
    AUDITOR = 3,
    BROKER = 64001,
    STRANGER = 64002,
};

static void become_broker(void) {
    if (setgroups(3, (gid_t[]){WORKER, APPROVER, AUDITOR}) != 0 || setgid(BROKER) != 0 || setuid(BROKER) != 0)
        _exit(126);
}

static void act_as(uid_t user) {
    require(seteuid(0) == 0 && setgroups(0, NULL) == 0 && setegid(user) == 0 && seteuid(user) == 0, "%s",
            strerror(errno));
}

static const char *group_name(gid_t group) {
    const struct group *entry = getgrgid(group);
    require(entry, "there is no group %u", group);
    return formatted("%s", entry->gr_name);
}

/* The broker makes its own directory, and runs from a copy that its user can reach. */
static Daemon *shared_broker(void) {
    if (geteuid() != 0)
        cr_skip_test("only root can act as several users");
    const char *home = scratch_directory();
    assert_status(RUN("cp", CALLWARDEN, CALLWARDEN "-broker", home), 0);
    const char *policy = file_write(formatted("%s/policy.yaml", home), "require_approval: [pay]");
    assert_status(RUN("chmod", "-R", "a+rX", home), 0);
    Daemon *daemon = daemon_new((DaemonOptions){
        .command = formatted("%s/callwarden", home),
        .flags = strings_join(
            STRINGS("--policy", policy, "--agent-group", group_name(WORKER)),
            STRINGS("--admin-group", group_name(APPROVER), "--audit-group", group_name(AUDITOR))),
        .prepare = become_broker,
    });
    cr_assert_eq(rmdir(daemon->dir), 0);
    return daemon;
}

static Wire *connect_as(uid_t user, const char *socket) {
    act_as(user);
    Wire *wire = wire_try_open(socket);
    act_as(0);
    return wire;
}

/* What the user may do with the socket for agents, the admin socket, the three files of the store, and the
 * two directories. */
static const char *rights_of(const Daemon *daemon, uid_t user) {
    const char *paths[] = {daemon->agent_socket,
                           daemon->admin_socket,
                           daemon->database,
                           formatted("%s-wal", daemon->database),
                           formatted("%s-shm", daemon->database),
                           daemon->dir,
                           formatted("%s/agent", daemon->dir)};
    char rights[COUNT_OF(paths) + 1] = "";
    act_as(user);
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        bool reads = i < 5 && faccessat(AT_FDCWD, paths[i], R_OK, AT_EACCESS) == 0;
        rights[i] = (char)(faccessat(AT_FDCWD, paths[i], W_OK, AT_EACCESS) == 0 ? 'w' : reads ? 'r' : '-');
    }
    act_as(0);
    return formatted("%s", rights);
}

Test(users, each_group_opens_its_own_door_and_no_other) {
    Daemon *daemon = daemon_start(shared_broker());
    for (int start = 0; start < 2; start++) {
        assert_string(rights_of(daemon, WORKER), "w------");
        assert_string(rights_of(daemon, APPROVER), "-w-----");
        assert_string(rights_of(daemon, AUDITOR), "--rrr--");
        assert_string(rights_of(daemon, STRANGER), "-------");
        daemon_restart(daemon);
    }
    daemon_stop(daemon);
}

Test(users, only_an_auditor_opens_the_audit_socket) {
    Daemon *daemon = daemon_start(shared_broker());
    const char *socket = formatted("%s/audit.sock", daemon->dir);
    cr_assert(!connect_as(WORKER, socket) && !connect_as(STRANGER, socket));
    assert_like(ask(connect_as(AUDITOR, socket), "status", "{}"), "{'pending':0}");
    daemon_stop(daemon);
}

Test(users, a_worker_asks_an_approver_decides_and_an_auditor_reads_who_did) {
    Daemon *daemon = daemon_start(shared_broker());
    cr_assert(!connect_as(WORKER, daemon->admin_socket) && !connect_as(AUDITOR, daemon->admin_socket));
    daemon->agent = connect_as(WORKER, daemon->agent_socket);
    daemon->admin = connect_as(APPROVER, daemon->admin_socket);
    cr_assert(daemon->agent && daemon->admin);
    const char *id = assert_held(daemon, "'tool':'pay'");
    assert_error(daemon->agent, "FORBIDDEN", "approve", "{'id':'%s'}", id);
    ask(daemon->admin, "approve", "{'id':'%s','by':'root'}", id);
    assert_allowed(daemon, "'tool':'pay'");

    const char *query = "SELECT uid, decided_uid FROM audit, approvals WHERE type = 'tool.executed'";
    act_as(AUDITOR);
    assert_string(daemon_sql(daemon, "%s", query), "1|2");
    act_as(0);
    daemon_stop(daemon);
    act_as(AUDITOR);
    assert_string(daemon_sql(daemon, "%s", query), "1|2");
    act_as(0);
}

Test(users, a_worker_cannot_finish_the_call_of_another_user) {
    Daemon *daemon = daemon_start(shared_broker());
    Wire *worker = connect_as(WORKER, daemon->agent_socket),
         *other = connect_as(BROKER, daemon->agent_socket);
    long event = integer_at(ask(worker, "check", "{'tool':'t','request_id':'r'}"), "event_id");
    assert_error(other, "NOT_FOUND", "finish", "{'event_id':%ld,'ok':false,'amount':0}", event);
    ask(connect_as(WORKER, daemon->agent_socket), "finish", "{'event_id':%ld,'ok':true}", event);
    ask(connect_as(APPROVER, daemon->admin_socket), "finish", "{'event_id':%ld,'ok':true}", event);
    assert_string(daemon_sql(daemon, "SELECT uid FROM audit WHERE parent_id = %ld ORDER BY id", event),
                  "1\n2");
    daemon_stop(daemon);
}

Test(users, status_says_whether_a_worker_could_approve) {
    Daemon *daemon = shared_broker();
    /* The harness is root, and must not be taken for a worker. */
    const char *socket = formatted("%s", daemon->agent_socket);
    memcpy(daemon->agent_socket, daemon->admin_socket, sizeof daemon->agent_socket);
    daemon_start(daemon);
    ask(connect_as(WORKER, socket), "check", "{'tool':'t','request_id':'r'}");
    assert_like(ask(daemon->admin, "status", "{}"), "{'workers_have_admin':false}");
    ask(connect_as(BROKER, socket), "check", "{'tool':'t','request_id':'r'}");
    assert_like(ask(daemon->admin, "status", "{}"), "{'workers_have_admin':true}");
    daemon_stop(daemon);
}

Test(users, a_door_closes_when_its_flag_is_dropped) {
    Daemon *daemon = daemon_start(shared_broker());
    daemon_kill(daemon);
    daemon->options.flags = STRINGS("--no-policy", "--agent-group", group_name(WORKER));
    assert_string(rights_of(daemon_start(daemon), AUDITOR), "-------");
    assert_string(rights_of(daemon, APPROVER), "-------");
    daemon_stop(daemon);
}
