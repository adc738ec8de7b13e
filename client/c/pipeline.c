#include "client/c/pipeline.h"

#include "proto/wire/message.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    KEPT_CAPACITY = 1 << 20
};

void pipeline_init(Pipeline *pipeline, Millis timeout, uint64_t seed) {
    *pipeline = (Pipeline){.timeout = timeout, .earliest = NEVER};
    TAILQ_INIT(&pipeline->in_flight);
    TAILQ_INIT(&pipeline->failed);
    snprintf(pipeline->attempt_prefix, sizeof pipeline->attempt_prefix, "%016" PRIx64, seed);
    arena_init(&pipeline->arena);
}

static void free_all(RequestList *list) {
    for (Request *request = TAILQ_FIRST(list), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        request_free(request);
    }
}

void pipeline_deinit(Pipeline *pipeline) {
    free_all(&pipeline->in_flight);
    free_all(&pipeline->failed);
    buffer_deinit(&pipeline->output);
    buffer_deinit(&pipeline->input);
    arena_deinit(&pipeline->arena);
}

Request *pipeline_request(Pipeline *pipeline, const char *method, callwarden_callback *callback,
                          void *context) {
    /* 0 is the id of an error that belongs to no request. */
    pipeline->last_id = pipeline->last_id % UINT32_MAX + 1;
    return request_new(pipeline->last_id, method, callback, context);
}

static bool is_wait(const Request *request) {
    return request->kind == REQUEST_WAIT || request->kind == REQUEST_HELD_CHECK;
}

static void set_deadline(Pipeline *pipeline, Request *request, Millis now) {
    request->deadline = (is_wait(request) ? request->wait_until : now) + pipeline->timeout;
    if (request->deadline < pipeline->earliest)
        pipeline->earliest = request->deadline;
}

static void enqueue(Pipeline *pipeline, Request *request, Millis now) {
    request_encode(request, &pipeline->output, now);
    request->end = pipeline->sent + pipeline_unsent(pipeline).size;
}

static void new_attempt(Pipeline *pipeline, Request *request) {
    char *digit = stpcpy(request->attempt, pipeline->attempt_prefix);
    for (uint64_t count = ++pipeline->attempts; count; count /= 32)
        *digit++ = "0123456789abcdefghijklmnopqrstuv"[count % 32];
    *digit = '\0';
}

static void launch(Pipeline *pipeline, Request *request, Millis now) {
    if ((request->kind == REQUEST_CHECK || request->kind == REQUEST_GRANT) && !request->own_attempt)
        new_attempt(pipeline, request);
    set_deadline(pipeline, request, now);
    if (pipeline->connected)
        enqueue(pipeline, request, now);
}

void pipeline_submit(Pipeline *pipeline, Request *request, Millis now) {
    request_seal(request);
    if (request->failed) {
        TAILQ_INSERT_TAIL(&pipeline->failed, request, link);
        return;
    }
    request->wait_until = now + (request->wait < MAX_DURATION ? request->wait : MAX_DURATION);
    TAILQ_INSERT_TAIL(&pipeline->in_flight, request, link);
    launch(pipeline, request, now);
}

/* Or the broker would keep the wait until its time is up. */
static void cancel_wait(Pipeline *pipeline, const Request *request) {
    message_begin_notification(&pipeline->output, "cancel");
    Group params = group_begin_map(&pipeline->output);
    group_integer(&params, "id", request->id);
    group_end(&params);
}

static void cancel_in(Pipeline *pipeline, RequestList *list, const void *context) {
    for (Request *request = TAILQ_FIRST(list), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->callback && request->context == context) {
            if (pipeline->connected && !request->failed && is_wait(request))
                cancel_wait(pipeline, request);
            TAILQ_REMOVE(list, request, link);
            request_free(request);
        }
    }
}

void pipeline_cancel(Pipeline *pipeline, const void *context) {
    cancel_in(pipeline, &pipeline->in_flight, context);
    cancel_in(pipeline, &pipeline->failed, context);
}

static void withdraw(Pipeline *pipeline, Request *request) {
    TAILQ_REMOVE(&pipeline->in_flight, request, link);
    if (request == pipeline->watch)
        pipeline->watch = NULL;
}

static void fail(Pipeline *pipeline, Request *request, const char *code, const char *message) {
    withdraw(pipeline, request);
    request_fail(request, code, "%s", message);
    TAILQ_INSERT_TAIL(&pipeline->failed, request, link);
}

void pipeline_fail_all(Pipeline *pipeline, const char *code, const char *message) {
    while (!TAILQ_EMPTY(&pipeline->in_flight))
        fail(pipeline, TAILQ_FIRST(&pipeline->in_flight), code, message);
}

void pipeline_connected(Pipeline *pipeline, Millis now) {
    pipeline->connected = true;
    Request *request;
    TAILQ_FOREACH (request, &pipeline->in_flight, link)
        enqueue(pipeline, request, now);
}

