/* What `policy suggest` prints. Each adds YAML to the buffer, from the stored calls after an event. */
#pragma once

#include "broker/policy/policy.h"
#include "broker/store/store.h"
#include "proto/base/buffer.h"

typedef struct Suggestion {
    Store *history;
    int64_t after;
    int64_t margin; /* in percent */
    Arena *arena;
    Buffer yaml;
} Suggestion;

/* A new policy. `current` is the one last loaded, or NULL. False if no call was allowed. */
bool suggest_from_traffic(Suggestion *suggestion, const Policy *current);
/* Its `agents` section. */
void suggest_agents(Suggestion *suggestion);
/* The policy's own text, less what nobody used. False if there were no calls, or with a fault. */
bool suggest_trimmed(Suggestion *suggestion, const Policy *policy, Fault *fault);

/* Whether a policy can name exactly this: patterns have no way to escape a `*`. */
bool is_nameable(Text name);
/* As a YAML scalar. */
const char *quoted(Text name, Arena *arena);
