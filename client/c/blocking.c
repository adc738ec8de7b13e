/* Each blocking call starts its non-blocking version, and then runs the client until the answer arrives. */
#include "client/c/client.h"

const callwarden_result *callwarden_last_result(const callwarden_client *client) {
    return &client->last;
}

static void keep_packed(callwarden_client *client, callwarden_outcome outcome) {
    arena_clear(&client->last_arena);
    client->last = result_of_packed(outcome, buffer_text(&client->last_packed), &client->last_arena);
}

static void keep(void *context, const callwarden_result *result) {
    callwarden_client *client = *(callwarden_client **)context;
    client->last_packed.size = 0;
    pack_value(&client->last_packed, &result->value);
    keep_packed(client, result->outcome);
    client->answered = true;
}

static bool refuse(callwarden_client *client, const char *code, const char *message) {
    client->last_packed.size = 0;
    failure_pack(&client->last_packed, code, message);
    keep_packed(client, CALLWARDEN_FAILED);
    return false;
}

static bool may_block(callwarden_client *client) {
    if (client->connection.pipeline.in_callback)
        return refuse(client, "IN_CALLBACK", "a callback must not block: use a callwarden_start_ function");
    client->answered = false;
    return true;
}

static bool await(callwarden_client *client) {
    while (!client->answered) {
        connection_wait(&client->connection);
        connection_process(&client->connection);
    }
    return client->last.outcome == CALLWARDEN_ALLOWED || client->last.outcome == CALLWARDEN_DONE;
}

/*
 * The context given to keep() is the address of a parameter, so no caller can pass it to callwarden_cancel().
 */

bool callwarden_check(callwarden_client *client, const callwarden_call *call) {
    if (!may_block(client))
        return false;
    callwarden_start_check(client, call, keep, &client);
    return await(client);
}

bool callwarden_finish(callwarden_client *client, int64_t event_id, const callwarden_report *report) {
    if (!may_block(client))
        return false;
    callwarden_start_finish(client, event_id, report, keep, &client);
    return await(client);
}

bool callwarden_observe(callwarden_client *client, const callwarden_observation *observation) {
    if (!may_block(client))
        return false;
    callwarden_start_observe(client, observation, keep, &client);
    return await(client);
}

bool callwarden_send(callwarden_client *client, const char *method, const char *params_json) {
    if (!may_block(client))
        return false;
    callwarden_start_send(client, method, params_json, keep, &client);
    return await(client);
}

bool client_send(callwarden_client *client, const char *method, Text params) {
    if (!may_block(client))
        return false;
    client_start(client, method, params, keep, &client);
    return await(client);
}

static void run_and_report(callwarden_client *client, callwarden_tool *tool, void *context) {
    int64_t event_id = callwarden_result_integer(&client->last, "event_id");
    callwarden_report report = {.size = sizeof report};
    Millis started = clock_millis(CLOCK_MONOTONIC);
    report.ok = tool(context, &report);
    report.duration_ms = clock_millis(CLOCK_MONOTONIC) - started;
    callwarden_finish(client, event_id, &report);
}

bool callwarden_guard(callwarden_client *client, const callwarden_call *call, callwarden_tool *tool,
                      void *context) {
    callwarden_call known;
    if (sized_copy(&known, sizeof known, call) && (known.dry_run || known.prepare))
        return refuse(client, "INVALID_PARAMS", "a dry run or a prepared check cannot allow a tool to run");
    if (!callwarden_check(client, call))
        return false;
    /*
     * Save the allow, since the report of the outcome, and any call that the tool makes, replace the last
     * result.
     */
    Buffer allow = {0};
    buffer_add_text(&allow, buffer_text(&client->last_packed));
    run_and_report(client, tool, context);
    buffer_deinit(&client->last_packed);
    client->last_packed = allow;
    keep_packed(client, CALLWARDEN_ALLOWED);
    return true;
}
