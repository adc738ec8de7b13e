/* One call, as a worker asks about it. Everything in it is borrowed, and its values are canonical. */
#pragma once

#include "proto/wire/amount.h"

#include <sys/types.h>

#define NO_MAXIMUM INT64_MAX

typedef enum Stated {
    UNSTATED,
    STATED_FALSE,
    STATED_TRUE,
} Stated;

typedef struct Risk {
    Amount amount; /* NO_AMOUNT if there is none, or it is unusable */
    Text unusable; /* why, as a sentence; absent if the risk is sound */
    Text currency;
    Text data_class;
    Stated irreversible;
} Risk;

/* The worker's own policy, which can only add restrictions. */
typedef struct Options {
    TextList allow;
    TextList deny;
    TextList require_approval; /* true is the one pattern "*" */
    bool approved;
    int64_t max_calls_per_request; /* or NO_MAXIMUM */
    Amount max_cost_per_session;   /* or NO_MAXIMUM */
} Options;

/* What a worker says of its files. */
typedef struct FileFacts {
    Text cwd;
    Text home;
    bool can_look;      /* it will answer questions about them. A stored call has its answers, and no more */
    const Value *links; /* a map from paths to real paths or false; or NULL */
    const Value *folders; /* a map from paths to lists of names or false; or NULL */
} FileFacts;

typedef struct AddedAgent AddedAgent;

typedef struct Call {
    bool is_model;
    Text tool; /* the model's name, in a model call */
    Text request_id;
    Text session_id;
    Text user_id;
    Text agent_id;
    Text action;
    Text resource;
    const Value *args; /* NULL if there are none */
    Risk risk;         /* as the worker states it */
    TextList labels;
    Options options;
    Text approval_id;
    bool open_approval;
    bool prepare; /* the real check comes later, so an allow has no effect */
    uid_t uid;
    Text alias; /* another name of the tool, which only restrictions meet; may be absent */
    FileFacts files;
    const AddedAgent *agent; /* NULL unless agent_id names one */
} Call;
