/* How a command talks to the broker. */
#pragma once

#include "client/c/values.h"
#include "proto/cli/command.h"
#include "proto/wire/pack.h"

/* The shared options of every command that uses the admin socket. */
extern const Option ADMIN_OPTIONS[];

#define TIMEOUT_OPTION                                                                                       \
    { "timeout", OPTION_DURATION, "DURATION", "How long the broker may take to answer (5s)" }
#define BY_OPTION                                                                                            \
    { "by", OPTION_NOTE, "NAME", "Who decides; the OS user is always recorded too" }
#define NOTE_OPTION                                                                                          \
    { "note", OPTION_NOTE, "TEXT", "Why, for the record" }

/* One question to the admin socket at a time. After a failure, which is printed, it asks no more. */
typedef struct Admin {
    const Invocation *invocation;
    callwarden_client *client;
    int status; /* to exit with */
    Buffer packed;
    Group params;
} Admin;

void admin_init(Admin *admin, const Invocation *invocation);
void admin_deinit(Admin *admin);
callwarden_client *admin_client_new(const Invocation *invocation, Millis timeout);

/* Starts the params of the next question afresh. */
Group *admin_params(Admin *admin);
/* NULL if it failed. The result lasts until the next question. */
const Value *admin_ask(Admin *admin, const char *method);

/* Returns false to stop. */
typedef bool RowVisitor(void *context, const Value *row);
/*
 * Reads every page of a list, sending each page's `next` as this param. It begins at `start`, if that is
 * given.
 */
void admin_visit(Admin *admin, const char *method, const char *cursor_key, const Value *start,
                 RowVisitor *visit, void *context);

/* Each adds the value of an option, if it was given. */
void param_text(Admin *admin, const char *key, const char *option);
void param_number(Admin *admin, const char *key, const char *option);
void param_list(Admin *admin, const char *key, const char *option);

/* Prints why a call failed, and returns the status to exit with. */
int print_failure(const callwarden_result *result);
/* Escaped, so that a shell reads it as one word. */
const char *shell_word(const char *word, Arena *arena);
/* "callwarden WORDS", for the same broker as this invocation, ready to be pasted into a shell. */
const char *command_hint(const Invocation *invocation, const char *words);
