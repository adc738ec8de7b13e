/* The sources that a policy names, which are all that workers report. */
#include "broker/policy/index.h"
#include "broker/policy/match/pattern.h"

bool policy_names_source(const Policy *policy, Text source) {
    return patterns_restrict(policy->index->sources, source);
}

Text source_of_tool(Text tool, Arena *arena) {
    return tool.data ? text_format(arena, "tool:%.*s", TEXT_ARGS(tool)) : NO_TEXT;
}

TextList policy_sources_to_observe(const Policy *policy, const Call *call, Arena *arena) {
    if (!policy->index->sources.count)
        return (TextList){0};
    Text *sources = arena_new(arena, 2 * sizeof *sources);
    size_t count = 0;
    if (call->is_model) {
        if (policy_names_source(policy, TEXT("user")))
            sources[count++] = TEXT("user");
        if (policy_names_source(policy, TEXT("system")))
            sources[count++] = TEXT("system");
    } else {
        sources[0] = source_of_tool(call->tool, arena);
        count = policy_names_source(policy, sources[0]) ||
                policy_names_source(policy, source_of_tool(call->alias, arena));
    }
    return (TextList){sources, count};
}
