/*
 * The commonest dialogues, in one line each. A call is written as the members of its params, such as
 * "'tool':'pay'", and is in the request "r" unless it names another.
 */
#pragma once

#include "tests/support/daemon.h"

#define decide(daemon, ...)                                                                                  \
    ask_at((daemon)->agent, "check", call_params(__VA_ARGS__), false, __FILE__, __LINE__)
Value *call_params(const char *format, ...) PRINTF_LIKE(1, 2);

/* These two return the result, and the third the id of the approval that the call waits for. */
#define assert_allowed(daemon, ...)                                                                          \
    assert_like(decide(daemon, __VA_ARGS__), "{'decision':'allow','code':null}")
#define assert_denied(daemon, code, ...)                                                                     \
    assert_like(decide(daemon, __VA_ARGS__), "{'decision':'deny','code':'%s'}", code)
#define assert_held(daemon, ...)                                                                             \
    string_at(                                                                                               \
        assert_like(decide(daemon, __VA_ARGS__), "{'decision':'escalate','code':'APPROVAL_REQUIRED'}"),      \
        "approval_id")

/* The same from another process, so that the commands which the test starts may decide it. */
const char *held_elsewhere(Daemon *daemon, const char *members);

/* Returns the error's message. */
#define assert_error(wire, code, method, ...)                                                                \
    string_at(assert_like(ask_error(wire, method, __VA_ARGS__), "{'code':'%s'}", code), "message")

/* Returns the id. */
const char *approve(Daemon *daemon, const char *approval_id);
/* Rows as the admin socket gives them. */
const Value *approval_row(Daemon *daemon, const char *approval_id);
const Value *event_row(Daemon *daemon, const Value *result_with_event_id);
/* A column that holds JSON text. */
const Value *json_at(const Value *row, const char *column);

#define assert_approval(daemon, id, status) assert_like(approval_row(daemon, id), "{'status':'%s'}", status)

/* The types of a request's events, oldest first, with spaces between. */
const char *event_types(const Daemon *daemon, const char *request_id);

/* Sends calls in batches, each made from the format and its number (%d) from 0, and counts the answers like
 * the pattern. */
int count_answers(Daemon *daemon, int calls, const char *format, const char *pattern);