void pipeline_disconnected(Pipeline *pipeline, Millis now) {
    for (Request *request = TAILQ_FIRST(&pipeline->in_flight), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        bool may_have_arrived = request->end <= pipeline->sent;
        request->resend |= may_have_arrived;
        if (request->deadline == NEVER)
            set_deadline(pipeline, request, now);
        if (may_have_arrived && request->kind == REQUEST_CHANGE)
            fail(pipeline, request, "CONNECTION_LOST",
                 "the broker hung up before it answered, so this may or may not have been done");
    }
    buffer_deinit(&pipeline->output);
    buffer_deinit(&pipeline->input);
    pipeline->connected = pipeline->heard = pipeline->broken = false;
    pipeline->output_sent = pipeline->sent = 0;
    pipeline->scan = (Scan){0};
}

Text pipeline_unsent(const Pipeline *pipeline) {
    Text output = buffer_text(&pipeline->output);
    return (Text){output.data + pipeline->output_sent, output.size - pipeline->output_sent};
}

static void consume(Buffer *buffer, size_t size) {
    buffer_consume(buffer, size);
    if (!buffer->size && buffer->capacity > KEPT_CAPACITY)
        buffer_deinit(buffer);
}

void pipeline_sent(Pipeline *pipeline, size_t size) {
    pipeline->sent += size;
    pipeline->output_sent += size;
    if (pipeline->output_sent > pipeline->output.size / 2) {
        consume(&pipeline->output, pipeline->output_sent);
        pipeline->output_sent = 0;
    }
}

static void expire(Pipeline *pipeline, Request *request, const char *unreachable) {
    if (!pipeline->connected) {
        fail(pipeline, request, "UNAVAILABLE", unreachable);
        return;
    }
    /*
     * A late reply is simply ignored. But a message that is half sent or half received would block all that
     * follow it.
     */
    bool watches = request->kind == REQUEST_WATCH || request->kind == REQUEST_STANDING_WATCH;
    pipeline->broken |= request->end > pipeline->sent || pipeline->input.size || watches;
    fail(pipeline, request, "TIMEOUT", "the broker did not answer in time");
}

void pipeline_expire(Pipeline *pipeline, Millis now, const char *unreachable) {
    if (now < pipeline->earliest)
        return;
    pipeline->earliest = NEVER;
    for (Request *request = TAILQ_FIRST(&pipeline->in_flight), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->deadline <= now)
            expire(pipeline, request, unreachable);
        else if (request->deadline < pipeline->earliest)
            pipeline->earliest = request->deadline;
    }
}

Millis pipeline_wake_time(const Pipeline *pipeline) {
    return TAILQ_EMPTY(&pipeline->failed) ? pipeline->earliest : 0;
}

static void tell(Pipeline *pipeline, callwarden_callback *callback, void *context, callwarden_result result) {
    pipeline->in_callback = true;
    if (callback)
        callback(context, &result);
    pipeline->in_callback = false;
}

static void conclude(Pipeline *pipeline, Request *request, callwarden_result result) {
    if (request->kind == REQUEST_STANDING_WATCH)
        tell(pipeline, pipeline->on_event, pipeline->event_context, result);
    else
        tell(pipeline, request->callback, request->context, result);
    request_free(request);
}

void pipeline_tell_failures(Pipeline *pipeline) {
    /*
     * Handle only those that are there now. A callback may start a call that fails at once, which could loop
     * for ever.
     */
    size_t count = 0;
    Request *request;
    TAILQ_FOREACH (request, &pipeline->failed, link)
        count++;
    for (; count && (request = TAILQ_FIRST(&pipeline->failed)); count--) {
        TAILQ_REMOVE(&pipeline->failed, request, link);
        conclude(pipeline, request,
                 result_of_packed(CALLWARDEN_FAILED, buffer_text(&request->answer), &pipeline->arena));
        arena_clear(&pipeline->arena);
    }
}

/* If a check needs approval and its caller is willing to wait, turns it into a `wait`. */
static bool hold(Pipeline *pipeline, Request *request, const callwarden_result *refusal, Millis now) {
    if (now >= request->wait_until)
        return false;
    const char *id = callwarden_result_text(refusal, "approval_id");
    bool named_pending = strcmp(callwarden_result_code(refusal), "APPROVAL_PENDING") == 0;
    if (id && refusal->outcome == CALLWARDEN_NEEDS_APPROVAL) {
        free(request->approval_id);
        request->approval_id = text_duplicate(text_of(id));
    } else if (!named_pending || !request->approval_id) {
        return false;
    }
    request->answer.size = 0;
    pack_value(&request->answer, &refusal->value);
    request->kind = REQUEST_HELD_CHECK;
    launch(pipeline, request, now);
    tell(pipeline, pipeline->on_hold, pipeline->hold_context, *refusal);
    return true;
}

