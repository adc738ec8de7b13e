/* The `tools` section: what the operator says about a tool, which overrides what the worker says. */
#include "broker/policy/index.h"
#include "broker/policy/match/pattern.h"
#include "proto/wire/limits.h"

static TextList joined(TextList first, TextList second, Arena *arena) {
    if (!first.count || !second.count)
        return first.count ? first : second;
    Text *items = arena_new(arena, (first.count + second.count) * sizeof *items);
    TextList both = {memcpy(items, first.items, first.count * sizeof *items), first.count};
    for (size_t i = 0; i < second.count; i++)
        if (!text_list_has(both, second.items[i]))
            items[both.count++] = second.items[i];
    return both;
}

static void merge(ToolEntry *merged, const ToolEntry *later, Arena *arena) {
    if (!merged->amount_arg.count)
        merged->amount_arg = later->amount_arg;
    if (!merged->currency_arg.count)
        merged->currency_arg = later->currency_arg;
    if (merged->irreversible == UNSTATED)
        merged->irreversible = later->irreversible;
    merged->currency = text_or(merged->currency, later->currency);
    merged->data_class = text_or(merged->data_class, later->data_class);
    merged->leaves = joined(merged->leaves, later->leaves, arena);
    if (!merged->ignore_args.count)
        merged->ignore_args = later->ignore_args;
    for (FileArgument kind = 0; kind < FILE_ARGUMENT_COUNT; kind++)
        if (!merged->file_arguments[kind].count)
            merged->file_arguments[kind] = later->file_arguments[kind];
}

bool policy_has_tool_entries(const Policy *policy) {
    return policy->index->tool_count > 0;
}

ToolEntry policy_tool_entry(const Policy *policy, Text tool, Text alias, Arena *arena) {
    ToolEntry merged = {0};
    Selection selection = pattern_index_select_either(&policy->index->tools_by_name, tool, alias, arena);
    for (size_t i = 0; i < selection.count; i++) {
        const ToolEntry *entry = &policy->index->tools[selection.entries[i]];
        if (pattern_restricts(entry->pattern, tool) || pattern_restricts(entry->pattern, alias))
            merge(&merged, entry, arena);
    }
    return merged;
}

const Value *policy_bound_args(const Policy *policy, const Call *call, const Value *args, Arena *arena) {
    if (!policy->index->tool_count || !value_is(args, MSGPACK_OBJECT_MAP))
        return args;
    TextList ignored = policy_tool_entry(policy, call->tool, call->alias, arena).ignore_args;
    if (!ignored.count)
        return args;
    Value *bound = arena_new(arena, sizeof *bound);
    *bound = (Value){.type = MSGPACK_OBJECT_MAP,
                     .via.map.ptr = arena_new(arena, args->via.map.size * sizeof(msgpack_object_kv))};
    for (size_t i = 0; i < args->via.map.size; i++)
        if (!text_list_has(ignored, value_text(&args->via.map.ptr[i].key)))
            bound->via.map.ptr[bound->via.map.size++] = args->via.map.ptr[i];
    return bound->via.map.size < args->via.map.size ? bound : args;
}

static void read_amount(Risk *risk, const ArgumentPath *path, const Value *args, Arena *arena) {
    const Value *value = argument_at(path, args);
    risk->amount = NO_AMOUNT;
    const char *problem = !value                              ? "is missing"
                          : argument_is_ambiguous(path, args) ? "is given twice, in different case"
                                                              : amount_from_value(value, &risk->amount);
    risk->unusable =
        problem ? text_format(arena, "The amount in the argument '%.*s' %s", TEXT_ARGS(path->text), problem)
                : NO_TEXT;
}

/*
 * Accepts only visible ASCII. A tool might trim "USD " and pay dollars, though no rule on USD had matched.
 * Unicode's other spaces, and its letters whose capitals are ASCII, would open the same gap.
 */
static bool is_currency(Text text) {
    if (!text.size || text.size > MAX_ID_BYTES)
        return false;
    for (size_t i = 0; i < text.size; i++)
        if ((uint8_t)text.data[i] <= ' ' || (uint8_t)text.data[i] > '~')
            return false;
    return true;
}

static void read_currency(Risk *risk, const ToolEntry *entry, const Value *args, Arena *arena) {
    const Value *value = argument_at(&entry->currency_arg, args);
    bool is_ambiguous = argument_is_ambiguous(&entry->currency_arg, args);
    bool usable = !is_ambiguous && is_currency(value_text(value));
    risk->currency = usable ? value_text(value) : value ? NO_TEXT : entry->currency;
    if ((value || is_ambiguous) && !usable && !risk->unusable.data) {
        risk->amount = NO_AMOUNT;
        risk->unusable = text_format(arena, "The argument '%.*s' %s", TEXT_ARGS(entry->currency_arg.text),
                                     is_ambiguous ? "is given in a different case" : "is not a currency");
    }
}

Risk policy_assess(const Policy *policy, const Call *call, Arena *arena, TextList *leaves) {
    Risk risk = call->risk;
    *leaves = (TextList){0};
    if (call->is_model || !policy->index->tool_count)
        return risk;

    ToolEntry entry = policy_tool_entry(policy, call->tool, call->alias, arena);
    *leaves = entry.leaves;
    risk.currency = text_or(entry.currency, risk.currency);
    risk.data_class = text_or(entry.data_class, risk.data_class);
    if (entry.irreversible != UNSTATED)
        risk.irreversible = entry.irreversible;
    if (entry.amount_arg.count)
        read_amount(&risk, &entry.amount_arg, call->args, arena);
    if (entry.currency_arg.count)
        read_currency(&risk, &entry, call->args, arena);
    return risk;
}
