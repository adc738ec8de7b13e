/*
 * A new policy from the allowed calls: the tools that ran, and limits a margin above their busiest moments.
 */
#include "broker/commands/policy/command.h"
#include "broker/commands/policy/suggest.h"
#include "broker/policy/tool_entry.h"
#include "broker/store/events.h"
#include "broker/store/traffic.h"
#include "proto/cli/terminal.h"

#include <inttypes.h>
#include <stdlib.h>

#define HOUR (INT64_C(60) * 60 * 1000)

enum {
    /* Leaves room for the rest of a limit's name. */
    LONGEST_NAME = 200
};

typedef struct Tool {
    ToolTraffic seen;
    ToolEntry entry; /* in the current policy */
    int64_t busiest_hour;
    Peak *spending; /* its busiest day in each currency */
    size_t currency_count;
} Tool;

typedef struct Tools {
    Tool *items;
    size_t count;
} Tools;

bool is_nameable(Text name) {
    CLEANUP(buffer_deinit) Buffer shown = {0};
    terminal_escape(&shown, name, 0);
    return name.size && !memchr(name.data, '*', name.size) && text_equal(buffer_text(&shown), name);
}

const char *quoted(Text name, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer json = {0};
    text_to_json(&json, name);
    return text_copy(arena, buffer_text(&json)).data;
}

static int compare_to_tool(const void *key, const void *item) {
    const Peak *peak = key;
    const ToolTraffic *tool = &((const Tool *)item)->seen;
    return peak->is_model != tool->is_model ? (int)(peak->is_model - tool->is_model)
                                            : text_compare(peak->name, tool->name);
}

static Tool *tool_of(Tools tools, const Peak *peak) {
    return bsearch(peak, tools.items, tools.count, sizeof(Tool), compare_to_tool);
}

static void read_peaks(const Suggestion *suggestion, Tools tools) {
    Arena *arena = suggestion->arena;
    Tool *tool;
    CLEANUP(rows_deinit) Rows calls = store_call_peaks(suggestion->history, suggestion->after, HOUR);
    for (Peak peak; rows_next_peak(&calls, arena, &peak);)
        if ((tool = tool_of(tools, &peak)))
            tool->busiest_hour = peak.used;
    CLEANUP(rows_deinit) Rows amounts = store_amount_peaks(suggestion->history, suggestion->after, 24 * HOUR);
    for (Peak peak; rows_next_peak(&amounts, arena, &peak);) {
        if (!(tool = tool_of(tools, &peak)))
            continue;
        size_t count = tool->currency_count++;
        if (!(count & (count - 1))) {
            Peak *larger = arena_new(arena, (2 * count + 1) * sizeof peak);
            tool->spending = count ? memcpy(larger, tool->spending, count * sizeof peak) : larger;
        }
        tool->spending[count] = peak;
    }
}

static Tools read_tools(const Suggestion *suggestion, const Policy *current) {
    CLEANUP(buffer_deinit) Buffer all = {0};
    CLEANUP(rows_deinit) Rows rows = store_tool_traffic(suggestion->history, suggestion->after);
    for (Tool tool = {0}; rows_next_tool_traffic(&rows, suggestion->arena, &tool.seen); tool = (Tool){0}) {
        if (current && !tool.seen.is_model)
            tool.entry = policy_tool_entry(current, tool.seen.name, NO_TEXT, suggestion->arena);
        if (is_nameable(tool.seen.name) && tool.seen.name.size <= LONGEST_NAME)
            buffer_add(&all, &tool, sizeof tool);
    }
    Tools tools = {memcpy(arena_new(suggestion->arena, all.size), buffer_text(&all).data, all.size),
                   all.size / sizeof(Tool)};
    read_peaks(suggestion, tools);
    return tools;
}

/* Rounded up to two significant digits. */
static int64_t with_margin(const Suggestion *suggestion, int64_t seen, int64_t most) {
    double more = (double)seen * (double)suggestion->margin / 100;
    if ((double)seen + more >= (double)most)
        return most;
    int64_t raised = seen + (int64_t)more + ((double)(int64_t)more < more), unit = 1;
    while (raised / unit >= 100)
        unit *= 10;
    return (raised + unit - 1) / unit * unit;
}

