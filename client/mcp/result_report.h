/* Holds a tool's result back until the broker has it, so that the host's next call is judged with it. */
#pragma once

#include "client/mcp/guard.h"

typedef struct ResultSource {
    Text name; /* absent if the policy does not ask for the result */
    int64_t event_id;
    bool is_task; /* the real result comes later, where the proxy does not see it */
} ResultSource;

/* `text` is the server's line. The host gets it, or an error in its place if the broker cannot be told. */
void result_report(Guard *guard, const ResultSource *source, const ServerLine *line, Text text);
