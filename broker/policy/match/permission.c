/* The `agents` section: who may do what. */
#include "broker/policy/index.h"
#include "broker/policy/match/pattern.h"

static bool admits_user(const AgentEntry *entry, uid_t uid) {
    for (size_t i = 0; i < entry->os_user_count; i++)
        if (entry->os_users[i] == uid)
            return true;
    return !entry->has_os_users;
}

static bool covers(const Permission *permission, const Call *call, Work *work) {
    TextList resource = {&permission->resource, 1};
    return patterns_match(permission->actions, call->action, SIDE_PERMITS, work) == TRUTH_YES &&
           patterns_match_resource(resource, call->resource, SIDE_PERMITS, work) == TRUTH_YES;
}

const Permission *policy_find_permission(const Policy *policy, const Call *call) {
    Work work = {WORK_ON_NAMES};
    const Permission *found = NULL;
    for (size_t i = 0; i < policy->index->agent_count; i++) {
        const AgentEntry *entry = &policy->index->agents[i];
        if (!pattern_permits(entry->pattern, call->agent_id))
            continue;
        if (!admits_user(entry, call->uid))
            return NULL;
        for (size_t j = 0; j < entry->permission_count && !found; j++)
            if (covers(&policy->permissions[entry->first_permission + j], call, &work))
                found = &policy->permissions[entry->first_permission + j];
    }
    return found;
}

static bool added_agent_may(const Policy *policy, const Call *call) {
    for (size_t i = 0; i < policy->index->agent_count; i++) {
        const AgentEntry *entry = &policy->index->agents[i];
        if (entry->has_os_users && pattern_permits(entry->pattern, call->agent_id) &&
            !admits_user(entry, call->uid))
            return false;
    }
    Work work = {WORK_ON_NAMES};
    for (size_t i = 0; i < call->agent->permission_count; i++)
        if (covers(&call->agent->permissions[i], call, &work))
            return true;
    return false;
}

bool policy_permits(const Policy *policy, const Call *call) {
    if (call->agent ? added_agent_may(policy, call) : !policy->lines.agents)
        return true;
    return policy_find_permission(policy, call);
}
