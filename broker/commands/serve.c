#include "broker/commands/commands.h"
#include "broker/commands/location.h"
#include "broker/server/directory.h"
#include "broker/server/readiness.h"
#include "broker/server/server.h"
#include "proto/base/paths.h"
#include "proto/cli/terminal.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>

typedef struct Setup {
    const char *dir;
    const char *agent_socket, *admin_socket, *database;
    const char *audit_socket; /* NULL for none */
    bool agent_socket_is_in_dir;
    gid_t agent_group, admin_group, audit_group;
    LedgerSettings settings;
} Setup;

typedef struct Broker {
    Store *store;
    Service service;
    Server *server;
} Broker;

static void broker_deinit(Broker *broker) {
    server_free(broker->server);
    meters_deinit(&broker->service.meters);
    ledger_free(broker->service.ledger);
    store_close(broker->store);
}

static const char *path_of(const Invocation *invocation, const char *option, const char *name) {
    if (option && option_given(invocation, option))
        return option_text(invocation, option);
    CLEANUP(memory_release) char *path = path_in_dir(invocation->dir, name);
    return text_copy(invocation->arena, text_of(path)).data;
}

/* A directory whose path is too long for sockets has only those that are named. */
static const char *audit_socket_of(const Invocation *invocation) {
    const char *path = path_of(invocation, "audit-socket", AUDIT_SOCKET);
    bool fits = strlen(path) < sizeof(struct sockaddr_un){0}.sun_path;
    return fits || option_given(invocation, "audit-socket") ? path : NULL;
}

static bool read_group(const Invocation *invocation, const char *option, gid_t *gid) {
    const char *name = option_text(invocation, option);
    *gid = name ? group_named(name) : NO_GROUP;
    if (!name || *gid != NO_GROUP)
        return true;
    usage_error(invocation, "--%s: there is no group %s", option, name);
    return false;
}

static const char *find_misuse(const Invocation *invocation) {
    const char *sync = option_text(invocation, "sync");
    if (sync && strcmp(sync, "approvals") != 0 && strcmp(sync, "always") != 0)
        return "--sync must be approvals or always";
    if (option_given(invocation, "policy") && option_given(invocation, "no-policy"))
        return "--policy and --no-policy cannot both be given";
    if (option_number(invocation, "retain", 1) == 0)
        return "--retain must be above 0; leave it out to keep history for ever";
    return NULL;
}

static bool read_setup(const Invocation *invocation, Setup *setup) {
    const char *misuse = find_misuse(invocation);
    if (misuse) {
        usage_error(invocation, "%s", misuse);
        return false;
    }
    *setup = (Setup){
        .dir = path_of(invocation, NULL, NULL),
        .agent_socket = path_of(invocation, "socket", AGENT_SOCKET),
        .admin_socket = path_of(invocation, "admin-socket", ADMIN_SOCKET),
        .audit_socket = audit_socket_of(invocation),
        .database = path_of(invocation, NULL, STATE_DATABASE),
        .agent_socket_is_in_dir = !option_given(invocation, "socket"),
        .settings = {.sync_always = !text_is(text_of(option_text(invocation, "sync")), "approvals"),
                     .shadow = option_given(invocation, "shadow"),
                     .retain = option_number(invocation, "retain", 0),
                     .host = option_text(invocation, "host")},
    };
    return read_group(invocation, "agent-group", &setup->agent_group) &&
           read_group(invocation, "admin-group", &setup->admin_group) &&
           read_group(invocation, "audit-group", &setup->audit_group);
}

static void prepare_process(void) {
    umask(0077);
    signal(SIGPIPE, SIG_IGN);
    /* Treat a file size limit like a full disk: let the write fail, and do not kill the broker. */
    signal(SIGXFSZ, SIG_IGN);
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0) {
        descriptors.rlim_cur = descriptors.rlim_max;
        setrlimit(RLIMIT_NOFILE, &descriptors);
    }
}

static bool prepare_directory(const Setup *setup, Fault *fault) {
    bool is_shared =
        setup->agent_group != NO_GROUP || setup->admin_group != NO_GROUP || setup->audit_group != NO_GROUP;
    return directory_claim(setup->dir, fault) && (!is_shared || directory_let_through(setup->dir, fault)) &&
           (!setup->agent_socket_is_in_dir || directory_for_agents(setup->dir, setup->agent_group, fault));
}

