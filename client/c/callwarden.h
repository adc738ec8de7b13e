/*
 * libcallwarden: ask the callwarden broker before running a tool.
 *
 * A client belongs to one thread at a time. It connects when it is first used, reconnects by itself, never
 * raises SIGPIPE, and may be used in the child of a fork(), where it starts afresh on its own connection.
 * Strings are UTF-8, and nothing that is passed in has to outlive the call.
 */
#ifndef CALLWARDEN_H
#define CALLWARDEN_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct callwarden_client callwarden_client;
typedef struct callwarden_result callwarden_result;

/*
 * Each struct starts with its own size, so that it can grow. Zero and NULL mean "not set". These macros
 * give a pointer to one, as in CALLWARDEN_CALL(.tool = "search", .labels = CALLWARDEN_LIST("web")).
 */
#define CALLWARDEN_OPTIONS(...) (&(callwarden_options){.size = sizeof(callwarden_options), __VA_ARGS__})
#define CALLWARDEN_CALL(...) (&(callwarden_call){.size = sizeof(callwarden_call), __VA_ARGS__})
#define CALLWARDEN_REPORT(...) (&(callwarden_report){.size = sizeof(callwarden_report), __VA_ARGS__})
#define CALLWARDEN_OBSERVATION(...)                                                                          \
    (&(callwarden_observation){.size = sizeof(callwarden_observation), __VA_ARGS__})
#define CALLWARDEN_LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct callwarden_options {
    size_t size;
    const char *socket; /* else in dir, else $CALLWARDEN_SOCKET (or _ADMIN_SOCKET), else the usual place */
    const char *dir;    /* the broker's directory */
    bool admin;         /* use the admin socket */
    int64_t timeout_ms; /* for each answer, reconnecting included; 5,000 if not set */
    /* For calls that name none. */
    const char *request_id; /* else $CALLWARDEN_REQUEST_ID, else one new id for this client */
    const char *agent_id;
    const char *session_id;
    const char *user_id;
} callwarden_options;

/* The call that is asked about. Lists end with NULL. Amounts are decimal text, such as "12.50". */
typedef struct callwarden_call {
    size_t size;
    const char *tool;
    const char *model; /* in place of tool, for a model call */
    const char *request_id;
    const char *agent_id;
    const char *session_id;
    const char *user_id;
    const char *action;
    const char *resource;
    const char *call_id;
    const char *args_json;
    const void *args_msgpack; /* in place of args_json: one MessagePack value */
    size_t args_msgpack_size;
    const char *const *labels;

    /* Its risk. */
    const char *amount;
    const char *currency;
    const char *data_class;
    bool irreversible;

    /* The worker's own policy, which can only add to the operator's. */
    const char *const *allow;
    const char *const *deny;
    const char *const *require_approval;
    const int64_t *max_calls_per_request; /* a pointer, because a limit of 0 allows none */
    const char *max_cost_per_session;
    bool approved; /* meets the worker's own require_approval */

    const char *approval_id; /* an approval to spend */
    bool no_open_approval;   /* if it needs approval, say so without asking anyone */
    bool dry_run;            /* decide and change nothing */
    int64_t wait_ms;         /* if it needs approval, wait this long for a person, then ask again */
    bool prepare;            /* open an approval if it needs one, but spend and count nothing */

    /* Absolute paths from which the tool takes a relative path, and `~`. */
    const char *cwd;
    const char *home;
} callwarden_call;

/* How an allowed call went. */
typedef struct callwarden_report {
    size_t size;
    bool ok;
    int64_t duration_ms;
    const char *error;
    const char *amount; /* what was really spent */
} callwarden_report;

/* Where a value came from, for rules that ask that of an argument. */
typedef struct callwarden_observation {
    size_t size;
    const char *source; /* such as "user" or "tool:search_contacts" */
    const char *text;
    const char *value_json; /* in place of text */
    const char *request_id;
    const char *session_id;
    int64_t event_id; /* of the allowed call whose result it is */
} callwarden_observation;

/* NULL options are the defaults. Returns NULL, with EINVAL, only for options that it cannot understand. */
callwarden_client *callwarden_new(const callwarden_options *options);
/* Whatever is still in flight fails with CLOSED. Not to be called from a callback. */
void callwarden_free(callwarden_client *client);
/* The request of calls that name none. Other processes that are given it share its counts. */
const char *callwarden_request_id(const callwarden_client *client);