/* Adds the heading before a section's first entry. */
static Buffer *section(Suggestion *suggestion, const char **heading) {
    if (*heading)
        buffer_format(&suggestion->yaml, "\n%s\n", *heading);
    *heading = NULL;
    return &suggestion->yaml;
}

static void write_heading(Suggestion *suggestion, Tools tools, const Policy *current) {
    int64_t calls = 0;
    Millis first = INT64_MAX, last = 0;
    for (const Tool *tool = tools.items; tool < tools.items + tools.count; tool++) {
        calls += tool->seen.calls;
        first = tool->seen.first < first ? tool->seen.first : first;
        last = tool->seen.last > last ? tool->seen.last : last;
    }
    char from[TIME_TEXT_SIZE], to[TIME_TEXT_SIZE];
    timestamp_to_text(first, from);
    timestamp_to_text(last, to);
    size_t clock = strlen("2026-01-31T");
    buffer_format(
        &suggestion->yaml,
        "# Suggested from %s, made from %.10s %.8s to %.10s %.8s UTC.\n"
        "# Read it before you enforce it: whatever an agent did then is allowed, even by mistake.\n",
        counted(calls, "allowed call", suggestion->arena), from, from + clock, to, to + clock);
    if (current && current->clause_count)
        buffer_format(&suggestion->yaml,
                      "# It lacks the rules and limits of your present policy. To keep those and trim that\n"
                      "# file, run: callwarden policy suggest FILE\n");
}

/* `allow` is case-sensitive, so it needs each spelling. */
static void write_allow(Suggestion *suggestion) {
    const char *heading = "# Only the tools that ran.\nallow:";
    CLEANUP(rows_deinit) Rows rows = store_allowed_tools(suggestion->history, suggestion->after);
    for (Text name; rows_next_name(&rows, &name);)
        if (is_nameable(name))
            buffer_format(section(suggestion, &heading), "  - %s\n", quoted(name, suggestion->arena));
    if (heading)
        buffer_format(&suggestion->yaml, "\n# No tool ran.\ndeny: [\"*\"]\n");
}

static void write_approvals(Suggestion *suggestion, Tools tools) {
    const char *heading = "# A person approved every call of these.\nrequire_approval:";
    for (const Tool *tool = tools.items; tool < tools.items + tools.count; tool++)
        if (tool->seen.approved == tool->seen.calls)
            buffer_format(section(suggestion, &heading), "  - %s\n",
                          quoted(tool->seen.name, suggestion->arena));
}

static void write_max_calls(Suggestion *suggestion, Tools tools) {
    const char *heading = "# Stops an agent that loops.\nmax_calls_per_request:";
    for (const Tool *tool = tools.items; tool < tools.items + tools.count; tool++)
        if (tool->seen.most_in_request != NO_NUMBER)
            buffer_format(section(suggestion, &heading), "  %s: %" PRId64 " # the most was %" PRId64 "\n",
                          quoted(tool->seen.name, suggestion->arena),
                          with_margin(suggestion, tool->seen.most_in_request, INT32_MAX),
                          tool->seen.most_in_request);
}

static void write_setting(Suggestion *suggestion, const char *key, Text value) {
    if (value.data)
        buffer_format(&suggestion->yaml, "    %s: %s\n", key, quoted(value, suggestion->arena));
}

static void write_tool_entries(Suggestion *suggestion, Tools tools) {
    const char *heading = "# Where the amounts are, as your present policy has it.\ntools:";
    for (const Tool *tool = tools.items; tool < tools.items + tools.count; tool++) {
        const ToolEntry *entry = &tool->entry;
        if (!entry->amount_arg.count && !entry->currency_arg.count && !entry->currency.data)
            continue;
        buffer_format(section(suggestion, &heading), "  %s:\n", quoted(tool->seen.name, suggestion->arena));
        write_setting(suggestion, "amount_arg", entry->amount_arg.text);
        write_setting(suggestion, "currency_arg", entry->currency_arg.text);
        write_setting(suggestion, "currency", entry->currency);
    }
}

