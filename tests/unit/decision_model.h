/*
 * The decision once more, as plainly as it can be put: it keeps every allowed call in a list and counts them
 * afresh each time. It shares no code with the broker.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    MODEL_CAPACITY = 2048,
    MODEL_WINDOW = 60,
    MODEL_PENDING_FOR = 100,
    MODEL_VALID_FOR = 30,
    MODEL_LARGE = 100,
};

typedef enum ModelTool {
    FETCH,
    MAIL,
    PAY,
    REMOVE,
    MODEL_TOOLS,
} ModelTool;

typedef enum ModelTier {
    TIER_LARGE = 1,
    TIER_SPEND = 2,
    TIER_LISTED = 4,
} ModelTier;

typedef struct ModelPolicy {
    bool denies_remove;
    bool mail_needs_approval;
    bool denies_mail_after_fetch;
    bool overspending_asks;
    int max_calls;
    int max_spend; /* on pay, for each agent, in a rolling window */
} ModelPolicy;

typedef struct ModelCall {
    ModelTool tool;
    int request, agent, args;
    int amount;   /* -1 for none */
    int approval; /* an index, or -1 */
    long time;    /* seconds */
} ModelCall;

typedef struct ModelGrant {
    int request, uses; /* those that are promised to no call */
    unsigned tiers;
    long expires;
} ModelGrant;

typedef struct ModelApproval {
    ModelCall call;
    const char *status;
    unsigned tiers;
    long expires;
    ModelGrant *promiser;
    bool ran; /* under a grant */
} ModelApproval;

typedef struct Model {
    ModelPolicy policy;
    long now;
    bool agent_paused[2];
    ModelCall allowed[MODEL_CAPACITY];
    ModelApproval approvals[MODEL_CAPACITY];
    ModelGrant grants[MODEL_CAPACITY];
    size_t allowed_count, approval_count, grant_count;
} Model;

typedef struct ModelAnswer {
    const char *code; /* "allow" for an allow */
    int count;
    int approval; /* the one that an escalation waits for, or -1 */
} ModelAnswer;

ModelAnswer model_check(Model *model, ModelCall call);
/* Whether the approval could go to that status: approved, rejected or revoked. */
bool model_decide(Model *model, size_t approval, const char *status);
void model_grant(Model *model, int request, unsigned tiers, int uses);
void model_pass_time(Model *model, long seconds);
