/*
 * The operator's policy, compiled. It never changes once loaded, and matching a call against it reads no
 * stored state.
 */
#pragma once

#include "broker/audit/mask/mask.h"
#include "broker/policy/call.h"
#include "broker/policy/match/files.h"
#include "broker/policy/outline.h"
#include "broker/policy/shell/effects.h"
#include "proto/base/timestamp.h"

typedef struct ArgumentPath ArgumentPath;
typedef struct Condition Condition;
typedef struct PolicyIndex PolicyIndex;
typedef struct Questions Questions;
typedef struct Origins Origins;

typedef enum Then {
    THEN_DENY,
    THEN_APPROVAL,
    THEN_STEP_UP,
} Then;

extern const char *const THEN_NAMES[];

/* One reason to hold a call, and what it takes to let the call go. */
typedef struct Tier {
    Text name;
    TextList approvers; /* patterns on names; none lets anyone approve */
    int64_t quorum;
    bool step_up;                  /* only the call's own user can approve */
    Millis pending_for, valid_for; /* 0 for the policy's own */
} Tier;

typedef struct Tiers {
    const Tier *items;
    size_t count;
} Tiers;

typedef enum ClauseKind {
    CLAUSE_RULE,
    CLAUSE_MAX_CALLS,
    CLAUSE_MAX_AMOUNT,
} ClauseKind;

/* The fields that a limit's counters are kept by, as bit positions. */
typedef enum Per {
    PER_REQUEST,
    PER_SESSION,
    PER_USER,
    PER_AGENT,
    PER_TOOL,
    PER_ARGS,
    PER_COUNT,
} Per;

extern const char *const PER_NAMES[PER_COUNT];

/* A rule or a limit. */
typedef struct Clause {
    ClauseKind kind;
    Text name;
    unsigned line;
    const Condition *when;   /* or NULL */
    const Condition *unless; /* or NULL */
    Then then;
    bool shadow;
    Text reason; /* may be absent */
    Tier tier;   /* unless it denies */

    /* Limits only. */
    unsigned per;                 /* 1 << PER_... */
    const ArgumentPath *per_args; /* in lower case, and sorted */
    size_t per_arg_count;
    uint64_t conditions_hash; /* of `when`, `unless` and `settle` */
    int64_t maximum;          /* calls, or an Amount */
    Text currency;            /* may be absent */
    Millis window;            /* 0 is for ever */
    bool settle;              /* always set on a max_amount on models */
} Clause;

/* Each of its counters then holds the currency of its first call. */
static inline bool limit_takes_any_currency(const Clause *limit) {
    return limit->kind == CLAUSE_MAX_AMOUNT && !limit->currency.data;
}

/* One item of an `agents` entry. */
typedef struct Permission {
    Text agent;
    Text resource;
    TextList actions;
    unsigned line;
} Permission;

/* An agent that was added at run time. */
struct AddedAgent {
    bool has_ended; /* revoked or expired */
    const Permission *permissions;
    size_t permission_count;
};

/* An entry of `max_calls_per_request`. One number for all tools has the pattern "*". */
typedef struct CallCap {
    Text pattern;
    int64_t maximum;
    unsigned line;
} CallCap;

typedef struct Policy {
    Text source; /* the file as UTF-8; absent in the empty policy */
    Text bytes;  /* the file as it was saved, which its digest is of */

    TextList allow;
    TextList deny;
    TextList require_approval;
    const CallCap *call_caps;
    size_t call_cap_count;
    struct {
        unsigned allow, deny, require_approval, agents;
    } lines; /* 0 for a key that is not there */

    const Clause *clauses; /* the rules, then the limits, each in file order */
    size_t clause_count;
    const Permission *permissions;
    size_t permission_count;

    Millis pending_for;
    Millis valid_for;
    Tiers tiers;             /* of the clauses that hold calls, sorted by name */
    const uid_t *vouched_by; /* the OS users whose `by` names a person */
    size_t vouched_by_count;
    MaskRules masking;
    TextList warnings; /* each "FILE:LINE: warning: ..." */

    Outline outline;

    PolicyIndex *index; /* agents, tools, and what finds the clauses for a tool */
} Policy;

/* On any error in the policy, each returns NULL with a FAULT_POLICY_INVALID that reads "FILE:LINE: cause". */
Policy *policy_load(const char *path, Fault *fault);
Policy *policy_parse(const char *name, Text source, Fault *fault);
/* Restricts nothing, and has the default masking and times. */
Policy *policy_new_empty(void);
void policy_free(Policy *policy);

/* The tier of that name. One that no clause defines takes one approval from anyone. */
Tier policy_tier(const Policy *policy, Text name);
bool policy_is_vouched_by(const Policy *policy, uid_t uid);

/*
 * Whether the call's agent has a permission for it. Without `agents`, only those added at run time need one.
 */
bool policy_permits(const Policy *policy, const Call *call);
/* The first permission in the file that lets it, or NULL. */
const Permission *policy_find_permission(const Policy *policy, const Call *call);

/* The entry of `max_calls_per_request` that holds for the call, or NULL. */
const CallCap *policy_call_cap(const Policy *policy, const Call *call, Arena *arena);

/* The call's risk, as overridden by the `tools` entries, and the labels that it leaves if it is allowed. */
Risk policy_assess(const Policy *policy, const Call *call, Arena *arena, TextList *leaves);

/*
 * The call's arguments without those that its `tools` entry ignores: the same pointer if it has none of them.
 */
const Value *policy_bound_args(const Policy *policy, const Call *call, const Value *args, Arena *arena);

/* A clause that applies to a call, or would with the right labels and observations. */
typedef struct Candidate {
    const Clause *clause;
    bool needs_labels; /* whether labels left by earlier calls can change the outcome */
    bool unless_holds; /* there is an `unless`, and all of it that needs no state holds */
    bool uncertain;    /* see hidden.h */
    const Questions *when_asks, *unless_asks; /* about provenance; or NULL */
    Decider decider;
} Candidate;

typedef struct Candidates {
    const Candidate *items; /* in the order of Policy.clauses */
    size_t count;
    const Examined *examined; /* the commands and paths that were taken apart; or NULL */
} Candidates;

/* Does a bounded amount of work. Only limits whose `when` has `models` apply to a model call. */
Candidates policy_candidates(const Policy *policy, const Call *call, const Risk *risk, Files *files,
                             Arena *arena);
/* `origins` has the phrases of its questions, and may be NULL if there are none. */
bool candidate_applies(const Candidate *candidate, TextList labels, const Origins *origins, Work *work);
/* Where the arguments that make it apply came from, in words. Absent if it does not ask. */
Text candidate_provenance(const Candidate *candidate, const Origins *origins, Arena *arena);

bool policy_names_source(const Policy *policy, Text source);
/* Those that the worker should report once the call is allowed. */
TextList policy_sources_to_observe(const Policy *policy, const Call *call, Arena *arena);
/* Absent for an absent tool. */
Text source_of_tool(Text tool, Arena *arena);
