#include "broker/decide/decide.h"
#include "broker/policy/match/pattern.h"
#include "proto/wire/limits.h"

static bool is_tool_name(Text name) {
    for (size_t i = 0; i < name.size && i < MAX_TOOL_BYTES; i++) {
        char c = ascii_lower(name.data[i]);
        if (!(c >= 'a' && c <= 'z') && !(c >= '0' && c <= '9') && !(c && strchr("_.:/-", c)))
            return false;
    }
    return name.size >= 1 && name.size <= MAX_TOOL_BYTES;
}

static bool is_left_out(TextList allow, Text tool) {
    return allow.count && !patterns_permit(allow, tool);
}

bool call_is_listed(const Call *call, TextList patterns) {
    return patterns_restrict(patterns, call->tool) || patterns_restrict(patterns, call->alias);
}

bool agent_has_ended(const Call *call) {
    return call->agent && call->agent->has_ended;
}

static Plan refused(const Call *call, Code code, unsigned line) {
    return (Plan){.call = call, .refusal = code, .line = line, .risk = call->risk};
}

static Plan screen(const Policy *policy, const Call *call, bool shadow) {
    if (!is_tool_name(call->tool))
        return refused(call, CODE_TOOL_NAME_INVALID, 0);
    if (!shadow && is_left_out(policy->allow, call->tool))
        return refused(call, CODE_TOOL_NOT_ALLOWED, policy->lines.allow);
    if (is_left_out(call->options.allow, call->tool))
        return refused(call, CODE_TOOL_NOT_ALLOWED, 0);
    if (!shadow && call_is_listed(call, policy->deny))
        return refused(call, CODE_TOOL_DENIED, policy->lines.deny);
    if (call_is_listed(call, call->options.deny))
        return refused(call, CODE_TOOL_DENIED, 0);
    if (agent_has_ended(call))
        return refused(call, CODE_POLICY_AGENT_INACTIVE, 0);
    if (!shadow && !policy_permits(policy, call))
        return refused(call, CODE_POLICY_NO_MATCHING_PERMISSION, policy->lines.agents);
    return (Plan){.call = call};
}

static Plan match_tool(const Policy *policy, const Call *call, bool shadow, Arena *arena) {
    Plan plan = screen(policy, call, shadow);
    if (plan.refusal)
        return plan;
    const Options *own = &call->options;
    bool asks_itself = call_is_listed(call, own->require_approval);
    plan.approval_asserted = asks_itself && own->approved;
    plan.listed_for_approval =
        (asks_itself && !own->approved) || (!shadow && call_is_listed(call, policy->require_approval));
    const CallCap *cap = shadow ? NULL : policy_call_cap(policy, call, arena);
    bool is_capped = cap && cap->maximum <= own->max_calls_per_request;
    plan.max_calls = is_capped ? cap->maximum : own->max_calls_per_request;
    plan.max_calls_line = is_capped ? cap->line : 0;
    plan.risk = policy_assess(policy, call, arena, &plan.leaves);
    plan.files = files_new(call, arena);
    plan.candidates = policy_candidates(policy, call, &plan.risk, plan.files, arena);
    return plan;
}

/*
 * A session's model costs are counted even if this worker sets no maximum, since another worker may set one.
 */
static Candidates with_session_cost(Candidates others, const Call *call, Arena *arena) {
    Clause *limit = arena_new(arena, sizeof *limit);
    *limit = (Clause){.kind = CLAUSE_MAX_AMOUNT,
                      .name = TEXT("max_cost_per_session"),
                      .per = 1U << PER_SESSION,
                      .maximum = call->options.max_cost_per_session,
                      .settle = true};
    Candidate *all = arena_new(arena, (others.count + 1) * sizeof *all);
    for (size_t i = 0; i < others.count; i++)
        all[i] = others.items[i];
    all[others.count].clause = limit;
    return (Candidates){all, others.count + 1};
}

static Plan match_model(const Policy *policy, const Call *call, Arena *arena) {
    if (agent_has_ended(call))
        return refused(call, CODE_POLICY_AGENT_INACTIVE, 0);
    Plan plan = {.call = call, .risk = call->risk, .max_calls = NO_MAXIMUM};
    plan.files = files_new(call, arena);
    plan.candidates = policy_candidates(policy, call, &plan.risk, plan.files, arena);
    if (call->session_id.data)
        plan.candidates = with_session_cost(plan.candidates, call, arena);
    return plan;
}

static Plan make_plan(const Policy *policy, const Call *call, bool shadow, Arena *arena) {
    Plan plan = call->is_model ? match_model(policy, call, arena) : match_tool(policy, call, shadow, arena);
    plan.shadow = shadow;
    for (size_t i = 0; i < plan.candidates.count; i++)
        plan.needs_labels |= plan.candidates.items[i].needs_labels;
    plan.observe = policy_sources_to_observe(policy, call, arena);
    return plan;
}

Plan plan_call(const Policy *policy, const Call *call, Arena *arena) {
    return make_plan(policy, call, false, arena);
}

Plan plan_in_shadow(const Policy *policy, const Call *call, Arena *arena) {
    return make_plan(policy, call, true, arena);
}
