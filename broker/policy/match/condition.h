/* The `when` or `unless` of a rule or limit. */
#pragma once

#include "broker/policy/match/argument.h"
#include "broker/policy/policy.h"

/* A key that the condition does not have is an empty list, NO_AMOUNT or UNSTATED. */
struct Condition {
    Side side;
    unsigned line;
    TextList tools;
    TextList models;
    TextList agents;
    TextList users;
    TextList resources;
    TextList actions;
    TextList labels;
    TextList data_classes;
    TextList currencies;
    Amount min_amount;
    Amount amount_above;
    Stated irreversible;
    const ArgumentTest *args;
    size_t arg_count;
    TextList files[ACCESS_BOTH + 1]; /* `reads`, `writes` and `touches` */
};

static inline bool condition_tests_files(const Condition *condition) {
    return condition->files[ACCESS_READ].count || condition->files[ACCESS_WRITE].count ||
           condition->files[ACCESS_BOTH].count;
}

/* A condition holds when all three of its parts do. */
bool condition_holds_for_call(const Condition *condition, const Call *call, const Risk *risk, Work *work);
/* It leaves in the inspection the questions that must hold too. */
bool condition_holds_for_args(const Condition *condition, const Value *args, Inspection *inspection);
/* The part of condition_holds_for_args() that tests the files which the call uses. */
bool condition_holds_for_files(const Condition *condition, Inspection *inspection);
bool condition_holds_for_labels(const Condition *condition, TextList labels, Work *work);
