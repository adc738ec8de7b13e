/*
 * The state as a batch sees it. Between ledger_begin() and ledger_commit() each operation sees the effects of
 * those before it, and then all are committed or none. Operations do not report a failing store: the commit
 * does.
 *
 * Whatever an operation returns lives in the ledger's arena, which its user clears when it likes.
 */
#pragma once

#include "broker/audit/mask/errors.h"
#include "broker/ledger/attempt_blocks.h"
#include "broker/ledger/cache.h"
#include "broker/ledger/clock.h"
#include "broker/policy/policy.h"
#include "broker/store/control.h"
#include "broker/store/observations.h"
#include "broker/store/shared.h"
#include "proto/base/lineage.h"

/* The process behind an operation, as the kernel names it. */
typedef struct Caller {
    int64_t pid;
    int64_t uid;
    ProcessId process;
} Caller;

#define THE_BROKER ((Caller){NO_NUMBER, NO_NUMBER, NO_PROCESS})

/* The person behind a decision, as the caller vouches. */
typedef struct Author {
    Caller caller;
    Text by;
    Text note;
    Text person; /* who a vote counts as: `by` if the policy trusts the caller with that, else its OS user */
} Author;

typedef struct LedgerSettings {
    bool sync_always;
    bool shadow;      /* the policy is only noted, and not enforced */
    Millis retain;    /* 0 keeps history for ever */
    const char *host; /* NULL for the machine's name */
} LedgerSettings;

/* A policy in force, and its names in the store. */
typedef struct ActivePolicy {
    Policy *policy;
    Load load;
    int64_t *limit_ids;   /* one for each clause */
    DigestKey digest_key; /* for the arguments in the keys of counters */
    Arena arena;
} ActivePolicy;

typedef struct CachedCounter CachedCounter;
typedef struct OtherPolicy OtherPolicy;
typedef struct Request Request;

/* The checks of one batch that have an attempt. See attempts.c. */
typedef struct OpenAttempts {
    uint64_t batch;
    Buffer items, texts;
} OpenAttempts;

typedef struct Ledger {
    Store *store;
    LedgerSettings settings;
    ActivePolicy *active;    /* as this batch sees it */
    ActivePolicy *committed; /* what a failed batch goes back to */

    bool is_open;
    bool must_sync;
    Millis now;
    Clock clock;
    Millis due; /* when ledger_maintain() next has work */

    uint64_t batch; /* how many have been opened */
    bool knows_head;
    Link head; /* the last event; in a shared store, the open batch's ids are provisional */
    Link base; /* the last event before the open batch */
    Cache cache;
    struct Pauses *pauses; /* NULL until they are read */
    RecentSecrets recent_secrets;
    CachedCounter *unsaved;
    OtherPolicy *other_policies; /* those whose limits it charges for other hosts */
    size_t incomplete_limits;    /* of the policy in force, when maintenance last looked */
    Request *added_requests;
    OpenAttempts open_attempts;
    LoadedBlocks attempt_blocks;
    uint64_t attempt_sample;

    Arena arena;
    Buffer room; /* for one function at a time to work in */
} Ledger;

/* Borrows the store. The first operation must be ledger_adopt(). */
Ledger *ledger_new(Store *store, LedgerSettings settings);
void ledger_free(Ledger *ledger);

/* Does nothing if a batch is open. */
void ledger_begin(Ledger *ledger);
/* The same by a clock of the caller's own, which moves within a batch too. Time never goes back. */
void ledger_begin_at(Ledger *ledger, Millis now);
/* True if no batch was open. After FAULT_STALE, do all of the batch again at once. */
bool ledger_commit(Ledger *ledger, Fault *fault);

/* Saves what only the cache holds, and empties it. */
void ledger_clear_cache(Ledger *ledger);
/* After a commit: the id that an event of that batch has for good. */
int64_t ledger_final_id(const Ledger *ledger, int64_t id);

/* What putting a policy in force changes. */
typedef struct Adoption {
    Text digest;
    Differences differences;
    TextList reset_limits;     /* their counters start from zero */
    TextList recounted_limits; /* theirs start from the stored calls */
} Adoption;

/* Takes the policy over, and puts it in force. */
Adoption ledger_adopt(Ledger *ledger, Policy *policy, const Author *author);
/* What that would return. It changes nothing. */
Adoption ledger_preview(Ledger *ledger, const Policy *policy);
/* Whether a policy file is in force, or was when the store was last used. */
bool ledger_had_policy(Ledger *ledger);
void active_policy_free(ActivePolicy *active);

/* Gives the event its id, time, origin and hash, and appends it. */
void ledger_log(Ledger *ledger, Event *event, Caller caller);

/* A bounded share of expiry, superseding and pruning. It opens a batch; on a shared store none may be open.
 */
void ledger_maintain(Ledger *ledger);
/* Asks for ledger_maintain() by then. */
void ledger_remind(Ledger *ledger, Millis time);
