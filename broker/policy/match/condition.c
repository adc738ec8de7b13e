#include "broker/policy/match/condition.h"

#include "broker/policy/match/pattern.h"

static bool name_fits(TextList patterns, Text name, Side side, Work *work) {
    return !patterns.count || truth_holds(patterns_match(patterns, name, side, work), side);
}

static Truth amount_fits(const Condition *condition, const Risk *risk) {
    if (condition->min_amount == NO_AMOUNT && condition->amount_above == NO_AMOUNT)
        return TRUTH_YES;
    if (risk->amount == NO_AMOUNT)
        return risk->unusable.data ? TRUTH_UNCLEAR : TRUTH_NO;
    return truth_of(risk->amount >= condition->min_amount && risk->amount > condition->amount_above);
}

static Truth currency_fits(TextList currencies, const Risk *risk, Work *work) {
    if (!currencies.count)
        return TRUTH_YES;
    if (!risk->currency.data)
        return risk->amount == NO_AMOUNT ? TRUTH_NO : TRUTH_UNCLEAR;
    return patterns_match(currencies, risk->currency, SIDE_RESTRICTS, work);
}

static bool risk_fits(const Condition *condition, const Risk *risk, Work *work) {
    Side side = condition->side;
    return (condition->irreversible == UNSTATED || condition->irreversible == risk->irreversible) &&
           truth_holds(amount_fits(condition, risk), side) &&
           truth_holds(currency_fits(condition->currencies, risk, work), side) &&
           name_fits(condition->data_classes, risk->data_class, side, work);
}

bool condition_holds_for_call(const Condition *condition, const Call *call, const Risk *risk, Work *work) {
    Side side = condition->side;
    return name_fits(condition->tools, call->is_model ? NO_TEXT : call->tool, side, work) &&
           name_fits(condition->models, call->is_model ? call->tool : NO_TEXT, side, work) &&
           name_fits(condition->agents, call->agent_id, side, work) &&
           name_fits(condition->users, call->user_id, side, work) &&
           name_fits(condition->actions, call->action, side, work) && risk_fits(condition, risk, work) &&
           (!condition->resources.count ||
            truth_holds(patterns_match_resource(condition->resources, call->resource, side, work), side));
}

bool condition_holds_for_args(const Condition *condition, const Value *args, Work *work) {
    for (size_t i = 0; i < condition->arg_count; i++)
        if (!argument_test_holds(&condition->args[i], args, condition->side, work))
            return false;
    return true;
}

bool condition_holds_for_labels(const Condition *condition, TextList labels, Work *work) {
    Truth truth = truth_of(!condition->labels.count);
    for (size_t i = 0; i < labels.count && truth == TRUTH_NO; i++)
        truth = patterns_match(condition->labels, labels.items[i], condition->side, work);
    return truth_holds(truth, condition->side);
}
