#include "broker/commands/policy/report.h"

#include "broker/commands/policy/command.h"
#include "proto/cli/table.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* Past this, changes are told apart by their decisions alone. */
    MAX_CAUSES = 500,
    MAX_CHANGES = MAX_CAUSES + DECISION_COUNT * (DECISION_COUNT + 1),
    EXAMPLE_BYTES = 400,
    EXAMPLE_COLUMNS = 60,
};

Report report_of(const Policy *policy, Arena *arena) {
    return (Report){
        .policy = policy,
        .arena = arena,
        .changes = arena_new(arena, MAX_CHANGES * sizeof(Change)),
        .clauses = arena_new(arena, policy->clause_count * sizeof(ClauseUsage)),
        .permissions_used = arena_new(arena, policy->permission_count * sizeof(bool)),
    };
}

void report_call(Report *report, const Event *event) {
    if (!report->calls++)
        report->first = event->time;
    report->last = event->time;
}

void report_usage(Report *report, const Ruling *ruling) {
    const Policy *policy = report->policy;
    for (size_t i = 0; i < ruling->verdict.finding_count; i++) {
        const Finding *finding = &ruling->verdict.findings[i];
        if (!finding->clause->line)
            continue;
        ClauseUsage *usage = &report->clauses[finding->clause - policy->clauses];
        usage->met = true;
        usage->fired += finding->fires;
    }
    const Call *call = ruling->plan.call;
    const Permission *permission =
        ruling->plan.refusal || call->is_model ? NULL : policy_find_permission(policy, call);
    if (permission)
        report->permissions_used[permission - policy->permissions] = true;
}

static Change *find_change(Report *report, Text was, Text would_be, Text cause) {
    for (Change *change = report->changes; change < report->changes + report->change_count; change++)
        if (text_equal(change->cause, cause) && text_equal(change->was, was) &&
            text_equal(change->would_be, would_be))
            return change;
    if (report->change_count >= MAX_CAUSES && !text_equal(cause, TEXT("(others)")))
        return find_change(report, was, would_be, TEXT("(others)"));
    if (report->change_count == MAX_CHANGES)
        return &report->changes[MAX_CHANGES - 1];
    Change *change = &report->changes[report->change_count++];
    *change = (Change){text_copy(report->arena, was), would_be, text_copy(report->arena, cause)};
    return change;
}

void report_change(Report *report, const Event *event, Text would_be, Text cause) {
    Arena *arena = report->arena;
    Change *change = find_change(report, event->decision, would_be, cause);
    if (change->calls < MAX_EXAMPLES) {
        Text start = text_cut(event->args, EXAMPLE_BYTES);
        change->examples[change->calls] = (Example){
            event->id,
            event->time,
            text_copy(arena, event->request_id),
            text_copy(arena, event->agent_id),
            text_copy(arena, event->tool),
            start.size < event->args.size ? text_format(arena, "%.*s…", TEXT_ARGS(start))
                                          : text_copy(arena, start),
        };
    }
    change->calls++;
    *(would_be.data ? &report->changed : &report->unknown) += 1;
}

static int compare_changes(const void *a, const void *b) {
    const Change *first = a, *second = b;
    if (!first->would_be.data != !second->would_be.data)
        return first->would_be.data ? -1 : 1;
    if (first->calls != second->calls)
        return first->calls > second->calls ? -1 : 1;
    return first->examples[0].id < second->examples[0].id ? -1 : 1;
}

void report_sort(Report *report) {
    qsort(report->changes, report->change_count, sizeof(Change), compare_changes);
}

static const char *kind_of(const Clause *clause) {
    return clause->kind == CLAUSE_RULE ? "rule" : "limit";
}

static void print_change(const Change *change, Arena *arena) {
    char room[TIME_TEXT_SIZE];
    putchar('\n');
    print_coloured(COLOUR_BOLD, "%s -> %s: %s, %s", change->was.data,
                   text_or(change->would_be, TEXT("unknown")).data, text_or(change->cause, TEXT("")).data,
                   counted(change->calls, "call", arena));
    Table *table = table_new(stdout, TABLE_TEXT);
    const char *columns[] = {"EVENT", "TIME", "REQUEST", "AGENT", "TOOL", "ARGS"};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        table_column(table, columns[i], EXAMPLE_COLUMNS);
    for (int64_t i = 0; i < change->calls && i < MAX_EXAMPLES; i++) {
        const Example *example = &change->examples[i];
        table_add_integer(table, example->id);
        table_add_text(table, timestamp_to_text(example->time, room));
        table_add_text(table, example->request_id);
        table_add_text(table, example->agent_id);
        table_add_text(table, example->tool);
        table_add_text(table, example->args);
    }
    table_finish(table);
}

static void print_heading_once(const char **heading) {
    if (*heading) {
        putchar('\n');
        print_coloured(COLOUR_BOLD, "%s", *heading);
    }
    *heading = NULL;
}

