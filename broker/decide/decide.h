/*
 * The decision, as two pure functions: plan_call() needs no state, and decide() does the rest. Serving, dry
 * runs, policy tests and replay all come through here.
 */
#pragma once

#include "broker/decide/counter.h"
#include "broker/policy/policy.h"

/* In the order in which they are taken. */
typedef enum Step {
    STEP_NONE,
    STEP_NAME,
    STEP_PAUSE,
    STEP_ALLOW,
    STEP_DENY,
    STEP_PERMISSIONS,
    STEP_RISK,
    STEP_RULES,
    STEP_LIMITS,
    STEP_APPROVAL,
    STEP_MAX_CALLS,
} Step;

typedef enum Code {
    CODE_NONE,
    CODE_TOOL_NAME_INVALID,
    CODE_PAUSED,
    CODE_TOOL_NOT_ALLOWED,
    CODE_TOOL_DENIED,
    CODE_POLICY_AGENT_INACTIVE,
    CODE_POLICY_NO_MATCHING_PERMISSION,
    CODE_RISK_INVALID,
    CODE_RULE_DENIED,
    CODE_LIMIT_EXCEEDED,
    CODE_APPROVAL_REQUIRED,
    CODE_APPROVAL_NOT_FOUND,
    CODE_APPROVAL_MISMATCH,
    CODE_APPROVAL_ALREADY_USED,
    CODE_APPROVAL_REJECTED,
    CODE_APPROVAL_EXPIRED,
    CODE_APPROVAL_PENDING,
    CODE_APPROVAL_QUEUE_FULL,
    CODE_MAX_CALLS_EXCEEDED,
} Code;

/* What the policy says about a call before any stored state is read. */
typedef struct Plan {
    const Call *call;
    Code refusal;  /* by the name, the lists or the permissions */
    unsigned line; /* where the policy file says so; 0 if the worker's options do */
    Risk risk;
    TextList leaves;
    TextList observe; /* the sources that the worker should report, if the call is allowed */
    Candidates candidates;
    Files *files; /* what matching asked about them, or NULL. With any answer missing, the plan is a guess */
    bool needs_labels;
    bool listed_for_approval;
    bool approval_asserted; /* the worker's options require approval, and the worker says that it has it */
    int64_t max_calls;
    unsigned max_calls_line; /* 0 unless the policy file sets it */
    bool shadow;             /* the policy's rules and limits are only noted */
} Plan;

Plan plan_call(const Policy *policy, const Call *call, Arena *arena);
/* The plan for a broker in shadow mode, where the policy file refuses and holds nothing. */
Plan plan_in_shadow(const Policy *policy, const Call *call, Arena *arena);
bool agent_has_ended(const Call *call);
/* Whether one of these restricting patterns meets the tool, by either of its names. */
bool call_is_listed(const Call *call, TextList patterns);

/* The approvals and grants that matter to a call that needs one. Their statuses are as of now. */
typedef struct ApprovalState {
    Text binding;           /* of this call */
    const Approval *named;  /* by the call's approval_id */
    const Approval *latest; /* for the same call in the same request */
    const Approval *spent;  /* the one that this very call_id has spent, if its run was paused and resumed */
    const Approval *promised; /* the named or the latest, if an active grant keeps a use for it */
    const Grant *promiser;    /* that grant */
    const Grant *grants;      /* active, for its request or session, oldest first */
    size_t grant_count;
} ApprovalState;

typedef struct State {
    bool paused;
    TextList labels;                /* the call's own, and those left on its request and session */
    const Origins *origins;         /* where its arguments were seen; NULL if no clause asks */
    int64_t calls;                  /* allowed so far, of this tool in this request */
    Counter *const *counters;       /* one for each candidate; NULL for a rule */
    const ApprovalState *approvals; /* NULL unless may_need_approval() */
} State;

/* A rule or a limit that applies to the call. */
typedef struct Finding {
    const Clause *clause;
    size_t candidate;
    bool fires;   /* a rule always does, and a limit when the call would exceed it */
    bool shadow;  /* it changes no answer */
    Text unfit;   /* why a limit cannot count this call, such as a missing amount; else absent */
    int64_t used; /* before the call */
    int64_t cost;
    Text currency;      /* of its charge */
    int64_t maximum;    /* of its counter, which an operator may have raised */
    bool is_recounting; /* so it fires, until all the stored calls have been counted */
    Text provenance;    /* where the arguments that it asks about came from; else absent */
} Finding;

typedef struct Verdict {
    Code code; /* CODE_NONE allows */
    Finding *findings;
    size_t finding_count;
    TextList tiers;
    Tiers terms;          /* what each of them takes */
    const Finding *cause; /* the rule or limit behind a refusal, or behind the first tier */
    Millis retry_after;   /* or NO_NUMBER */
    int64_t count;        /* an allow's, this call included; or NO_NUMBER */

    /* An allow spends the approval or the grant. A refusal only refers to the approval. */
    const Approval *approval;
    const Grant *grant;
    bool opens_approval;
    Text differences;           /* from an approval of a like call, in words; the ledger fills it in */
    const Approval *supersedes; /* what gives way to a new approval, or to the grant */
    bool nobody_to_ask;         /* a step-up, and the call names no user */
    bool is_past_max_calls;     /* nobody is asked, because the call is past its maximum of calls anyway */
} Verdict;

/* Whether the call can have a tier, so that decide() needs State.approvals. It reads only the counters. */
bool may_need_approval(const Plan *plan, const State *state, Millis now, Arena *arena);
Verdict decide(const Plan *plan, const State *state, Millis now, Arena *arena);
