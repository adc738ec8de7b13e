/*
 * A real `callwarden serve` in a directory of its own:
 *
 *     Daemon *daemon = DAEMON(.policy = "deny: [rm]");
 *     assert_like(ask(daemon->agent, "check", "{'tool':'rm','request_id':'r'}"), "{'code':'TOOL_DENIED'}");
 *     assert_string(daemon_sql(daemon, "SELECT type FROM audit WHERE tool = 'rm'"), "tool.blocked");
 *     daemon_stop(daemon);
 *
 * End every test with daemon_stop(): that is where a sanitizer's finding in the broker fails it.
 */
#pragma once

#include "tests/support/machine.h"
#include "tests/support/program.h"
#include "tests/support/suite.h"
#include "tests/support/wire.h"

typedef struct DaemonOptions {
    const char *policy;       /* the text of DIR/policy.yaml; by default there is none */
    const char *const *flags; /* STRINGS(...), after `serve --dir DIR` */
    const char *const *env;   /* as in Launch */
    void (*prepare)(void);    /* as in Launch */
    bool simulated;           /* its clocks and disk obey Daemon.machine */
    const char *command;      /* in place of the built callwarden */
    bool sqlite;              /* the test is about that file, so it has one on either store */
    const char *store;        /* a PostgreSQL database to share with other brokers */
} DaemonOptions;

typedef struct Daemon {
    DaemonOptions options; /* may be changed between starts */
    const char *dir;
    char agent_socket[108];
    char admin_socket[108];
    char database[108];
    const char *store; /* its URL, if the state is in PostgreSQL and not in that file */
    char policy_file[108];
    bool running;
    Program program;
    Wire *agent; /* one connection to each socket, new at each start */
    Wire *admin;
    Machine *machine; /* if simulated */
} Daemon;

#define DAEMON(...) daemon_start(daemon_new((DaemonOptions){__VA_ARGS__}))

/* Makes the directory and the policy file. */
Daemon *daemon_new(DaemonOptions options);
/* Starts it, or starts it again, and returns it once it answers. */
Daemon *daemon_start(Daemon *daemon);
/* False if it exits instead, and then the outcome says how. */
bool daemon_try_start(Daemon *daemon, Outcome *outcome);
/* For a start that must fail: what it said. */
const char *daemon_refusal(Daemon *daemon);

/* SIGTERM, after which it must exit with 0. Returns its log. */
const char *daemon_stop(Daemon *daemon);
/* kill -9. */
void daemon_kill(Daemon *daemon);
/* kill -9, and a new start. */
void daemon_restart(Daemon *daemon);

/* Replaces the policy file, and returns the result of `reload`. */
const Value *daemon_reload(Daemon *daemon, const char *policy);
/* Its standard error since the last start. */
const char *daemon_log(const Daemon *daemon);

/* The rows, a line each with no newline after the last, with | between columns and nothing for NULL. */
const char *daemon_sql(const Daemon *daemon, const char *format, ...) PRINTF_LIKE(2, 3);
/* For a query that gives one integer. */
long daemon_sql_integer(const Daemon *daemon, const char *format, ...) PRINTF_LIKE(2, 3);

/* Changes the private tables behind the broker's back. */
void daemon_tamper(const Daemon *daemon, const char *statements);

/* The settings that name this broker and its store, as Launch.env takes them. */
const char *const *daemon_environment(const Daemon *daemon);
/* Runs `callwarden` with these arguments and those settings. */
#define daemon_command(daemon, ...) daemon_command_with(daemon, STRINGS(__VA_ARGS__))
Outcome daemon_command_with(const Daemon *daemon, const char *const *arguments);

/* For a simulated broker: that long, such as "1h", goes by at once. */
void daemon_pass_time(Daemon *daemon, const char *duration);
Machine *machine_new(const Daemon *daemon);
/* The daemon's own settings, and those that put it on its machine. */
const char *const *machine_environment(const Daemon *daemon);
