/*
 * A server is often the grandchild of its command (npx, uvx, a shell script), and hosts end with SIGKILL,
 * which cannot be passed on. So the group is led by a keeper, which only waits for the proxy's end of a
 * pipe to close, however that happens, and then kills the group.
 */
#include "client/mcp/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

static _Noreturn void keep(const int lifeline[2]) {
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    close(lifeline[1]);
    char nothing;
    while (read(lifeline[0], &nothing, 1) < 0 && errno == EINTR)
        continue;
    kill(-getpid(), SIGKILL);
    _exit(0);
}

static bool start_keeper(Child *child) {
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) < 0 || (child->group = fork()) < 0)
        return false;
    if (child->group == 0)
        keep(lifeline);
    close(lifeline[0]);
    child->lifeline = lifeline[1];
    return setpgid(child->group, child->group) == 0;
}

static int spawn(Child *child, char *const *argv, int input, int output) {
    sigset_t ignored_here;
    sigemptyset(&ignored_here);
    sigaddset(&ignored_here, SIGPIPE);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setpgroup(&attributes, child->group);
    posix_spawnattr_setsigdefault(&attributes, &ignored_here);

    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);

    int error = posix_spawnp(&child->pid, argv[0], &actions, &attributes, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

int child_start(Child *child, char *const *argv) {
    int input[2], output[2];
    if (!start_keeper(child) || pipe2(input, O_CLOEXEC) < 0 || pipe2(output, O_CLOEXEC) < 0)
        return errno;
    int error = spawn(child, argv, input[0], output[1]);
    close(input[0]);
    close(output[1]);
    child->input = input[1];
    child->output = output[0];
    return error;
}

void child_signal(const Child *child, int signal_number) {
    if (child->pid)
        kill(-child->group, signal_number);
    /* A server may have moved to a group of its own. */
    if (child->pid && getpgid(child->pid) != child->group)
        kill(child->pid, signal_number);
}

bool child_reap(Child *child, int *status) {
    if (!child->pid || waitpid(child->pid, status, WNOHANG) != child->pid)
        return false;
    child->pid = 0;
    kill(-child->group, SIGKILL);
    waitpid(child->group, NULL, 0);
    close(child->lifeline);
    return true;
}
