/* One tools/call, from the host's line to the report of its outcome. */
#pragma once

#include "client/mcp/result_report.h"

typedef struct ToolCall ToolCall;

/* Takes over the message, which reaches the server only if the broker allows it. */
void tool_call_start(Guard *guard, const HostLine *line, Buffer *message);
/* Among those whose answer the host waits for. */
ToolCall *tool_call_find(const Guard *guard, Text id);
/* NULL unless the call is running, and the policy asks for its result. */
const ResultSource *tool_call_source(const ToolCall *call);
void tool_call_answered(ToolCall *call, const ServerLine *line);
/* It will not be passed on or answered. If it was allowed, it failed for this reason, which must last. */
void tool_call_abandon(ToolCall *call, Text reason);

void tool_calls_abandon(Guard *guard, Text reason);
void tool_calls_drop_held(Guard *guard);
bool tool_calls_running(const Guard *guard);