/* A budget refuses a call with no amount, or with no currency where others have one. */
static bool can_have_budget(const Tool *tool) {
    const ToolTraffic *seen = &tool->seen;
    for (size_t i = 0; i < tool->currency_count; i++) {
        Text currency = tool->spending[i].currency;
        if (currency.data && (!is_nameable(currency) || currency.size > 32 || strchr(currency.data, ' ')))
            return false;
    }
    return seen->with_amount == seen->calls && (!seen->with_currency || seen->with_currency == seen->calls) &&
           (seen->with_stated_amount == seen->calls || tool->entry.amount_arg.count);
}

static void begin_limit(Suggestion *suggestion, const Tool *tool, const char *suffix) {
    Arena *arena = suggestion->arena;
    Text name =
        text_format(arena, "%s%s-%s", tool->seen.is_model ? "model " : "", tool->seen.name.data, suffix);
    buffer_format(&suggestion->yaml, "  - name: %s\n    when: {%s: [%s]", quoted(name, arena),
                  tool->seen.is_model ? "models" : "tools", quoted(tool->seen.name, arena));
}

static void write_budget(Suggestion *suggestion, const Tool *tool, const Peak *peak) {
    Arena *arena = suggestion->arena;
    Buffer *yaml = &suggestion->yaml;
    char maximum[NUMBER_TEXT_SIZE], seen[NUMBER_TEXT_SIZE];
    bool is_one_of_several = tool->currency_count > 1;
    begin_limit(suggestion, tool,
                is_one_of_several ? text_format(arena, "daily %s", peak->currency.data).data : "daily");
    if (is_one_of_several)
        buffer_format(yaml, ", currency: %s", quoted(peak->currency, arena));
    buffer_format(
        yaml, "}\n    max_amount: %s # the busiest day had %s\n",
        amount_to_text(with_margin(suggestion, peak->used ? peak->used : 1, AMOUNT_MAX), maximum).data,
        amount_to_text(peak->used, seen).data);
    write_setting(suggestion, "currency", peak->currency);
    buffer_format(yaml, "    window: 24h\n");
}

static void refuse_other_currencies(Suggestion *suggestion, const Tool *tool) {
    begin_limit(suggestion, tool, "other currencies");
    buffer_format(&suggestion->yaml, "}\n    unless: {currency: [");
    for (size_t i = 0; i < tool->currency_count; i++)
        buffer_format(&suggestion->yaml, "%s%s", i ? ", " : "",
                      quoted(tool->spending[i].currency, suggestion->arena));
    buffer_format(&suggestion->yaml, "]}\n    max_calls: 0\n");
}

static void write_limits(Suggestion *suggestion, Tools tools) {
    buffer_format(&suggestion->yaml,
                  "\n# %" PRId64 "%% above the busiest hour or day, for all agents together.\nlimits:\n",
                  suggestion->margin);
    for (const Tool *tool = tools.items; tool < tools.items + tools.count; tool++) {
        begin_limit(suggestion, tool, "hourly");
        buffer_format(&suggestion->yaml,
                      "}\n    max_calls: %" PRId64 " # the busiest hour had %" PRId64 "\n    window: 1h\n",
                      with_margin(suggestion, tool->busiest_hour, INT32_MAX), tool->busiest_hour);
        if (!can_have_budget(tool)) {
            if (tool->seen.with_amount)
                buffer_format(&suggestion->yaml,
                              "    # No budget: some calls lacked an amount or a currency.\n");
            continue;
        }
        for (size_t i = 0; i < tool->currency_count; i++)
            write_budget(suggestion, tool, &tool->spending[i]);
        if (tool->currency_count > 1)
            refuse_other_currencies(suggestion, tool);
    }
}

static bool all_name_an_agent(Tools tools) {
    for (const Tool *tool = tools.items; tool < tools.items + tools.count; tool++)
        if (!tool->seen.is_model && tool->seen.with_agent < tool->seen.calls)
            return false;
    return true;
}

bool suggest_from_traffic(Suggestion *suggestion, const Policy *current) {
    Tools tools = read_tools(suggestion, current);
    if (!tools.count)
        return false;
    write_heading(suggestion, tools, current);
    write_allow(suggestion);
    write_approvals(suggestion, tools);
    write_max_calls(suggestion, tools);
    if (all_name_an_agent(tools))
        suggest_agents(suggestion);
    else
        buffer_format(&suggestion->yaml, "\n# There is no `agents`, because some calls had no agent_id.\n");
    write_tool_entries(suggestion, tools);
    write_limits(suggestion, tools);
    return true;
}
