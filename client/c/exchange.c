#include "client/c/exchange.h"

#include "proto/message.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    KEPT_CAPACITY = 1 << 20
};

void exchange_init(Exchange *exchange, Millis timeout, uint64_t seed) {
    *exchange = (Exchange){.timeout = timeout, .earliest = NEVER};
    TAILQ_INIT(&exchange->in_flight);
    TAILQ_INIT(&exchange->failed);
    snprintf(exchange->attempt_prefix, sizeof exchange->attempt_prefix, "%016" PRIx64, seed);
    arena_init(&exchange->arena);
}

static void free_all(RequestList *list) {
    for (Request *request = TAILQ_FIRST(list), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        request_free(request);
    }
}

void exchange_deinit(Exchange *exchange) {
    free_all(&exchange->in_flight);
    free_all(&exchange->failed);
    buffer_deinit(&exchange->output);
    buffer_deinit(&exchange->input);
    arena_deinit(&exchange->arena);
}

Request *exchange_request(Exchange *exchange, const char *method, callwarden_callback *callback,
                          void *context) {
    /* 0 is the id of an error that belongs to no request. */
    exchange->last_id = exchange->last_id % UINT32_MAX + 1;
    return request_new(exchange->last_id, method, callback, context);
}

static void set_deadline(Exchange *exchange, Request *request, Millis now) {
    bool waits = request->kind == REQUEST_WAIT || request->kind == REQUEST_HELD_CHECK;
    request->deadline = (waits ? request->wait_until : now) + exchange->timeout;
    if (request->deadline < exchange->earliest)
        exchange->earliest = request->deadline;
}

static void enqueue(Exchange *exchange, Request *request, Millis now) {
    request_encode(request, &exchange->output, now);
    request->end = exchange->sent + exchange_unsent(exchange).size;
}

static void new_attempt(Exchange *exchange, Request *request) {
    char *digit = stpcpy(request->attempt, exchange->attempt_prefix);
    for (uint64_t count = ++exchange->attempts; count; count /= 32)
        *digit++ = "0123456789abcdefghijklmnopqrstuv"[count % 32];
    *digit = '\0';
}

static void launch(Exchange *exchange, Request *request, Millis now) {
    if ((request->kind == REQUEST_CHECK || request->kind == REQUEST_GRANT) && !request->own_attempt)
        new_attempt(exchange, request);
    set_deadline(exchange, request, now);
    if (exchange->connected)
        enqueue(exchange, request, now);
}

void exchange_submit(Exchange *exchange, Request *request, Millis now) {
    request_seal(request);
    if (request->failed) {
        TAILQ_INSERT_TAIL(&exchange->failed, request, link);
        return;
    }
    request->wait_until = now + (request->wait < MAX_DURATION ? request->wait : MAX_DURATION);
    TAILQ_INSERT_TAIL(&exchange->in_flight, request, link);
    launch(exchange, request, now);
}

static void cancel_in(RequestList *list, const void *context) {
    for (Request *request = TAILQ_FIRST(list), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->callback && request->context == context) {
            TAILQ_REMOVE(list, request, link);
            request_free(request);
        }
    }
}

void exchange_cancel(Exchange *exchange, const void *context) {
    cancel_in(&exchange->in_flight, context);
    cancel_in(&exchange->failed, context);
}

static void withdraw(Exchange *exchange, Request *request) {
    TAILQ_REMOVE(&exchange->in_flight, request, link);
    if (request == exchange->watch)
        exchange->watch = NULL;
}

static void fail(Exchange *exchange, Request *request, const char *code, const char *message) {
    withdraw(exchange, request);
    request_fail(request, code, "%s", message);
    TAILQ_INSERT_TAIL(&exchange->failed, request, link);
}

void exchange_fail_all(Exchange *exchange, const char *code, const char *message) {
    while (!TAILQ_EMPTY(&exchange->in_flight))
        fail(exchange, TAILQ_FIRST(&exchange->in_flight), code, message);
}

void exchange_connected(Exchange *exchange, Millis now) {
    exchange->connected = true;
    Request *request;
    TAILQ_FOREACH (request, &exchange->in_flight, link)
        enqueue(exchange, request, now);
}

