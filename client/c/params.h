/* Converts the public structs to params. A struct that is invalid fails its request. */
#pragma once

#include "client/c/request.h"

/* The ids to use when a call does not give its own. */
typedef struct Identity {
    const char *request_id;
    const char *agent_id;
    const char *session_id;
    const char *user_id;
} Identity;

/*
 * Copies a struct that starts with its size, from a program built with an older or a newer header. False if
 * it has no size, or sets a member that this version does not know, and so would not enforce.
 */
bool sized_copy(void *ours, size_t our_size, const void *theirs);

void params_add_call(Request *request, const callwarden_call *call, const Identity *identity);
void params_add_report(Request *request, int64_t event_id, const callwarden_report *report);
void params_add_observation(Request *request, const callwarden_observation *observation,
                            const Identity *identity);
/* NO_TEXT is no params. */
void params_add_json(Request *request, Text json, const Identity *identity);
void params_add_packed(Request *request, Text packed, const Identity *identity);
