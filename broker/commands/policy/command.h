/* `callwarden policy`, and what its subcommands share. */
#pragma once

#include "broker/ledger/ledger.h"
#include "proto/cli/command.h"
#include "proto/wire/pack.h"

extern const Command POLICY_TEST_COMMAND, POLICY_REPLAY_COMMAND, POLICY_SUGGEST_COMMAND;

/* Prints "FILE:LINE: cause" as compilers do, or as JSON. Returns the status to exit with. */
int report_file_fault(const Invocation *invocation, const Fault *fault);
/* Prints a map that was begun on an empty buffer. */
void print_packed(Group *map, Arena *arena);
/* "1 rule", "2 rules". */
const char *counted(int64_t count, const char *noun, Arena *arena);

/* A ledger on a scratch store, with the policy in force and a batch open. It takes the policy over. */
Ledger *rehearsal_new(Policy *policy, Fault *fault);
/* Sets the ledger's clock to `now`, and expires whatever is due by then. */
void rehearsal_advance(Ledger *ledger, Millis now);
int report_scratch_fault(const Fault *fault);
/* For CLEANUP. */
void rehearsal_release(Ledger **ledger);
