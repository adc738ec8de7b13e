#include "tests/support/daemon.h"

#include "proto/base/paths.h"
#include "tests/support/database.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_DAEMONS = 2048
};

static Daemon daemons[MOST_DAEMONS];
static size_t daemon_count;

/* A broker that still runs belongs to a test that failed, and its log may say why. */
static void end_leftovers(void) {
    for (Daemon *daemon = daemons; daemon < daemons + daemon_count; daemon++)
        if (daemon->running)
            fprintf(stderr, "The log of a broker that was not stopped:\n%.4000s",
                    program_end(&daemon->program, SIGKILL).err);
}

Daemon *daemon_new(DaemonOptions options) {
    require(daemon_count < MOST_DAEMONS, "too many brokers");
    Daemon *daemon = &daemons[daemon_count];
    *daemon = (Daemon){.options = options, .dir = scratch_directory()};
    if (daemon_count++ == 0)
        atexit(end_leftovers);
    snprintf(daemon->agent_socket, sizeof daemon->agent_socket, "%s/" AGENT_SOCKET, daemon->dir);
    snprintf(daemon->admin_socket, sizeof daemon->admin_socket, "%s/" ADMIN_SOCKET, daemon->dir);
    snprintf(daemon->database, sizeof daemon->database, "%s/" STATE_DATABASE, daemon->dir);
    snprintf(daemon->policy_file, sizeof daemon->policy_file, "%s/" DEFAULT_POLICY, daemon->dir);
    daemon->store = options.store;
    if (!options.store && !options.sqlite && cluster_shared())
        daemon->store = database_new(cluster_shared());
    if (options.policy)
        file_write(daemon->policy_file, options.policy);
    if (options.simulated)
        daemon->machine = machine_new(daemon);
    return daemon;
}

static bool answers(Wire **wire, const char *path) {
    if (*wire)
        return true;
    if (!(*wire = wire_try_open(path)))
        return false;
    Message reply;
    wire_request(*wire, "hello", "{}");
    if (wire_try_receive(*wire, &reply))
        return true;
    wire_close(*wire);
    *wire = NULL;
    return false;
}

static Outcome end(Daemon *daemon, int signal) {
    require(daemon->running, "the broker is not running");
    daemon->running = false;
    Outcome outcome = program_end(&daemon->program, signal);
    wire_close(daemon->agent);
    wire_close(daemon->admin);
    daemon->agent = daemon->admin = NULL;
    return outcome;
}

bool daemon_try_start(Daemon *daemon, Outcome *outcome) {
    require(!daemon->running, "the broker is running already");
    const char *command = daemon->options.command ? daemon->options.command : CALLWARDEN;
    daemon->program = program_start((Launch){
        .argv = strings_join(STRINGS(command, "serve", "--dir", daemon->dir), daemon->options.flags),
        .env = strings_join(daemon_environment(daemon),
                            daemon->machine ? machine_environment(daemon) : daemon->options.env),
        .prepare = daemon->options.prepare,
    });
    daemon->running = true;
    eventually(program_has_ended(&daemon->program) || (answers(&daemon->agent, daemon->agent_socket) &&
                                                       answers(&daemon->admin, daemon->admin_socket)));
    if (daemon->program.ended)
        *outcome = end(daemon, SIGKILL);
    return daemon->running;
}

Daemon *daemon_start(Daemon *daemon) {
    Outcome outcome = {0};
    require(daemon_try_start(daemon, &outcome), "the broker exited with %d: %s", outcome.status, outcome.err);
    return daemon;
}

const char *daemon_refusal(Daemon *daemon) {
    Outcome outcome = {0};
    require(!daemon_try_start(daemon, &outcome), "the broker started");
    require(outcome.status > 0 && outcome.status < 126, "exit status %d: %s", outcome.status, outcome.err);
    return outcome.err;
}

const char *daemon_stop(Daemon *daemon) {
    Outcome outcome = end(daemon, SIGTERM);
    cr_assert_eq(outcome.status, 0, "the broker exited with %d: %s", outcome.status, outcome.err);
    return outcome.err;
}

void daemon_kill(Daemon *daemon) {
    assert_status(end(daemon, SIGKILL), 128 + SIGKILL);
}

void daemon_restart(Daemon *daemon) {
    daemon_kill(daemon);
    daemon_start(daemon);
}

const Value *daemon_reload(Daemon *daemon, const char *policy) {
    file_write(daemon->policy_file, policy);
    return ask(daemon->admin, "reload", "{}");
}

const char *daemon_log(const Daemon *daemon) {
    return program_err(&daemon->program);
}

const char *const *daemon_environment(const Daemon *daemon) {
    return strings_join(STRINGS(formatted("CALLWARDEN_DIR=%s", daemon->dir)),
                        daemon->store ? STRINGS(formatted("CALLWARDEN_STORE=%s", daemon->store)) : NULL);
}

Outcome daemon_command_with(const Daemon *daemon, const char *const *arguments) {
    return program_run(
        (Launch){.argv = strings_join(STRINGS(CALLWARDEN), arguments), .env = daemon_environment(daemon)});
}
