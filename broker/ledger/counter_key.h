/*
 * Which of a limit's counters a call belongs to: a JSON object of the fields in `per`. Arguments may be
 * secret, or be erased later, so a key holds only their digests.
 */
#pragma once

#include "broker/audit/digest.h"
#include "broker/ledger/ledger.h"

/*
 * The key lasts until `ledger->room` is next used. If an argument has several values, it is absent and
 * `unfit` says why.
 */
Text counter_key(Ledger *ledger, const Clause *limit, const Call *call, Digested *args, Text *unfit);
/*
 * The counter for stored calls like this one whose arguments are hidden. They count against all the others.
 */
Text hidden_counter_key(const Clause *limit, const Call *call, Arena *arena);

bool limit_is_by_arguments(const Clause *limit);
/* As the policy writes them: "user", "args.order". */
TextList limit_fields(const Clause *limit, Arena *arena);

/* Some of the fields of a key, as an operator gives them. */
typedef struct KeyPattern {
    TextList members; /* each as it stands in a key: "user":"acme" */
    Text key;         /* if they are all there; else absent */
} KeyPattern;

/*
 * From a map of fields to the values that a call would have, or from the text of a whole key. It takes NULL.
 * False if the limit is not kept by one of the fields.
 */
bool key_pattern_read(Ledger *ledger, KeyPattern *pattern, const Clause *limit, const Value *given);
bool key_pattern_matches(const KeyPattern *pattern, Text key);
