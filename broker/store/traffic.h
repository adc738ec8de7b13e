/* Summaries of the stored calls after an event, for suggesting a policy. Each reads all of those events. */
#pragma once

#include "broker/store/store.h"

/* The allowed calls of one tool or model, whatever the case of its name. */
typedef struct ToolTraffic {
    int64_t is_model;
    Text name; /* in lower case */
    int64_t calls;
    int64_t most_in_request; /* NO_NUMBER for a model */
    int64_t approved;        /* this and the next four count calls */
    int64_t with_agent;
    int64_t with_amount;
    int64_t with_stated_amount; /* by the worker, and not read from an argument */
    int64_t with_currency;
    Millis first, last;
} ToolTraffic;

/* Tools first, and by name. */
Rows store_tool_traffic(Store *store, int64_t after);
bool rows_next_tool_traffic(Rows *rows, Arena *arena, ToolTraffic *tool);

/* The most that a limit's counter would have held. */
typedef struct Peak {
    int64_t is_model;
    Text name;     /* in lower case */
    Text currency; /* in upper case; absent for calls */
    int64_t used;
} Peak;

Rows store_call_peaks(Store *store, int64_t after, Millis window);
Rows store_amount_peaks(Store *store, int64_t after, Millis window);
bool rows_next_peak(Rows *rows, Arena *arena, Peak *peak);

/* Something that an agent did. */
typedef struct Activity {
    Text agent_id, action, resource, tool;
    int64_t uid;
} Activity;

/* Each that was allowed, or else each that was not denied, once and in the order of the fields. */
Rows store_activities(Store *store, int64_t after, bool only_allowed);
/* The activity is borrowed until the next. */
bool rows_next_activity(Rows *rows, Activity *activity);

/* The names of the tools that were allowed, in order. */
Rows store_allowed_tools(Store *store, int64_t after);
/* The values of agent_id, session_id, request_id or tool among the checks, each once. */
Rows store_names_seen(Store *store, int64_t after, Text column);
/* The name is borrowed until the next. */
bool rows_next_name(Rows *rows, Text *name);