void exchange_disconnected(Exchange *exchange, Millis now) {
    for (Request *request = TAILQ_FIRST(&exchange->in_flight), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        bool may_have_arrived = request->end <= exchange->sent;
        request->resend |= may_have_arrived;
        if (request->deadline == NEVER)
            set_deadline(exchange, request, now);
        if (may_have_arrived && request->kind == REQUEST_CHANGE)
            fail(exchange, request, "CONNECTION_LOST",
                 "the broker hung up before it answered, so this may or may not have been done");
    }
    buffer_deinit(&exchange->output);
    buffer_deinit(&exchange->input);
    exchange->connected = exchange->heard = exchange->broken = false;
    exchange->output_sent = exchange->sent = 0;
    exchange->scan = (Scan){0};
}

Text exchange_unsent(const Exchange *exchange) {
    Text output = buffer_text(&exchange->output);
    return (Text){output.data + exchange->output_sent, output.size - exchange->output_sent};
}

static void consume(Buffer *buffer, size_t size) {
    buffer_consume(buffer, size);
    if (!buffer->size && buffer->capacity > KEPT_CAPACITY)
        buffer_deinit(buffer);
}

void exchange_sent(Exchange *exchange, size_t size) {
    exchange->sent += size;
    exchange->output_sent += size;
    if (exchange->output_sent > exchange->output.size / 2) {
        consume(&exchange->output, exchange->output_sent);
        exchange->output_sent = 0;
    }
}

static void expire(Exchange *exchange, Request *request, const char *unreachable) {
    if (!exchange->connected) {
        fail(exchange, request, "UNAVAILABLE", unreachable);
        return;
    }
    /* A late reply is simply ignored. But half a message either way would hold up all that follow. */
    bool watches = request->kind == REQUEST_WATCH || request->kind == REQUEST_STANDING_WATCH;
    exchange->broken |= request->end > exchange->sent || exchange->input.size || watches;
    fail(exchange, request, "TIMEOUT", "the broker did not answer in time");
}

void exchange_expire(Exchange *exchange, Millis now, const char *unreachable) {
    if (now < exchange->earliest)
        return;
    exchange->earliest = NEVER;
    for (Request *request = TAILQ_FIRST(&exchange->in_flight), *next; request; request = next) {
        next = TAILQ_NEXT(request, link);
        if (request->deadline <= now)
            expire(exchange, request, unreachable);
        else if (request->deadline < exchange->earliest)
            exchange->earliest = request->deadline;
    }
}

Millis exchange_wake_time(const Exchange *exchange) {
    return TAILQ_EMPTY(&exchange->failed) ? exchange->earliest : 0;
}

static void tell(Exchange *exchange, callwarden_callback *callback, void *context, callwarden_result result) {
    exchange->in_callback = true;
    if (callback)
        callback(context, &result);
    exchange->in_callback = false;
}

static void conclude(Exchange *exchange, Request *request, callwarden_result result) {
    if (request->kind == REQUEST_STANDING_WATCH)
        tell(exchange, exchange->on_event, exchange->event_context, result);
    else
        tell(exchange, request->callback, request->context, result);
    request_free(request);
}

void exchange_tell_failures(Exchange *exchange) {
    /* Only as many as there are now: a callback may start a call that fails at once, and so on for ever. */
    size_t count = 0;
    Request *request;
    TAILQ_FOREACH (request, &exchange->failed, link)
        count++;
    for (; count && (request = TAILQ_FIRST(&exchange->failed)); count--) {
        TAILQ_REMOVE(&exchange->failed, request, link);
        conclude(exchange, request,
                 result_of_packed(CALLWARDEN_FAILED, buffer_text(&request->answer), &exchange->arena));
        arena_clear(&exchange->arena);
    }
}

/* Turns a check that a person has yet to decide into a wait, if its caller has time. */
static bool hold(Exchange *exchange, Request *request, const callwarden_result *refusal, Millis now) {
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
    launch(exchange, request, now);
    tell(exchange, exchange->on_hold, exchange->hold_context, *refusal);
    return true;
}

