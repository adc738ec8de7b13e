/* What the commands that act as a worker share: a client, a call as options, and its decision as text. */
#pragma once

#include "client/cli/ask.h"

extern const Option CALL_OPTIONS[];

/* It says on stderr when it starts to wait for a person. */
callwarden_client *worker_client_new(const Invocation *invocation);
void worker_client_release(callwarden_client **client);

/* All but the arguments. It lasts as long as the invocation. */
callwarden_call call_from_options(const Invocation *invocation);

/* One line, such as "denied: rm: Tool is denied (TOOL_DENIED)". */
const char *decision_summary(const Invocation *invocation, const callwarden_result *result);
/* More about a refusal, or NULL. A model may read it, so it never says how to approve. */
const char *decision_advice(const Invocation *invocation, const callwarden_result *result);
