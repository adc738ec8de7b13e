/* The broker without its sockets: a request goes in, and a result or a fault comes out. */
#pragma once

#include "broker/ledger/check.h"
#include "broker/methods/filter.h"
#include "broker/methods/meters.h"

/* Which socket a peer has opened. */
typedef enum Role {
    ROLE_AGENT,
    ROLE_AUDITOR,
    ROLE_ADMIN,
} Role;

typedef struct TracedCaller {
    ProcessId process;
    Millis time;
    Lineage lineage;
} TracedCaller;

typedef struct Service {
    Ledger *ledger;
    const char *policy_path;
    bool starts_without_policy;
    int64_t unread_policy_time; /* when the file that it then leaves alone was changed, in nanoseconds */
    bool policy_is_optional; /* nobody named the file, so it may be missing while there has been no policy */
    const char *database_path; /* NULL if the store is not a file */
    const char *agent_socket;
    Millis started_at;
    bool workers_have_admin;
    Meters meters;
    TracedCaller traced; /* the last that made an admin change */
    uint64_t resends;    /* how many messages have come as one */
} Service;

/* Reads the policy file and puts it in force, in a batch of its own. */
bool service_take_policy(Service *service, Fault *fault);
/* Logs which policy is in force, and its warnings. */
void service_announce_policy(const Service *service);

/* What a request leaves for the server to do. */
typedef enum AfterCommit {
    AFTER_COMMIT_NONE,
    AFTER_COMMIT_DECIDED, /* count the decision once it is committed */
    AFTER_COMMIT_WAIT,    /* there is no result yet */
    AFTER_COMMIT_CANCEL,  /* end a wait */
    AFTER_COMMIT_WATCH,
    AFTER_COMMIT_RETRY,    /* nothing was done: run it again when a recount has ended */
    AFTER_COMMIT_ANNOUNCE, /* log the new policy */
} AfterCommit;

typedef struct Method Method;

typedef struct Rpc {
    Service *service;
    Caller caller;
    Role role;
    bool may_wait;     /* for a recount */
    bool is_abandoned; /* its sender has hung up, and a resend may have overtaken it */

    Ledger *ledger;
    const Method *method; /* NULL if there is none of that name */
    Value *sent_params;
    Params params;
    struct {
        Check check;
        Plan plan;
        bool is_resend;
    } planned;

    Group result;
    Fault fault;

    AfterCommit after_commit;
    Decision decision;
    Counts counts;
    struct {
        Text approval_id;
        Millis timeout;
    } wait;
    uint32_t cancelled_id;
    struct {
        Filter filter;
        int64_t after;
    } watch;
} Rpc;

/*
 * A request goes through these in order. The caller fills in the Rpc's first group of members.
 *
 * Planning reads the params, and matches a call against the policy. It needs no state, and keeps its results
 * in the given arena. The policy must not change before the request is run.
 */
void service_plan(Rpc *rpc, Text method, Value *params, Arena *arena);
/* Asks a shared store for what the request will read. See ledger_load(). */
void service_prefetch(Rpc *rpc);
/*
 * Runs it in the ledger's batch, opening one if need be. On success the result is added to `out`; it stands
 * only if the batch is committed. All else lives in the ledger's arena, or in the plan's.
 */
bool service_run(Rpc *rpc, Buffer *out);
/* After a shared store's commit: packs a result again, with its event's final id. */
void service_finalize(const Rpc *rpc, Text result, Buffer *out);

/* Plans and runs it, in the ledger's arena. */
bool service_call(Rpc *rpc, Text method, Value *params, Buffer *out);

/* Whole messages: the reply to a wait that was held, and a notification for a watcher. */
void service_pack_end_of_wait(uint32_t id, Status status, Buffer *out);
void service_pack_event(const Event *event, Buffer *out);

bool rpc_needs_store(const Rpc *rpc);
/* Whether it may look at the log or change the policy. In a shared store it then needs a batch to itself. */
bool rpc_is_for_admins(const Rpc *rpc);