/* True if a person has decided, and the check is on its way again. If not, the result is its refusal. */
static bool release(Exchange *exchange, Request *request, callwarden_result *result, Millis now) {
    if (text_is(value_text(value_get(&result->value, "status")), "pending")) {
        *result = result_of_packed(CALLWARDEN_FAILED, buffer_text(&request->answer), &exchange->arena);
        result->outcome = decision_outcome(&result->value);
        return false;
    }
    request->kind = REQUEST_CHECK;
    request->resend = false;
    launch(exchange, request, now);
    return true;
}

static void stand(Exchange *exchange, Request *request, callwarden_result result) {
    Request *replaced = exchange->watch;
    if (replaced && replaced != request) {
        withdraw(exchange, replaced);
        request_free(replaced);
    }
    exchange->watch = request;
    callwarden_callback *callback = request->callback;
    request->callback = NULL;
    request->kind = REQUEST_STANDING_WATCH;
    request->deadline = NEVER;
    if (request->after < 0)
        request->after = callwarden_result_integer(&result, "head");
    tell(exchange, callback, request->context, result);
}

/* Whether the request has more to do after this result. */
static bool goes_on(Exchange *exchange, Request *request, callwarden_result *result, Millis now) {
    switch (request->kind) {
    case REQUEST_CHECK:
        return result->outcome != CALLWARDEN_ALLOWED && hold(exchange, request, result, now);
    case REQUEST_HELD_CHECK:
        return release(exchange, request, result, now);
    case REQUEST_WATCH:
    case REQUEST_STANDING_WATCH:
        stand(exchange, request, *result);
        return true;
    default:
        return false;
    }
}

/* False if it is no reply that a broker would give. */
static bool take_reply(Exchange *exchange, const Message *reply, Millis now) {
    callwarden_result result = {CALLWARDEN_FAILED, reply->error ? *reply->error : *reply->result,
                                &exchange->arena};
    if (result.value.type != MSGPACK_OBJECT_MAP || (reply->error && !*callwarden_result_code(&result)))
        return false;
    if (reply->error && reply->id == 0)
        exchange_fail_all(exchange, callwarden_result_code(&result), callwarden_result_message(&result));

    Request *request = TAILQ_FIRST(&exchange->in_flight);
    while (request && request->id != reply->id)
        request = TAILQ_NEXT(request, link);
    if (!request)
        return true;
    if (!reply->error) {
        result.outcome = request->kind == REQUEST_CHECK ? decision_outcome(&result.value) : CALLWARDEN_DONE;
        if (result.outcome == CALLWARDEN_FAILED)
            return false;
        if (goes_on(exchange, request, &result, now))
            return true;
    }
    withdraw(exchange, request);
    conclude(exchange, request, result);
    return true;
}

static bool take_message(Exchange *exchange, Text bytes, Millis now) {
    Message message;
    if (!message_decode(bytes, &exchange->arena, &message) || message.kind == MESSAGE_REQUEST)
        return false;
    exchange->heard = true;
    if (message.kind == MESSAGE_REPLY)
        return take_reply(exchange, &message, now);
    const Value *row = value_at(message.params, 0);
    if (exchange->watch && row && text_is(message.method, "event")) {
        exchange->watch->after = value_integer(value_get(row, "id"));
        tell(exchange, exchange->on_event, exchange->event_context,
             (callwarden_result){CALLWARDEN_DONE, *row, &exchange->arena});
    }
    return true;
}

void exchange_receive(Exchange *exchange, Millis now) {
    size_t taken = 0;
    while (taken < exchange->input.size && !exchange->broken) {
        Text rest = {exchange->input.data + taken, exchange->input.size - taken};
        ScanResult found =
            message_can_start(rest) ? scan_message(&exchange->scan, rest, REPLY_BOUNDS) : SCAN_MALFORMED;
        if (found == SCAN_INCOMPLETE)
            break;
        if (found == SCAN_COMPLETE && take_message(exchange, (Text){rest.data, exchange->scan.size}, now)) {
            taken += exchange->scan.size;
        } else {
            exchange->broken = true;
            exchange_fail_all(exchange, "BAD_REPLY",
                              "what answered on the socket is not a callwarden broker");
        }
        exchange->scan = (Scan){0};
        arena_clear(&exchange->arena);
    }
    consume(&exchange->input, taken);
}