/* True if a person has decided, and the check is on its way again. If not, the result is its refusal. */
static bool release(Pipeline *pipeline, Request *request, callwarden_result *result, Millis now) {
    if (text_is(value_text(value_get(&result->value, "status")), "pending")) {
        *result = result_of_packed(CALLWARDEN_FAILED, buffer_text(&request->answer), &pipeline->arena);
        result->outcome = decision_outcome(&result->value);
        return false;
    }
    request->kind = REQUEST_CHECK;
    request->resend = false;
    /* A link may have changed while the call waited. */
    file_facts_deinit(&request->files);
    launch(pipeline, request, now);
    return true;
}

static void stand(Pipeline *pipeline, Request *request, callwarden_result result) {
    Request *replaced = pipeline->watch;
    if (replaced && replaced != request) {
        withdraw(pipeline, replaced);
        request_free(replaced);
    }
    pipeline->watch = request;
    callwarden_callback *callback = request->callback;
    request->callback = NULL;
    request->kind = REQUEST_STANDING_WATCH;
    request->deadline = NEVER;
    if (request->after < 0)
        request->after = callwarden_result_integer(&result, "head");
    tell(pipeline, callback, request->context, result);
}

/*
 * Sends the check again with what the broker has asked about files. Its deadline stays, which ends the
 * rounds.
 */
static void look(Pipeline *pipeline, Request *request, const Value *questions, Millis now) {
    if (file_facts_gather(&request->files, questions, request->room))
        enqueue(pipeline, request, now);
    else
        fail(pipeline, request, "TOO_LARGE",
             "what the policy asks about this call's files does not fit in a message");
}

/* Whether the request has more to do after this result. */
static bool goes_on(Pipeline *pipeline, Request *request, callwarden_result *result, Millis now) {
    switch (request->kind) {
    case REQUEST_CHECK:
        if (!request->own_files && text_is(value_text(value_get(&result->value, "decision")), "look")) {
            look(pipeline, request, &result->value, now);
            return true;
        }
        return result->outcome != CALLWARDEN_ALLOWED && hold(pipeline, request, result, now);
    case REQUEST_HELD_CHECK:
        return release(pipeline, request, result, now);
    case REQUEST_WATCH:
    case REQUEST_STANDING_WATCH:
        stand(pipeline, request, *result);
        return true;
    default:
        return false;
    }
}

/* False if it is no reply that a broker would give. */
static bool take_reply(Pipeline *pipeline, const Message *reply, Millis now) {
    callwarden_result result = {CALLWARDEN_FAILED, reply->error ? *reply->error : *reply->result,
                                &pipeline->arena};
    if (result.value.type != MSGPACK_OBJECT_MAP || (reply->error && !*callwarden_result_code(&result)))
        return false;
    if (reply->error && reply->id == 0)
        pipeline_fail_all(pipeline, callwarden_result_code(&result), callwarden_result_message(&result));

    Request *request = TAILQ_FIRST(&pipeline->in_flight);
    while (request && request->id != reply->id)
        request = TAILQ_NEXT(request, link);
    if (!request)
        return true;
    if (!reply->error) {
        result.outcome = request->kind == REQUEST_CHECK ? decision_outcome(&result.value) : CALLWARDEN_DONE;
        if (result.outcome == CALLWARDEN_FAILED)
            return false;
        if (goes_on(pipeline, request, &result, now))
            return true;
    }
    withdraw(pipeline, request);
    conclude(pipeline, request, result);
    return true;
}

static bool take_message(Pipeline *pipeline, Text bytes, Millis now) {
    Message message;
    if (!message_decode(bytes, &pipeline->arena, &message) || message.kind == MESSAGE_REQUEST)
        return false;
    pipeline->heard = true;
    if (message.kind == MESSAGE_REPLY)
        return take_reply(pipeline, &message, now);
    const Value *row = value_at(message.params, 0);
    if (pipeline->watch && row && text_is(message.method, "event")) {
        pipeline->watch->after = value_integer(value_get(row, "id"));
        tell(pipeline, pipeline->on_event, pipeline->event_context,
             (callwarden_result){CALLWARDEN_DONE, *row, &pipeline->arena});
    }
    return true;
}

void pipeline_receive(Pipeline *pipeline, Millis now) {
    size_t taken = 0;
    while (taken < pipeline->input.size && !pipeline->broken) {
        Text rest = {pipeline->input.data + taken, pipeline->input.size - taken};
        ScanResult found =
            message_can_start(rest) ? scan_message(&pipeline->scan, rest, REPLY_BOUNDS) : SCAN_MALFORMED;
        if (found == SCAN_INCOMPLETE)
            break;
        if (found == SCAN_COMPLETE && take_message(pipeline, (Text){rest.data, pipeline->scan.size}, now)) {
            taken += pipeline->scan.size;
        } else {
            pipeline->broken = true;
            pipeline_fail_all(pipeline, "BAD_REPLY",
                              "what answered on the socket is not a callwarden broker");
        }
        pipeline->scan = (Scan){0};
        arena_clear(&pipeline->arena);
    }
    consume(&pipeline->input, taken);
}
