/*
 *   HELD <-> CHECKING -> RUNNING -> NEEDS_INPUT -> CHECKING
 *
 * A call that the server asked input for has been paid for. Its repeat takes its place, so it can come
 * only once, and is checked by a dry run, which charges nothing.
 */
#include "client/mcp/tool_call.h"

#include "client/mcp/answer.h"
#include "proto/cli/terminal.h"
#include "proto/wire/pack.h"

#include <stdlib.h>

enum {
    MAX_NEEDING_INPUT = 100
};

typedef enum CallState {
    CALL_CHECKING,
    CALL_HELD,
    CALL_RUNNING,
    CALL_NEEDS_INPUT,
} CallState;

struct ToolCall {
    TAILQ_ENTRY(ToolCall) link;
    Guard *guard;
    CallState state;
    Arena arena;
    Text id;          /* absent once the host waits for no answer */
    Text tool;        /* as the server names it */
    Buffer arguments; /* canonical and packed */
    Buffer message;
    bool wants_task;
    Text abandoned; /* why */

    Millis hold_until;
    Text approval_id;
    Text waiting_message;

    int64_t event_id; /* once it is allowed */
    Millis started_at;
    ResultSource source;
    Text request_state;
};

static void check(ToolCall *call);

static void call_free(ToolCall *call) {
    TAILQ_REMOVE(&call->guard->calls, call, link);
    buffer_deinit(&call->arguments);
    buffer_deinit(&call->message);
    arena_deinit(&call->arena);
    free(call);
}

static void on_reported(void *context, const callwarden_result *result) {
    Guard *guard = context;
    guard->questions--;
    if (callwarden_result_outcome(result) == CALLWARDEN_FAILED)
        print_error("the outcome of a call was not recorded: %s", callwarden_result_message(result));
}

/* With no error, it succeeded. */
static void end(ToolCall *call, Text error) {
    if (call->event_id) {
        CLEANUP(buffer_deinit) Buffer params = {0};
        Group map = group_begin_map(&params);
        group_integer(&map, "event_id", call->event_id);
        group_bool(&map, "ok", !error.data);
        group_integer(&map, "duration_ms", clock_millis(CLOCK_MONOTONIC) - call->started_at);
        group_text(&map, "error", error);
        group_end(&map);
        call->guard->questions++;
        client_start(call->guard->broker, "finish", buffer_text(&params), on_reported, call->guard);
    }
    call_free(call);
}

static void run(ToolCall *call) {
    buffer_add_text(&call->guard->to_server->queue, buffer_text(&call->message));
    buffer_deinit(&call->message);
    call->state = CALL_RUNNING;
}

static void refuse(ToolCall *call, Text code, Text message) {
    Buffer *out = &call->guard->to_host->queue;
    /* Where a host expects a task, it would take a tool result for a broken one and hide the reason. */
    if (call->wants_task)
        answer_error(out, call->id, RPC_INTERNAL_ERROR, message);
    else
        answer_refusal(out, call->id, code, message);
    buffer_add_char(out, '\n');
    end(call, code);
}

static void refuse_unchecked(ToolCall *call, const callwarden_result *failure) {
    Text code = text_of(callwarden_result_code(failure));
    const char *cause = callwarden_result_message(failure);
    print_error("a call was refused: %s", cause);
    if (text_is(code, "TOO_LARGE") || text_is(code, "INVALID_PARAMS"))
        refuse(call, code,
               text_format(&call->arena, "The tool did not run: it cannot be checked (%s).", cause));
    else
        refuse(call, TEXT("UNAVAILABLE"),
               TEXT("The tool did not run: the policy broker did not answer. You may try again later."));
}

static void on_waited(void *context, const callwarden_result *result) {
    ToolCall *call = context;
    const char *status = callwarden_result_text(result, "status");
    if (!status || strcmp(status, "pending") == 0)
        refuse(call, TEXT("APPROVAL_REQUIRED"), call->waiting_message);
    else
        check(call);
}

/*
 * The proxy does the waiting itself. The client could, but would not show whether a call is still held or its
 * approval is already being spent.
 */
static bool hold(ToolCall *call, const callwarden_result *result) {
    Millis left = call->hold_until - clock_millis(CLOCK_MONOTONIC);
    const char *approval_id = callwarden_result_text(result, "approval_id");
    if (callwarden_result_outcome(result) != CALLWARDEN_NEEDS_APPROVAL || !approval_id || left <= 0 ||
        call->guard->input_ended)
        return false;
    call->state = CALL_HELD;
    call->approval_id = text_copy(&call->arena, text_of(approval_id));
    call->waiting_message = text_copy(&call->arena, text_of(callwarden_result_message(result)));

    CLEANUP(buffer_deinit) Buffer params = {0};
    Group map = group_begin_map(&params);
    group_text(&map, "approval_id", call->approval_id);
    group_integer(&map, "timeout_ms", left);
    group_end(&map);
    client_start(call->guard->broker, "wait", buffer_text(&params), on_waited, call);
    return true;
}

/*
 * Whether a repeated call could get this refusal only because its first round was counted or spent an
 * approval.
 */
static bool is_about_spending(Text code) {
    return text_is(code, "LIMIT_EXCEEDED") || text_is(code, "MAX_CALLS_EXCEEDED") ||
           text_is(code, "APPROVAL_REQUIRED") || text_is(code, "APPROVAL_QUEUE_FULL");
}