#define CALLWARDEN_ID_SIZE 37
/* Writes a new UUIDv7, and returns id. */
char *callwarden_new_id(char id[CALLWARDEN_ID_SIZE]);
const char *callwarden_version(void);

/* Results. The strings that they give last as long as they do. */

typedef enum callwarden_outcome {
    CALLWARDEN_FAILED, /* no answer, or an error: see callwarden_result_code() */
    CALLWARDEN_ALLOWED,
    CALLWARDEN_DENIED,
    CALLWARDEN_NEEDS_APPROVAL,
    CALLWARDEN_DONE /* the success of anything but a check */
} callwarden_outcome;

callwarden_outcome callwarden_result_outcome(const callwarden_result *result);
/*
 * Why it was refused or failed, else "". Beside the broker's codes there are UNAVAILABLE, TIMEOUT,
 * CONNECTION_LOST, BAD_REPLY, IN_CALLBACK and CLOSED. A refusal's message is written for the model.
 */
const char *callwarden_result_code(const callwarden_result *result);
const char *callwarden_result_message(const callwarden_result *result);
/* Any member, such as "approval_id" or "event_id". NULL and 0 if it is absent. */
const char *callwarden_result_text(const callwarden_result *result, const char *key);
int64_t callwarden_result_integer(const callwarden_result *result, const char *key);
/* The whole of it. */
const char *callwarden_result_json(const callwarden_result *result);

/* Blocking. Each leaves its result in the client, until the next blocking call. */

const callwarden_result *callwarden_last_result(const callwarden_client *client);

/* True only on an allow. */
bool callwarden_check(callwarden_client *client, const callwarden_call *call);
/* Reports on the call that was allowed with this event_id. True once that is recorded. */
bool callwarden_finish(callwarden_client *client, int64_t event_id, const callwarden_report *report);
/* True once it is recorded, so that later calls from any process see it. */
bool callwarden_observe(callwarden_client *client, const callwarden_observation *observation);
/* Any method of the protocol. NULL params are none. True on success, which for "check" is an allow. */
bool callwarden_send(callwarden_client *client, const char *method, const char *params_json);

/* Returns whether it succeeded. It may set the report's error and amount, to strings that outlive it. */
typedef bool callwarden_tool(void *context, callwarden_report *report);
/* Checks; only on an allow, runs the tool and reports on it. True if it ran. The result is the check's. */
bool callwarden_guard(callwarden_client *client, const callwarden_call *call, callwarden_tool *tool,
                      void *context);

/*
 * For event loops. Any number of calls may be in flight. Each callback, which may be NULL, runs exactly
 * once and never inside the function that started it. Its result lasts until it returns. It may start and
 * cancel calls, but not make blocking ones.
 */
typedef void callwarden_callback(void *context, const callwarden_result *result);

/*
 * Call callwarden_process() whenever this is readable (level-triggered). That is all: the descriptor stays
 * the same across reconnections, and covers writing and deadlines too. Ask for it again after a fork().
 * Returns -1, with errno, if the process has no descriptors left.
 */
int callwarden_fd(callwarden_client *client);
/* Never blocks. */
void callwarden_process(callwarden_client *client);

void callwarden_start_check(callwarden_client *client, const callwarden_call *call,
                            callwarden_callback *callback, void *context);
void callwarden_start_finish(callwarden_client *client, int64_t event_id, const callwarden_report *report,
                             callwarden_callback *callback, void *context);
void callwarden_start_observe(callwarden_client *client, const callwarden_observation *observation,
                              callwarden_callback *callback, void *context);
void callwarden_start_send(callwarden_client *client, const char *method, const char *params_json,
                           callwarden_callback *callback, void *context);
/* No callback of a call in flight will run with this context. What was sent may still take effect. */
void callwarden_cancel(callwarden_client *client, const void *context);

/*
 * Once "watch" has been sent, the callback gets each event, in order and with no gap, across reconnections
 * too. If the watch cannot be taken up again in time, it gets one failure, and the watch is over.
 */
void callwarden_on_event(callwarden_client *client, callwarden_callback *callback, void *context);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
#endif
