/* The notifier's place, on either store. Its messages and destinations are tested in notify/. */
#include "tests/support/checks.h"

#include <netinet/in.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

SUITE(notify);

typedef struct Receiver {
    int fd;
    const char *url;
} Receiver;

static Receiver receiver_new(void) {
    struct sockaddr_in address = {AF_INET, 0, {htonl(INADDR_LOOPBACK)}};
    socklen_t size = sizeof address;
    int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    cr_assert(bind(fd, (struct sockaddr *)&address, size) == 0 && listen(fd, 1) == 0);
    getsockname(fd, (struct sockaddr *)&address, &size);
    return (Receiver){fd, formatted("http://127.0.0.1:%d/", ntohs(address.sin_port))};
}

/* Accepts the next message in Slack's form. */
static const char *receive(const Receiver *receiver) {
    const Text reply = TEXT("HTTP/1.1 204 No Content\r\nConnection: close\r\n\r\n");
    char request[4096] = "";
    int peer = accept4(receiver->fd, NULL, NULL, SOCK_CLOEXEC);
    for (ssize_t size = 0, more; !strstr(request, "}]}"); size += more)
        cr_assert_gt(more = read(peer, request + size, sizeof request - 1 - (size_t)size), 0);
    cr_assert_eq(write(peer, reply.data, reply.size), (ssize_t)reply.size);
    close(peer);
    return formatted("%s", request);
}

static Program start_notifier(const Daemon *daemon, const Receiver *receiver) {
    const char *command = CALLWARDEN;
    return program_start(
        (Launch){.argv = STRINGS(command, "notify", "--slack", receiver->url, "--dir", daemon->dir,
                                 "--admin-socket", formatted("%s/audit.sock", daemon->dir)),
                 .env = STRINGS("no_proxy=*")});
}

Test(notify, it_goes_on_from_its_place_and_then_hears_of_new_calls) {
    Daemon *daemon = DAEMON(.policy = "require_approval: [pay]");
    Receiver receiver = receiver_new();
    const char *waiting = assert_held(daemon, "'tool':'pay','args':1");
    Program notifier = start_notifier(daemon, &receiver);
    assert_contains(receive(&receiver), waiting);
    assert_status(program_end(&notifier, SIGTERM), 0);

    const char *missed = assert_held(daemon, "'tool':'pay','args':2");
    notifier = start_notifier(daemon, &receiver);
    assert_contains(receive(&receiver), missed);
    const char *fresh = assert_held(daemon, "'tool':'pay','args':3");
    assert_contains(receive(&receiver), fresh);
    assert_status(program_end(&notifier, SIGTERM), 0);
    daemon_stop(daemon);
}

Test(notify, a_pruned_place_loses_no_later_call) {
    Daemon *daemon =
        DAEMON(.policy = "require_approval: [pay]", .flags = STRINGS("--retain", "1d"), .simulated = true);
    Receiver receiver = receiver_new();
    const char *old = assert_held(daemon, "'tool':'pay','args':1");
    Program notifier = start_notifier(daemon, &receiver);
    assert_contains(receive(&receiver), old);
    assert_status(program_end(&notifier, SIGTERM), 0);
    ask(daemon->admin, "reject", "{'id':'%s'}", old);
    daemon_pass_time(daemon, "3d");
    eventually(daemon_sql_integer(daemon, "SELECT count(*) FROM approvals") == 0);

    const char *ended = assert_held(daemon, "'tool':'pay','args':2");
    ask(daemon->admin, "reject", "{'id':'%s'}", ended);
    const char *waiting = assert_held(daemon, "'tool':'pay','args':3");
    notifier = start_notifier(daemon, &receiver);
    const char *message = receive(&receiver);
    assert_contains(message, ended);
    assert_contains(message, "no longer waits: rejected");
    assert_contains(receive(&receiver), waiting);
    assert_contains(assert_status(program_end(&notifier, SIGTERM), 0).err, "pruned or replaced");
    daemon_stop(daemon);
}