static void on_checked(void *context, const callwarden_result *result) {
    ToolCall *call = context;
    callwarden_outcome outcome = callwarden_result_outcome(result);
    Text code = text_of(callwarden_result_code(result));
    bool paid = call->event_id != 0;
    call->guard->questions--;
    if (outcome == CALLWARDEN_ALLOWED && !paid) {
        call->event_id = callwarden_result_integer(result, "event_id");
        call->started_at = clock_millis(CLOCK_MONOTONIC);
        Text source = value_text(value_at(value_get(result_value(result), "observe"), 0));
        call->source = (ResultSource){text_copy(&call->arena, source), call->event_id, call->wants_task};
    }

    if (call->abandoned.data)
        end(call, call->abandoned);
    else if (outcome == CALLWARDEN_ALLOWED || (paid && is_about_spending(code)))
        run(call);
    else if (outcome == CALLWARDEN_FAILED)
        refuse_unchecked(call, result);
    else if (!hold(call, result))
        refuse(call, code, text_of(callwarden_result_message(result)));
}

static void check(ToolCall *call) {
    CLEANUP(buffer_deinit) Buffer params = {0};
    Group map = group_begin_map(&params);
    tool_names_add(&call->guard->names, call->tool, &map);
    if (call->event_id)
        group_bool(&map, "dry_run", true);
    else
        group_text(&map, "approval_id", call->approval_id);
    buffer_add_text(group_key(&map, "args"), buffer_text(&call->arguments));
    group_end(&map);

    call->state = CALL_CHECKING;
    call->guard->questions++;
    client_start(call->guard->broker, "check", buffer_text(&params), on_checked, call);
}

static ToolCall *call_new(Guard *guard, const HostLine *line) {
    ToolCall *call = memory_new(sizeof *call);
    arena_init(&call->arena);
    call->guard = guard;
    call->tool = text_copy(&call->arena, line->tool);
    call->hold_until = clock_millis(CLOCK_MONOTONIC) + guard->wait;
    pack_value(&call->arguments, line->arguments);
    TAILQ_INSERT_TAIL(&guard->calls, call, link);
    return call;
}

static ToolCall *find_first_round(const ToolCall *repeat, Text request_state) {
    ToolCall *call;
    TAILQ_FOREACH (call, &repeat->guard->calls, link)
        if (call->state == CALL_NEEDS_INPUT && text_equal(call->request_state, request_state) &&
            text_equal(call->tool, repeat->tool) &&
            text_equal(buffer_text(&call->arguments), buffer_text(&repeat->arguments)))
            return call;
    return NULL;
}

void tool_call_start(Guard *guard, const HostLine *line, Buffer *message) {
    ToolCall *call = call_new(guard, line);
    ToolCall *first_round = line->continues ? find_first_round(call, line->request_state) : NULL;
    if (first_round) {
        call->event_id = first_round->event_id;
        call->started_at = first_round->started_at;
        call->source = first_round->source;
        call->source.name = text_copy(&call->arena, call->source.name);
        call_free(first_round);
    }
    call->id = text_copy(&call->arena, line->id);
    call->wants_task = line->wants_task;
    call->message = *message;
    *message = (Buffer){0};
    check(call);
}

ToolCall *tool_call_find(const Guard *guard, Text id) {
    if (!id.data)
        return NULL;
    ToolCall *call;
    TAILQ_FOREACH (call, &guard->calls, link)
        if (text_equal(call->id, id))
            return call;
    return NULL;
}

/* A host may never send the input, so only the latest such calls are kept. */
static void limit_those_needing_input(Guard *guard) {
    ToolCall *call, *oldest = NULL;
    size_t count = 0;
    TAILQ_FOREACH (call, &guard->calls, link)
        if (call->state == CALL_NEEDS_INPUT && count++ == 0)
            oldest = call;
    if (count > MAX_NEEDING_INPUT)
        end(oldest, TEXT("The host never sent the input that the server asked for"));
}

const ResultSource *tool_call_source(const ToolCall *call) {
    return call->state == CALL_RUNNING && call->source.name.data ? &call->source : NULL;
}

void tool_call_answered(ToolCall *call, const ServerLine *line) {
    if (call->state != CALL_RUNNING)
        return;
    if (line->kind != SERVER_LINE_INPUT_REQUIRED) {
        end(call, line->error);
        return;
    }
    call->state = CALL_NEEDS_INPUT;
    call->id = NO_TEXT;
    call->request_state = text_copy(&call->arena, line->request_state);
    limit_those_needing_input(call->guard);
}

void tool_call_abandon(ToolCall *call, Text reason) {
    if (call->state == CALL_HELD)
        callwarden_cancel(call->guard->broker, call);
    call->id = NO_TEXT;
    call->abandoned = text_or(call->abandoned, reason);
    /* An allow may be on its way, and needs its outcome. */
    if (call->state != CALL_CHECKING)
        end(call, reason);
}

void tool_calls_abandon(Guard *guard, Text reason) {
    for (ToolCall *call = TAILQ_FIRST(&guard->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        tool_call_abandon(call, reason);
    }
}

void tool_calls_drop_held(Guard *guard) {
    for (ToolCall *call = TAILQ_FIRST(&guard->calls), *next; call; call = next) {
        next = TAILQ_NEXT(call, link);
        if (call->state == CALL_HELD)
            tool_call_abandon(call, NO_TEXT);
    }
}

bool tool_calls_running(const Guard *guard) {
    const ToolCall *call;
    TAILQ_FOREACH (call, &guard->calls, link)
        if (call->state == CALL_RUNNING)
            return true;
    return false;
}
