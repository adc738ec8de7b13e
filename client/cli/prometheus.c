/*
 * Every label's value is a fixed word or a name from the policy. So no caller can add a series, and no user's
 * id or argument shows on a page that needs no sign-in.
 */
#include "client/cli/prometheus.h"

#include <stddef.h>
#include <stdlib.h>

#define LATENCY "callwarden_latency_seconds"

static const char *const DECISIONS[] = {"allow", "deny", "escalate"};

static void add_family(Buffer *out, const char *name, const char *type, const char *help) {
    buffer_format(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void add_gauge(Buffer *out, const char *name, const char *help, double value) {
    add_family(out, name, "gauge", help);
    buffer_format(out, "%s %.16g\n", name, value);
}

/* Leaves the braces open, for more labels. */
static void begin_series(Buffer *out, const char *name, const char *label, Text value) {
    buffer_format(out, "%s{%s=\"", name, label);
    for (size_t i = 0; i < value.size; i++) {
        char c = value.data[i];
        if (c == '\\' || c == '"' || c == '\n')
            buffer_add_char(out, '\\');
        buffer_add_char(out, (char)(c == '\n' ? 'n' : c));
    }
    buffer_add_char(out, '"');
}

static void add_series(Buffer *out, const char *name, const char *label, Text value, double number) {
    begin_series(out, name, label, value);
    buffer_format(out, "} %.16g\n", number);
}

/* An amount that a float would round comes as text. */
static double number_in(const Value *map, const char *key) {
    const Value *number = value_get(map, key);
    CLEANUP(memory_release) char *digits = text_duplicate(value_text(number));
    return digits ? strtod(digits, NULL) : value_number(number);
}

static void add_decisions(Buffer *out, const Value *status) {
    const char *name = "callwarden_decisions_total";
    add_family(out, name, "counter", "Decisions since the broker started.");
    for (size_t i = 0; i < COUNT_OF(DECISIONS); i++)
        add_series(out, name, "decision", text_of(DECISIONS[i]),
                   number_in(value_get(status, "decisions"), DECISIONS[i]));

    const Value *refusals = value_get(status, "refusals");
    name = "callwarden_refusals_total";
    add_family(out, name, "counter", "Calls that were denied or held, by code.");
    for (size_t i = 0; value_is(refusals, MSGPACK_OBJECT_MAP) && i < refusals->via.map.size; i++) {
        const msgpack_object_kv *member = &refusals->via.map.ptr[i];
        add_series(out, name, "code", value_text(&member->key), value_number(&member->val));
    }
}

static void add_rules(Buffer *out, const Value *rules) {
    const char *name = "callwarden_rule_decisions_total";
    add_family(out, name, "counter", "Decisions by the rule or limit that caused them.");
    for (size_t i = 0; i < value_count(rules); i++)
        for (size_t k = 0; k < COUNT_OF(DECISIONS); k++) {
            const Value *rule = value_at(rules, i);
            begin_series(out, name, "rule", value_text(value_get(rule, "name")));
            buffer_format(out, ",decision=\"%s\"} %.16g\n", DECISIONS[k], number_in(rule, DECISIONS[k]));
        }
    name = "callwarden_rule_shadow_total";
    add_family(out, name, "counter", "Calls that a rule or limit in shadow would have denied or held.");
    for (size_t i = 0; i < value_count(rules); i++)
        add_series(out, name, "rule", value_text(value_get(value_at(rules, i), "name")),
                   number_in(value_at(rules, i), "noted"));
}

static void add_latency(Buffer *out, const Value *latency) {
    const Value *buckets = value_get(latency, "buckets");
    add_family(out, LATENCY, "histogram", "Time that the broker took to answer, commit included.");
    for (size_t i = 0; i < value_count(buckets); i++)
        buffer_format(out, LATENCY "_bucket{le=\"%.15g\"} %.16g\n",
                      number_in(value_at(buckets, i), "le_us") / 1e6,
                      number_in(value_at(buckets, i), "count"));
    buffer_format(out, LATENCY "_bucket{le=\"+Inf\"} %.16g\n", number_in(latency, "count"));
    buffer_format(out, LATENCY "_sum %.15g\n", number_in(latency, "sum_us") / 1e6);
    buffer_format(out, LATENCY "_count %.16g\n", number_in(latency, "count"));
}

static void add_gauges(Buffer *out, const Value *status) {
    const Value *store = value_get(status, "store");
    Millis started = 0;
    timestamp_from_text(value_text(value_get(status, "started_at")), &started);
    add_gauge(out, "callwarden_pending_approvals", "Calls that wait for a person.",
              number_in(status, "pending"));
    add_gauge(out, "callwarden_oldest_pending_approval_age_seconds",
              "How long the oldest of them has waited; 0 if none waits.",
              number_in(status, "oldest_pending_ms") / 1e3);
    add_gauge(out, "callwarden_connections", "Open connections.", number_in(status, "connections"));
    add_gauge(out, "callwarden_pauses", "Pauses in force.", (double)value_count(value_get(status, "pauses")));
    add_gauge(out, "callwarden_warnings", "Warnings that 'callwarden status' shows.",
              (double)value_count(value_get(status, "warnings")));
    add_gauge(out, "callwarden_shadow_mode", "1 if the policy is not enforced.",
              value_is_true(value_get(status, "shadow")));
    add_gauge(out, "callwarden_audit_head", "The id of the last audit event.",
              number_in(value_get(status, "audit_head"), "id"));
    add_gauge(out, "callwarden_store_bytes", "Size of the store.", number_in(store, "bytes"));
    add_gauge(out, "callwarden_store_wal_bytes", "Size of its write-ahead log.",
              number_in(store, "wal_bytes"));
    add_gauge(out, "callwarden_start_time_seconds", "When the broker started, in Unix time.",
              (double)started / 1e3);
}

/* A limit, over all of its counters. The first three figures are those of the fullest. */
typedef struct Budget {
    char *name;
    double used, max, ratio;
    double counters, exhausted;
} Budget;

static const struct {
    const char *name;
    size_t offset;
    const char *help;
} BUDGET_GAUGES[] = {
    {"callwarden_limit_used", offsetof(Budget, used), "What a limit's fullest counter has used."},
    {"callwarden_limit_max", offsetof(Budget, max), "The maximum of that counter, adjustments included."},
    {"callwarden_limit_used_ratio", offsetof(Budget, ratio), "The share of its maximum that it has used."},
    {"callwarden_limit_counters", offsetof(Budget, counters), "Counters that a limit has in use."},
    {"callwarden_limit_exhausted_counters", offsetof(Budget, exhausted), "Those that are at their maximum."},
};

/* A limit with many counters comes in several parts, one after the other. */
static bool take_limit(void *context, const Value *limit) {
    Buffer *budgets = context;
    Text name = value_text(value_get(limit, "name"));
    if (!budgets->size || !text_is(name, ((Budget *)(budgets->data + budgets->size))[-1].name))
        buffer_add(budgets, &(Budget){text_duplicate(name), .max = number_in(limit, "max")}, sizeof(Budget));
    Budget *budget = (Budget *)(budgets->data + budgets->size) - 1;
    const Value *fullest = value_at(value_get(limit, "counters"), 0);
    double used = number_in(fullest, "used"), max = number_in(fullest, "max");
    double ratio = max > 0 ? used / max : 1;
    if (fullest && ratio >= budget->ratio) {
        budget->used = used;
        budget->max = max;
        budget->ratio = ratio;
    }
    budget->counters += number_in(limit, "counter_count");
    budget->exhausted += number_in(limit, "exhausted");
    return true;
}

static void add_budgets(Buffer *out, Admin *admin) {
    CLEANUP(buffer_deinit) Buffer found = {0};
    group_integer(admin_params(admin), "top", 1);
    admin_visit(admin, "limits", "after", NULL, take_limit, &found);
    const Budget *budgets = (const Budget *)found.data;
    size_t count = found.size / sizeof *budgets;
    for (size_t k = 0; k < COUNT_OF(BUDGET_GAUGES); k++) {
        add_family(out, BUDGET_GAUGES[k].name, "gauge", BUDGET_GAUGES[k].help);
        for (size_t i = 0; i < count; i++)
            add_series(out, BUDGET_GAUGES[k].name, "limit", text_of(budgets[i].name),
                       *(const double *)((const char *)&budgets[i] + BUDGET_GAUGES[k].offset));
    }
    for (size_t i = 0; i < count; i++)
        free(budgets[i].name);
}

bool metrics_collect(Admin *admin, Buffer *out) {
    group_bool(admin_params(admin), "rules", true);
    const Value *status = admin_ask(admin, "status");
    if (!status)
        return false;
    add_decisions(out, status);
    add_rules(out, value_get(status, "rules"));
    add_latency(out, value_get(status, "latency"));
    add_gauges(out, status);
    add_budgets(out, admin);
    return !admin->status;
}