static bool take_first_policy(Broker *broker, const Setup *setup, Fault *fault) {
    Fault cause;
    if (service_take_policy(&broker->service, &cause))
        return true;
    if (cause.code == FAULT_STORE_FAILED && !store_is_shared(broker->store))
        return FAIL(fault, cause.code, "%s: %s", setup->database, cause.message);
    *fault = cause;
    return false;
}

static bool open_service(Broker *broker, const Invocation *invocation, const Setup *setup, Fault *fault) {
    broker->store = location_open(invocation, STORE_WRITE, fault);
    if (!broker->store)
        return false;
    broker->service = (Service){
        .ledger = ledger_new(broker->store, setup->settings),
        .policy_path = path_of(invocation, "policy", DEFAULT_POLICY),
        .starts_without_policy = option_given(invocation, "no-policy"),
        .policy_is_optional = !option_given(invocation, "policy"),
        .database_path = setup->database,
        .agent_socket = setup->agent_socket,
        .started_at = clock_millis(CLOCK_REALTIME),
        .workers_have_admin = setup->agent_group == NO_GROUP || setup->agent_group == setup->admin_group,
    };
    return take_first_policy(broker, setup, fault) &&
           (store_is_shared(broker->store)
                ? location_mark_as_moved(invocation, fault)
                : directory_share_database(setup->database, setup->audit_group, fault));
}

/* The agent socket comes last, so that whoever finds it finds them all. */
static bool open_server(Broker *broker, const Setup *setup, Fault *fault) {
    Server *server = broker->server = server_new(&broker->service);
    if (!server)
        return FAIL(fault, FAULT_INVALID_PARAMS, "cannot start an event loop");
    return listener_init(&server->admin, server, setup->admin_socket, setup->admin_group, fault) &&
           (!setup->audit_socket ||
            listener_init(&server->audit, server, setup->audit_socket, setup->audit_group, fault)) &&
           listener_init(&server->agent, server, setup->agent_socket, setup->agent_group, fault);
}

static int serve(const Invocation *invocation) {
    Setup setup;
    if (!read_setup(invocation, &setup))
        return EXIT_USAGE;
    prepare_process();

    Fault fault;
    CLEANUP(broker_deinit) Broker broker = {0};
    if (!prepare_directory(&setup, &fault) || !open_service(&broker, invocation, &setup, &fault) ||
        !open_server(&broker, &setup, &fault)) {
        print_error("%s", fault.message);
        return EXIT_DENIED;
    }
    service_announce_policy(&broker.service);
    print_error("listening on %s and %s", setup.agent_socket, setup.admin_socket);
    if (!readiness_announce(&fault))
        print_error("%s", fault.message);
    server_run(broker.server);
    print_error("stopped");
    return EXIT_DONE;
}

const Command SERVE_COMMAND = {
    .name = "serve",
    .summary = "Run the broker",
    .details = "It runs in the foreground and logs to standard error. SIGTERM stops it, and SIGHUP reloads "
               "the policy.",
    .options = OPTIONS(
        {"policy", OPTION_TEXT, "FILE", "The policy; by default policy.yaml in the directory"},
        {"no-policy", OPTION_FLAG, NULL, "Enforce only the workers' own options"},
        {"shadow", OPTION_FLAG, NULL, "Note what the policy would refuse or hold, and let it through"},
        {"sync", OPTION_TEXT, "WHEN",
         "Which commits reach the disk before their reply: always (default) or approvals"},
        {"retain", OPTION_DURATION, "SPAN", "Remove history older than this, such as 90d"},
        {"host", OPTION_TEXT, "NAME", "This broker's name in the audit trail; by default the machine's"},
        {"socket", OPTION_TEXT, "PATH", "Where workers connect"},
        {"admin-socket", OPTION_TEXT, "PATH", "Where approvers and operators connect"},
        {"audit-socket", OPTION_TEXT, "PATH", "Where auditors and monitors connect, only to read"},
        {"agent-group", OPTION_TEXT, "GROUP", "Open the workers' socket to this group"},
        {"admin-group", OPTION_TEXT, "GROUP", "Open the admin socket to this group"},
        {"audit-group", OPTION_TEXT, "GROUP",
         "Open the audit socket to this group, and let it read the SQLite file"}),
    .shared_options = LOCATION_OPTIONS,
    .run = serve,
};