static void print_shadows(const Report *report) {
    const char *heading = "In shadow";
    for (size_t i = 0; i < report->policy->clause_count; i++) {
        const Clause *clause = &report->policy->clauses[i];
        if (!clause->shadow || !report->clauses[i].met)
            continue;
        print_heading_once(&heading);
        print_line("line %u: %s %s would fire on %s", clause->line, kind_of(clause), clause->name.data,
                   counted(report->clauses[i].fired, "call", report->arena));
    }
}

static void print_unused(const Report *report) {
    const Policy *policy = report->policy;
    const char *heading = "Never used";
    for (size_t i = 0; i < policy->permission_count; i++) {
        const Permission *permission = &policy->permissions[i];
        if (report->permissions_used[i])
            continue;
        print_heading_once(&heading);
        print_line("line %u: permission of %s on %s", permission->line, permission->agent.data,
                   permission->resource.data);
    }
    for (size_t i = 0; i < policy->clause_count; i++) {
        if (report->clauses[i].met)
            continue;
        print_heading_once(&heading);
        print_line("line %u: %s %s", policy->clauses[i].line, kind_of(&policy->clauses[i]),
                   policy->clauses[i].name.data);
    }
}

void report_print(const Report *report) {
    if (!report->calls) {
        print_line("There are no calls to replay.");
        return;
    }
    char first[TIME_TEXT_SIZE], last[TIME_TEXT_SIZE];
    print_line("Replayed %s, from %s to %s.", counted(report->calls, "call", report->arena),
               timestamp_to_text(report->first, first).data, timestamp_to_text(report->last, last).data);
    print_coloured(report->changed ? COLOUR_YELLOW : COLOUR_GREEN, "%s would change.",
                   report->changed ? counted(report->changed, "call", report->arena) : "No call");
    if (report->unknown)
        print_line(
            "For %s the answer is unknown: it turns on something that was masked, cut or not replayed.",
            counted(report->unknown, "call", report->arena));
    for (size_t i = 0; i < report->change_count; i++)
        print_change(&report->changes[i], report->arena);
    print_shadows(report);
    print_unused(report);
}

static void pack_change(const Change *change, Buffer *out) {
    char room[TIME_TEXT_SIZE];
    Group map = group_begin_map(out);
    group_text(&map, "was", change->was);
    group_text(&map, "would_be", text_or(change->would_be, TEXT("unknown")));
    group_text(&map, "cause", change->cause);
    group_integer(&map, "calls", change->calls);
    Group examples = group_begin_array(group_key(&map, "examples"));
    for (int64_t i = 0; i < change->calls && i < MAX_EXAMPLES; i++) {
        const Example *example = &change->examples[i];
        Group item = group_begin_map(group_item(&examples));
        group_integer(&item, "id", example->id);
        group_text(&item, "time", timestamp_to_text(example->time, room));
        group_text(&item, "request_id", example->request_id);
        group_text(&item, "agent_id", example->agent_id);
        group_text(&item, "tool", example->tool);
        group_text(&item, "args", example->args);
        group_end(&item);
    }
    group_end(&examples);
    group_end(&map);
}

static void pack_clause(const Report *report, size_t index, Buffer *out) {
    const Clause *clause = &report->policy->clauses[index];
    Group item = group_begin_map(out);
    group_string(&item, "kind", kind_of(clause));
    group_text(&item, "name", clause->name);
    group_integer(&item, "line", clause->line);
    if (report->clauses[index].met)
        group_integer(&item, "calls", report->clauses[index].fired);
    group_end(&item);
}

static void pack_unused(const Report *report, Buffer *out) {
    const Policy *policy = report->policy;
    Group unused = group_begin_array(out);
    for (size_t i = 0; i < policy->permission_count; i++) {
        if (report->permissions_used[i])
            continue;
        Group item = group_begin_map(group_item(&unused));
        group_string(&item, "kind", "permission");
        group_text(&item, "agent", policy->permissions[i].agent);
        group_text(&item, "resource", policy->permissions[i].resource);
        group_integer(&item, "line", policy->permissions[i].line);
        group_end(&item);
    }
    for (size_t i = 0; i < policy->clause_count; i++)
        if (!report->clauses[i].met)
            pack_clause(report, i, group_item(&unused));
    group_end(&unused);
}

void report_pack(const Report *report, Group *map) {
    char room[TIME_TEXT_SIZE];
    group_integer(map, "calls", report->calls);
    group_integer(map, "changed", report->changed);
    group_integer(map, "unknown", report->unknown);
    if (report->calls) {
        group_text(map, "first", timestamp_to_text(report->first, room));
        group_text(map, "last", timestamp_to_text(report->last, room));
    }
    Group changes = group_begin_array(group_key(map, "changes"));
    for (size_t i = 0; i < report->change_count; i++)
        pack_change(&report->changes[i], group_item(&changes));
    group_end(&changes);
    Group shadows = group_begin_array(group_key(map, "shadow"));
    for (size_t i = 0; i < report->policy->clause_count; i++)
        if (report->policy->clauses[i].shadow && report->clauses[i].met)
            pack_clause(report, i, group_item(&shadows));
    group_end(&shadows);
    pack_unused(report, group_key(map, "unused"));
}
