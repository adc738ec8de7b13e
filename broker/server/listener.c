#include "broker/server/listener.h"

#include "broker/server/connection.h"
#include "broker/server/directory.h"
#include "proto/base/system.h"
#include "proto/cli/terminal.h"

#include <errno.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ACCEPTS_IN_A_PASS = 64,
    REST_WHEN_FULL_MS = 50,
    QUIET_AFTER_COMPLAINT_MS = 60000,
};

/* Workers cannot take the descriptors that the others need, nor admins those of the store and a reload. */
static const int KEPT_DESCRIPTORS[] = {[ROLE_AGENT] = 37, [ROLE_AUDITOR] = 29, [ROLE_ADMIN] = 21};

static Role role_of(const Listener *listener) {
    const Server *server = listener->server;
    return listener == &server->admin ? ROLE_ADMIN : listener == &server->audit ? ROLE_AUDITOR : ROLE_AGENT;
}

static void admit(Listener *listener, int fd) {
    Server *server = listener->server;
    Peer peer;
    if (!system_peer(fd, &peer)) {
        close(fd);
        return;
    }
    gid_t admins = server->admin.group;
    Role role = role_of(listener);
    if (role == ROLE_AGENT && (peer.uid == 0 || peer.uid == geteuid() ||
                               (admins != NO_GROUP && system_peer_is_in_group(fd, &peer, admins))))
        server->service->workers_have_admin = true;
    ProcessId process = role == ROLE_AGENT ? lineage_mark_worker(peer.pid) : process_id(peer.pid);
    connection_open(server, fd, (Caller){peer.pid, peer.uid, process}, role);
}

static void complain(Listener *listener, int error) {
    Millis now = clock_millis(CLOCK_MONOTONIC);
    if (listener->complained_at && now - listener->complained_at < QUIET_AFTER_COMPLAINT_MS)
        return;
    listener->complained_at = now;
    print_error("new connections to %s must wait: %s", listener->path, strerror(error));
}

/*
 * Stops accepting for a while. The socket stays readable while accept() fails, so the loop would otherwise
 * spin.
 */
static void rest(Listener *listener, int error) {
    complain(listener, error);
    struct timeval delay = timeval_of(REST_WHEN_FULL_MS);
    event_del(listener->acceptable);
    evtimer_add(listener->resume, &delay);
}

static void on_resume(evutil_socket_t fd, short what, void *context) {
    (void)fd, (void)what;
    event_add(((Listener *)context)->acceptable, NULL);
}

static void on_acceptable(evutil_socket_t fd, short what, void *context) {
    (void)what;
    Listener *listener = context;
    for (int i = 0; i < ACCEPTS_IN_A_PASS; i++) {
        bool is_full = listener->server->service->meters.connections >= listener->most_connections;
        int peer = is_full ? -1 : accept4(fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (peer < 0) {
            if (is_full || errno != EAGAIN)
                rest(listener, is_full ? EMFILE : errno);
            return;
        }
        admit(listener, peer);
    }
}

static int64_t most_descriptors(void) {
    struct rlimit limit = {0};
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur > INT32_MAX ? INT32_MAX : (int64_t)limit.rlim_cur;
}

bool listener_init(Listener *listener, Server *server, const char *path, gid_t group, Fault *fault) {
    int fd = socket_file_bind(path, fault);
    if (fd < 0)
        return false;
    struct stat file = {0};
    lstat(path, &file);
    *listener = (Listener){.server = server, .path = path, .inode = file.st_ino, .group = group, .fd = fd};
    listener->most_connections = most_descriptors() - KEPT_DESCRIPTORS[role_of(listener)];
    listener->acceptable = event_new(server->base, fd, EV_READ | EV_PERSIST, on_acceptable, listener);
    listener->resume = evtimer_new(server->base, on_resume, listener);
    event_add(listener->acceptable, NULL);
    return share_path(path, 0600, group, 0060, fault) &&
           (listen(fd, SOMAXCONN) == 0 || fail_on_path(fault, "listen on", path));
}

/* If the directory was replaced, the path may be another broker's by now. */
static void remove_socket(const Listener *listener) {
    struct stat file;
    if (lstat(listener->path, &file) == 0 && file.st_ino == listener->inode)
        unlink(listener->path);
}

void listener_stop(Listener *listener) {
    if (!listener->server)
        return;
    shutdown(listener->fd, SHUT_RD);
    for (int peer; (peer = accept4(listener->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)) >= 0;)
        admit(listener, peer);
    listener_deinit(listener);
}

void listener_deinit(Listener *listener) {
    if (!listener->server)
        return;
    event_free(listener->acceptable);
    event_free(listener->resume);
    remove_socket(listener);
    close(listener->fd);
    listener->server = NULL;
}
