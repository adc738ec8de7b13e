/* The `when` or `unless` of a rule or limit. */
#pragma once

#include "broker/policy/match/argument.h"
#include "broker/policy/policy.h"

/* What is not asked about is an empty list, NO_AMOUNT or UNSTATED. */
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
};

/* A condition holds when all three of its parts do. */
bool condition_holds_for_call(const Condition *condition, const Call *call, const Risk *risk, Work *work);
/* It leaves in the inspection the questions that must hold too. */
bool condition_holds_for_args(const Condition *condition, const Value *args, Inspection *inspection);
bool condition_holds_for_labels(const Condition *condition, TextList labels, Work *work);
