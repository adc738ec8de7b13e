/* The client for our own programs, which hold Values and link the target client_objects. Not installed. */
#pragma once

#include "client/c/callwarden.h"
#include "proto/base/timestamp.h"
#include "proto/wire/value.h"

#include <sys/types.h>

/*
 * Like callwarden_start_send() and callwarden_send(), with params as one packed map, or NO_TEXT for none.
 * A "check" is given its attempt token, and the client's ids where it names none. A "wait" is given its
 * timeout_ms on top of the usual deadline.
 */
void client_start(callwarden_client *client, const char *method, Text params, callwarden_callback *callback,
                  void *context);
bool client_send(callwarden_client *client, const char *method, Text params);

/* The callback gets the refusal each time that a check starts to wait for a person. */
void client_on_hold(callwarden_client *client, callwarden_callback *callback, void *context);

/* The path that it connects to. */
const char *client_socket(const callwarden_client *client);
/* From now on, this broker refuses admin changes from all that descends from the process. */
bool client_guard_descendants(const callwarden_client *client, pid_t pid);

/* The result or the event; for a failure, {code, message}. It lasts as long as the result does. */
const Value *result_value(const callwarden_result *result);
