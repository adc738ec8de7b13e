/* The `agents` of a suggested policy. Activities come in order, so each permission is written as it ends. */
#include "broker/commands/policy/suggest.h"
#include "broker/policy/load/load.h"
#include "broker/store/traffic.h"

#include <inttypes.h>

enum {
    /* Past this many resources of one kind, the next is likely to be new as well. */
    MOST_LISTED = 20,
    MOST_BYTES = MAX_DOCUMENT_BYTES / 2,
};

/* The resources of one kind, such as "doc:", on which one agent took one action. */
typedef struct Run {
    Buffer agent, action, kind;
    Buffer last;
    size_t shared; /* how much of the last resource they all start with */
    int64_t count;
    size_t start; /* of its lines in the YAML */
} Run;

static void run_deinit(Run *run) {
    buffer_deinit(&run->agent);
    buffer_deinit(&run->action);
    buffer_deinit(&run->kind);
    buffer_deinit(&run->last);
}

/* True if the text is new. */
static bool replace(Buffer *held, Text text) {
    if (text_equal(buffer_text(held), text))
        return false;
    held->size = 0;
    buffer_add_text(held, text);
    return true;
}

static Text kind_of(Text resource) {
    const char *colon = memchr(resource.data, ':', resource.size);
    return (Text){resource.data, colon ? (size_t)(colon - resource.data) + 1 : 0};
}

static void write_permission(Buffer *yaml, Text resource, Text action) {
    buffer_format(yaml, "      - {resource: ");
    text_to_json(yaml, resource);
    if (!text_is(action, "execute")) {
        buffer_format(yaml, ", actions: [");
        text_to_json(yaml, action);
        buffer_add_char(yaml, ']');
    }
    buffer_add_char(yaml, '}');
}

static bool needs_pattern(const Run *run) {
    return run->count > MOST_LISTED && !text_is(buffer_text(&run->kind), "tool:");
}

static void end_run(Suggestion *suggestion, Run *run) {
    if (needs_pattern(run)) {
        while (run->shared && !strchr(":/", run->last.data[run->shared - 1]))
            run->shared--;
        suggestion->yaml.size = run->start;
        write_permission(&suggestion->yaml,
                         text_format(suggestion->arena, "%.*s*", (int)run->shared, run->last.data),
                         buffer_text(&run->action));
        buffer_format(&suggestion->yaml, " # stands for %" PRId64 " resources, and admits more\n",
                      run->count);
    }
    run->count = 0;
}

static void add_resource(Suggestion *suggestion, Run *run, Text resource) {
    size_t shared = run->count ? 0 : resource.size;
    while (run->count && shared < run->shared && shared < resource.size &&
           resource.data[shared] == run->last.data[shared])
        shared++;
    if (!replace(&run->last, resource) && run->count)
        return;
    if (!run->count++)
        run->start = suggestion->yaml.size;
    run->shared = shared;
    if (!needs_pattern(run)) {
        write_permission(&suggestion->yaml, resource, buffer_text(&run->action));
        buffer_add_char(&suggestion->yaml, '\n');
    }
}

/* True if it starts the entry of another agent. */
static bool add_activity(Suggestion *suggestion, Run *run, const Activity *activity) {
    Text kind = kind_of(activity->resource);
    if (!text_equal(buffer_text(&run->agent), activity->agent_id) ||
        !text_equal(buffer_text(&run->action), activity->action) ||
        !text_equal(buffer_text(&run->kind), kind))
        end_run(suggestion, run);
    replace(&run->action, activity->action);
    replace(&run->kind, kind);
    bool is_new_agent = replace(&run->agent, activity->agent_id);
    if (is_new_agent)
        buffer_format(&suggestion->yaml, "  %s:\n    permissions:\n",
                      quoted(activity->agent_id, suggestion->arena));
    add_resource(suggestion, run, activity->resource);
    return is_new_agent;
}

void suggest_agents(Suggestion *suggestion) {
    Buffer *yaml = &suggestion->yaml;
    size_t start = yaml->size, agents = 0;
    int64_t left_out = 0;
    buffer_format(yaml, "\n# Each agent may do what it did. Any other agent is refused.\nagents:\n");
    CLEANUP(run_deinit) Run run = {0};
    CLEANUP(rows_deinit) Rows rows = store_activities(suggestion->history, suggestion->after, true);
    for (Activity activity; rows_next_activity(&rows, &activity);) {
        if (is_nameable(activity.agent_id) && is_nameable(activity.action) && is_nameable(activity.resource))
            agents += add_activity(suggestion, &run, &activity);
        else
            left_out++;
        if (agents > MAX_SECTION_ENTRIES || yaml->size - start > MOST_BYTES) {
            yaml->size = start;
            buffer_format(yaml, "\n# There is no `agents`, because there were too many to list.\n");
            return;
        }
    }
    end_run(suggestion, &run);
    if (!agents)
        yaml->size = start;
    if (left_out)
        buffer_format(
            yaml, "# Left out: %" PRId64 " whose agent, action or resource has a * or a hidden character.\n",
            left_out);
}
