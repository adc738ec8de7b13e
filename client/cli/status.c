#include "client/cli/ask.h"
#include "client/cli/commands.h"
#include "client/cli/prometheus.h"
#include "client/cli/rows.h"

#include <inttypes.h>

static void show_broker(Buffer *out, const Value *status, const char *key) {
    buffer_format(out, "%.*s on %.*s, since %.*s", TEXT_ARGS(value_text(value_get(status, key))),
                  TEXT_ARGS(value_text(value_get(status, "host"))),
                  TEXT_ARGS(value_text(value_get(status, "started_at"))));
}

static void show_policy(Buffer *out, const Value *status, const char *key) {
    Text none = TEXT("none: only the workers' own options are enforced");
    buffer_add_text(out, text_or(value_text(value_get(status, key)), none));
}

static void show_decisions(Buffer *out, const Value *status, const char *key) {
    const Value *decisions = value_get(status, key);
    buffer_format(out, "%" PRId64 " allowed, %" PRId64 " denied, %" PRId64 " escalated",
                  value_integer(value_get(decisions, "allow")), value_integer(value_get(decisions, "deny")),
                  value_integer(value_get(decisions, "escalate")));
}

static void show_latency(Buffer *out, const Value *status, const char *key) {
    const Value *latency = value_get(status, key);
    int64_t count = value_integer(value_get(latency, "count"));
    if (count)
        buffer_format(out, "%" PRId64 " µs", value_integer(value_get(latency, "sum_us")) / count);
}

static void show_head(Buffer *out, const Value *status, const char *key) {
    const Value *head = value_get(status, key);
    if (value_integer(value_get(head, "id")))
        buffer_format(out, "event %" PRId64 ", %.*s", value_integer(value_get(head, "id")),
                      TEXT_ARGS(value_text(value_get(head, "hash"))));
}

static void add_bytes(Buffer *out, const Value *bytes) {
    static const char *const UNITS[] = {"KiB", "MiB", "GiB", "TiB"};
    double size = value_number(bytes) / 1024;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < COUNT_OF(UNITS); unit++)
        size /= 1024;
    buffer_format(out, "%.1f %s", size, UNITS[unit]);
}

static void show_store(Buffer *out, const Value *status, const char *key) {
    const Value *store = value_get(status, key);
    buffer_format(out, "%.*s, ", TEXT_ARGS(value_text(value_get(store, "kind"))));
    add_bytes(out, value_get(store, "bytes"));
    if (value_integer(value_get(store, "wal_bytes"))) {
        buffer_add_text(out, TEXT(" and a log of "));
        add_bytes(out, value_get(store, "wal_bytes"));
    }
}

static void show_retention(Buffer *out, const Value *status, const char *key) {
    char room[TIME_TEXT_SIZE];
    Millis span = value_integer(value_get(status, key));
    buffer_format(out, "kept for %s", span > 0 ? duration_to_text(span, room).data : "ever");
}

static const Field SUMMARY[] = {
    {"Broker", "version", show_broker},
    {"Policy", "policy", show_policy},
    {"Policy file", "policy_file", show_plain},
    {"Connections", "connections", show_plain},
    {"Decisions", "decisions", show_decisions},
    {"Mean latency", "latency", show_latency},
    {"Pending approvals", "pending", show_plain},
    {"Audit head", "audit_head", show_head},
    {"Store", "store", show_store},
    {"Synced to disk", "sync", show_plain},
    {"History", "retain_ms", show_retention},
    {0},
};

static const Field PAUSES[] = {
    {"PAUSED", "scope", show_plain}, {"VALUE", "value", show_plain},   {"SINCE (UTC)", "since", show_time},
    {"BY", "by", show_plain, 24},    {"NOTE", "note", show_plain, 60}, {0},
};

static const Field HOSTS[] = {
    {"HOST", "host", show_plain},
    {"POLICY", "policy", show_plain},
    {"LOADED (UTC)", "loaded_at", show_time},
    {0},
};

static void print_status(const Value *status) {
    const Value *hosts = value_get(status, "hosts"), *warnings = value_get(status, "warnings");
    if (value_is_true(value_get(status, "shadow")))
        print_coloured(COLOUR_RED, "*** SHADOW MODE: THE POLICY IS NOT ENFORCED ***");
    print_fields(SUMMARY, status);
    print_section(PAUSES, value_get(status, "pauses"));
    if (value_count(hosts) > 1)
        print_section(HOSTS, hosts);
    if (value_count(warnings))
        putchar('\n');
    for (size_t i = 0; i < value_count(warnings); i++)
        print_coloured(COLOUR_YELLOW, "Warning: %.*s", TEXT_ARGS(value_text(value_at(warnings, i))));
}

static int print_metrics(Admin *admin) {
    CLEANUP(buffer_deinit) Buffer metrics = {0};
    if (metrics_collect(admin, &metrics))
        fputs(buffer_string(&metrics), stdout);
    return admin->status;
}

static int status(const Invocation *invocation) {
    bool prometheus = option_given(invocation, "prometheus");
    if (prometheus && invocation->json)
        return usage_error(invocation, "give either --json or --prometheus");
    CLEANUP(admin_deinit) Admin admin;
    admin_init(&admin, invocation);
    if (prometheus)
        return print_metrics(&admin);
    const Value *result = admin_ask(&admin, "status");
    if (!result)
        return admin.status;
    if (invocation->json)
        print_json(result);
    else
        print_status(result);
    return EXIT_DONE;
}

const Command STATUS_COMMAND = {
    .name = "status",
    .summary = "Show how the broker is doing",
    .options = OPTIONS({"prometheus", OPTION_FLAG, NULL, "Print metrics in the Prometheus text format"}),
    .shared_options = ADMIN_OPTIONS,
    .run = status,
};
