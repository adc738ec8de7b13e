/* `max_calls_per_request`: a tool's own entry holds, or else the lowest of the patterns that match it. */
#include "broker/policy/index.h"
#include "broker/policy/match/pattern.h"

static bool outranks(const CallCap *cap, const CallCap *other) {
    bool is_own = pattern_is_literal(cap->pattern);
    return !other || (is_own == pattern_is_literal(other->pattern) ? cap->maximum < other->maximum : is_own);
}

static const CallCap *find_cap(const Policy *policy, Text name, Arena *arena) {
    const CallCap *found = NULL;
    Selection selection = pattern_index_select(&policy->index->call_caps_by_tool, name, arena);
    for (size_t i = 0; i < selection.count; i++) {
        const CallCap *cap = &policy->call_caps[selection.entries[i]];
        if (pattern_restricts(cap->pattern, name) && outranks(cap, found))
            found = cap;
    }
    return found;
}

const CallCap *policy_call_cap(const Policy *policy, const Call *call, Arena *arena) {
    if (!policy->call_cap_count)
        return NULL;
    const CallCap *cap = find_cap(policy, call->tool, arena);
    const CallCap *by_alias = call->alias.data ? find_cap(policy, call->alias, arena) : NULL;
    /*
     * An alias can only lower the cap. The entry "*" is ignored for it, or that would override the tool's own
     * higher entry.
     */
    bool is_lower =
        by_alias && (!cap || (by_alias->maximum < cap->maximum && !text_is(by_alias->pattern, "*")));
    return is_lower ? by_alias : cap;
}
