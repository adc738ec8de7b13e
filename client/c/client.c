#include "client/c/client.h"

#include "proto/base/lineage.h"
#include "proto/base/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    DEFAULT_TIMEOUT_MS = 5000
};

const char *callwarden_version(void) {
    return CALLWARDEN_VERSION;
}

static const char *kept(callwarden_client *client, const char *string) {
    return text_copy(&client->settings, text_of(string)).data;
}

static bool may_open(const char *dir, const char *socket) {
    CLEANUP(memory_release) char *path = path_in_dir(dir, socket);
    return faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) == 0;
}

static bool is_auditor(const char *dir) {
    return !may_open(dir, ADMIN_SOCKET) && errno == EACCES && may_open(dir, AUDIT_SOCKET);
}

static const char *find_socket(callwarden_client *client, const callwarden_options *options) {
    const char *named = options->socket;
    if (!named && !options->dir)
        named = environment_value(options->admin ? "CALLWARDEN_ADMIN_SOCKET" : "CALLWARDEN_SOCKET");
    if (named)
        return kept(client, named);
    const char *name = !options->admin            ? AGENT_SOCKET
                       : is_auditor(options->dir) ? AUDIT_SOCKET
                                                  : ADMIN_SOCKET;
    CLEANUP(memory_release) char *path = path_in_dir(options->dir, name);
    return kept(client, path);
}

static Identity find_identity(callwarden_client *client, const callwarden_options *options) {
    char id[CALLWARDEN_ID_SIZE];
    const char *request =
        options->request_id ? options->request_id : environment_value("CALLWARDEN_REQUEST_ID");
    return (Identity){.request_id = kept(client, request ? request : callwarden_new_id(id)),
                      .agent_id = kept(client, options->agent_id),
                      .session_id = kept(client, options->session_id),
                      .user_id = kept(client, options->user_id)};
}

static bool are_usable(const callwarden_options *options) {
    return options->timeout_ms >= 0 && !text_is(text_of(options->socket), "") &&
           !text_is(text_of(options->dir), "");
}

callwarden_client *callwarden_new(const callwarden_options *given) {
    callwarden_options options = {0};
    if (given && (!sized_copy(&options, sizeof options, given) || !are_usable(&options))) {
        errno = EINVAL;
        return NULL;
    }
    callwarden_client *client = memory_new(sizeof *client);
    arena_init(&client->settings);
    arena_init(&client->last_arena);
    client->last.arena = &client->last_arena;
    client->pid = getpid();
    client->identity = find_identity(client, &options);
    Millis timeout = options.timeout_ms < MAX_DURATION ? options.timeout_ms : MAX_DURATION;
    connection_init(&client->connection, find_socket(client, &options),
                    timeout ? timeout : DEFAULT_TIMEOUT_MS);
    return client;
}

void callwarden_free(callwarden_client *client) {
    if (!client)
        return;
    Connection *connection = client_connection(client);
    pipeline_fail_all(&connection->pipeline, "CLOSED", "the client was freed before the broker answered");
    pipeline_tell_failures(&connection->pipeline);
    connection_deinit(connection);
    buffer_deinit(&client->last_packed);
    arena_deinit(&client->last_arena);
    arena_deinit(&client->settings);
    free(client);
}

const char *callwarden_request_id(const callwarden_client *client) {
    return client->identity.request_id;
}

Connection *client_connection(callwarden_client *client) {
    Connection *connection = &client->connection;
    pid_t pid = getpid();
    if (pid != client->pid) {
        /*
         * Drop the parent's calls in flight. If both processes heard the same allow, the tool would run
         * twice.
         */
        Connection parents = *connection;
        connection_deinit(connection);
        connection_init(connection, parents.path, parents.pipeline.timeout);
        connection->was_reached = parents.was_reached;
        client->pid = pid;
    }
    return connection;
}

int callwarden_fd(callwarden_client *client) {
    return connection_fd(client_connection(client));
}

void callwarden_process(callwarden_client *client) {
    Connection *connection = client_connection(client);
    if (!connection->pipeline.in_callback)
        connection_process(connection);
}

void callwarden_start_check(callwarden_client *client, const callwarden_call *call,
                            callwarden_callback *callback, void *context) {
    Connection *connection = client_connection(client);
    Request *request = pipeline_request(&connection->pipeline, "check", callback, context);
    params_add_call(request, call, &client->identity);
    connection_submit(connection, request);
}

void callwarden_start_finish(callwarden_client *client, int64_t event_id, const callwarden_report *report,
                             callwarden_callback *callback, void *context) {
    Connection *connection = client_connection(client);
    Request *request = pipeline_request(&connection->pipeline, "finish", callback, context);
    params_add_report(request, event_id, report);
    connection_submit(connection, request);
}

void callwarden_start_observe(callwarden_client *client, const callwarden_observation *observation,
                              callwarden_callback *callback, void *context) {
    Connection *connection = client_connection(client);
    Request *request = pipeline_request(&connection->pipeline, "observe", callback, context);
    params_add_observation(request, observation, &client->identity);
    connection_submit(connection, request);
}

void callwarden_start_send(callwarden_client *client, const char *method, const char *params_json,
                           callwarden_callback *callback, void *context) {
    Connection *connection = client_connection(client);
    Request *request = pipeline_request(&connection->pipeline, method, callback, context);
    params_add_json(request, text_of(params_json), &client->identity);
    connection_submit(connection, request);
}

void client_start(callwarden_client *client, const char *method, Text params, callwarden_callback *callback,
                  void *context) {
    Connection *connection = client_connection(client);
    Request *request = pipeline_request(&connection->pipeline, method, callback, context);
    params_add_packed(request, params, &client->identity);
    connection_submit(connection, request);
}

void callwarden_cancel(callwarden_client *client, const void *context) {
    connection_cancel(client_connection(client), context);
}

void callwarden_on_event(callwarden_client *client, callwarden_callback *callback, void *context) {
    Pipeline *pipeline = &client_connection(client)->pipeline;
    pipeline->on_event = callback;
    pipeline->event_context = context;
}

void client_on_hold(callwarden_client *client, callwarden_callback *callback, void *context) {
    Pipeline *pipeline = &client_connection(client)->pipeline;
    pipeline->on_hold = callback;
    pipeline->hold_context = context;
}

bool client_guard_descendants(const callwarden_client *client, pid_t pid) {
    return lineage_mark_guard(pid, client->connection.path);
}

const char *client_socket(const callwarden_client *client) {
    return client->connection.path;
}
