/*
 * Workers and an approver at their daily work: counted calls, spending that is settled, approvals that
 * several calls race for, and grants. Like real clients they resend what got no answer. They keep a receipt
 * for every answer, against which the store is checked.
 */
#pragma once

#include "tests/faults/faults.h"

#define LOAD_POLICY                                                                                          \
    "max_calls_per_request: 4\n"                                                                             \
    "require_approval: [pay]\n"                                                                              \
    "limits: [{name: spend, when: {tools: [buy]}, per: [user], max_amount: 100, window: 30d, settle: "       \
    "true}]\n"

enum {
    LOAD_MOST_WIRES = 8,
    LOAD_MOST_JOBS = 64,
};

typedef enum JobKind {
    JOB_NONE,
    JOB_SEARCH,
    JOB_BUY,
    JOB_FINISH,
    JOB_ASK,
    JOB_APPROVE,
    JOB_SPEND,
    JOB_GRANT,
} JobKind;

/* One request, from when it is made until it is answered. */
typedef struct Job {
    JobKind kind;
    long number;  /* its attempt and call id */
    long subject; /* what it pays for, or the event that it finishes */
    char approval[40];
    uint32_t id; /* on its wire, once it has been sent */
} Job;

/* Each is a list of SQL rows. */
typedef struct Receipts {
    Buffer events;
    Buffer approved;
    Buffer grants;
    Buffer spent;
} Receipts;

typedef struct Load {
    Daemon *daemon;
    Dice dice;
    size_t width; /* jobs in flight */
    size_t wire_count;
    /* Set where only the answers that are promised to reach the disk will survive. */
    bool may_lose_unsynced;

    long made;
    Job jobs[LOAD_MOST_JOBS];
    Wire *wires[LOAD_MOST_WIRES];
    Receipts receipts;
    long answers, repeated, failed;
} Load;

void load_deinit(Load *load);

/* Sends a full set of jobs, old ones first, each set on new connections. */
void load_send(Load *load);
/* Takes what replies come. False if a job is left for the next round. */
bool load_receive(Load *load);
bool load_round(Load *load);
/* Logs that many events of 16 kB, to fill the log. False if one of them failed. */
bool load_bulk(const Load *load, int events);

/* Every answer is in the store, nothing was charged twice or past a limit, and `verify` passes. */
void load_assert_kept(const Load *load);
