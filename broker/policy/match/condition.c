#include "broker/policy/match/condition.h"

#include "broker/policy/match/pattern.h"
#include "broker/policy/shell/judge.h"
#include "proto/wire/limits.h"

#include <stdio.h>

static bool name_fits(TextList patterns, Text name, Side side, Work *work) {
    return !patterns.count || truth_holds(patterns_match(patterns, name, side, work), side);
}

static bool tool_fits(const Condition *condition, const Call *call, Work *work) {
    Side side = condition->side;
    return name_fits(condition->tools, call->is_model ? NO_TEXT : call->tool, side, work) ||
           (side == SIDE_RESTRICTS && name_fits(condition->tools, call->alias, side, work));
}

static bool resource_fits(const Condition *condition, const Call *call, Work *work) {
    TextList patterns = condition->resources;
    Side side = condition->side;
    if (!patterns.count || truth_holds(patterns_match_resource(patterns, call->resource, side, work), side))
        return true;
    if (side == SIDE_PERMITS || !call->alias.data)
        return false;
    char resource[sizeof "tool:" + MAX_ID_BYTES];
    snprintf(resource, sizeof resource, "tool:%.*s", TEXT_ARGS(call->alias));
    return truth_holds(patterns_match_resource(patterns, text_of(resource), side, work), side);
}

static bool tests_amount(const Condition *condition) {
    return condition->min_amount != NO_AMOUNT || condition->amount_above != NO_AMOUNT;
}

/*
 * If a condition names this exact tool and tests its amount, a call with no amount cannot be judged. It must
 * not pass as a small one.
 */
static bool lacks_expected_amount(const Condition *condition, const Call *call, const Risk *risk) {
    if (risk->amount != NO_AMOUNT || !tests_amount(condition))
        return false;
    for (size_t i = 0; i < condition->tools.count; i++)
        if (text_equal_folded(condition->tools.items[i], call->tool) ||
            text_equal_folded(condition->tools.items[i], call->alias))
            return true;
    return risk->unusable.data;
}

static Truth amount_fits(const Condition *condition, const Risk *risk, bool is_lacking) {
    if (!tests_amount(condition))
        return TRUTH_YES;
    if (risk->amount == NO_AMOUNT)
        return is_lacking ? TRUTH_UNCLEAR : TRUTH_NO;
    return truth_of(risk->amount >= condition->min_amount && risk->amount > condition->amount_above);
}

static Truth currency_fits(TextList currencies, const Risk *risk, bool is_lacking, Work *work) {
    if (!currencies.count)
        return TRUTH_YES;
    if (!risk->currency.data)
        return risk->amount == NO_AMOUNT && !is_lacking ? TRUTH_NO : TRUTH_UNCLEAR;
    return patterns_match(currencies, risk->currency, SIDE_RESTRICTS, work);
}

static bool risk_fits(const Condition *condition, const Call *call, const Risk *risk, Work *work) {
    Side side = condition->side;
    bool is_lacking = lacks_expected_amount(condition, call, risk);
    return (condition->irreversible == UNSTATED || condition->irreversible == risk->irreversible) &&
           truth_holds(amount_fits(condition, risk, is_lacking), side) &&
           truth_holds(currency_fits(condition->currencies, risk, is_lacking, work), side) &&
           name_fits(condition->data_classes, risk->data_class, side, work);
}

bool condition_holds_for_call(const Condition *condition, const Call *call, const Risk *risk, Work *work) {
    Side side = condition->side;
    return tool_fits(condition, call, work) &&
           name_fits(condition->models, call->is_model ? call->tool : NO_TEXT, side, work) &&
           name_fits(condition->agents, call->agent_id, side, work) &&
           name_fits(condition->users, call->user_id, side, work) &&
           name_fits(condition->actions, call->action, side, work) &&
           risk_fits(condition, call, risk, work) && resource_fits(condition, call, work);
}

bool condition_holds_for_args(const Condition *condition, const Value *args, Inspection *inspection) {
    inspection->questions = NULL;
    for (size_t i = 0; i < condition->arg_count; i++)
        if (!argument_test_holds(&condition->args[i], args, condition->side, inspection))
            return false;
    return condition_holds_for_files(condition, inspection);
}

bool condition_holds_for_files(const Condition *condition, Inspection *inspection) {
    Side side = condition->side;
    for (FileAccess access = ACCESS_READ; access <= ACCESS_BOTH; access++)
        if (condition->files[access].count &&
            !truth_holds(judge_files(condition->files[access], access, side, inspection), side))
            return false;
    return true;
}

bool condition_holds_for_labels(const Condition *condition, TextList labels, Work *work) {
    Truth truth = truth_of(!condition->labels.count);
    for (size_t i = 0; i < labels.count && truth == TRUTH_NO; i++)
        truth = patterns_match(condition->labels, labels.items[i], condition->side, work);
    return truth_holds(truth, condition->side);
}
