/* What a service manager hears through $NOTIFY_SOCKET. */
#include "tests/support/checks.h"

#include <signal.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/un.h>

SUITE(broker_readiness);

static int listen_as_manager(const char *name) {
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    memcpy(address.sun_path, name, strlen(name));
    if (*name == '@')
        address.sun_path[0] = '\0';
    int fd = socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    socklen_t size = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + strlen(name));
    cr_assert_eq(bind(fd, (const struct sockaddr *)&address, size), 0);
    return fd;
}

static Program serve_under(const char *name, const Daemon *daemon) {
    const char *dir = formatted("CALLWARDEN_DIR=%s", daemon->dir),
               *manager = formatted("NOTIFY_SOCKET=%s", name);
    return program_start((Launch){.argv = STRINGS(CALLWARDEN, "serve"), .env = STRINGS(dir, manager)});
}

static void assert_ready_means_listening(const char *name) {
    int manager = listen_as_manager(name);
    Daemon *daemon = daemon_new((DaemonOptions){0});
    Program broker = serve_under(name, daemon);
    char heard[64] = {0};
    eventually(recv(manager, heard, sizeof heard - 1, MSG_DONTWAIT) > 0);
    assert_string(heard, "READY=1\n");
    Wire *agent = wire_try_open(daemon->agent_socket), *admin = wire_try_open(daemon->admin_socket);
    cr_assert(agent && admin);
    assert_like(ask(agent, "check", "{'tool':'t','request_id':'r'}"), "{'decision':'allow'}");
    assert_status(program_end(&broker, SIGTERM), 0);
}

Test(broker_readiness, is_announced_once_both_sockets_are_open) {
    assert_ready_means_listening(formatted("%s/manager", scratch_directory()));
}

Test(broker_readiness, reaches_an_abstract_socket) {
    assert_ready_means_listening(formatted("@%s", scratch_directory()));
}

Test(broker_readiness, is_not_announced_by_a_start_that_fails) {
    const char *name = formatted("%s/manager", scratch_directory());
    int manager = listen_as_manager(name);
    Program broker = serve_under(name, daemon_new((DaemonOptions){.policy = "denny: [rm]"}));
    assert_status(program_wait(&broker), 1);
    cr_assert_lt(recv(manager, (char[64]){0}, 64, MSG_DONTWAIT), 0);
}

Test(broker_readiness, a_manager_that_cannot_be_told_is_logged_and_stops_nothing) {
    const char *names[] = {formatted("%s/absent", scratch_directory()), repeated("/x", 100)};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        Daemon *daemon = DAEMON(.env = STRINGS(formatted("NOTIFY_SOCKET=%s", names[i])));
        assert_allowed(daemon, "'tool':'t'");
        assert_contains(daemon_stop(daemon), "$NOTIFY_SOCKET");
    }
}
