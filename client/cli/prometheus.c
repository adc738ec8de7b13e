#include "client/cli/prometheus.h"

#include "proto/base/timestamp.h"

#include <inttypes.h>
#include <stdio.h>

#define LATENCY "callwarden_latency_seconds"

static void print_family(const char *name, const char *type, const char *help) {
    printf("# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void print_gauge(const char *name, const char *help, int64_t value) {
    print_family(name, "gauge", help);
    printf("%s %" PRId64 "\n", name, value);
}

static int64_t integer_in(const Value *map, const char *key) {
    return value_integer(value_get(map, key));
}

static double seconds_in(const Value *map, const char *key_of_microseconds) {
    return value_number(value_get(map, key_of_microseconds)) / 1e6;
}

static void print_decisions(const Value *decisions) {
    static const char *const KINDS[] = {"allow", "deny", "escalate"};
    print_family("callwarden_decisions_total", "counter", "Decisions since the broker started.");
    for (size_t i = 0; i < COUNT_OF(KINDS); i++)
        printf("callwarden_decisions_total{decision=\"%s\"} %" PRId64 "\n", KINDS[i],
               integer_in(decisions, KINDS[i]));
}

static void print_latency(const Value *latency) {
    const Value *buckets = value_get(latency, "buckets");
    print_family(LATENCY, "histogram", "Time that the broker took to answer, commit included.");
    for (size_t i = 0; i < value_count(buckets); i++) {
        const Value *bucket = value_at(buckets, i);
        if (value_get(bucket, "le_us"))
            printf(LATENCY "_bucket{le=\"%.15g\"} %" PRId64 "\n", seconds_in(bucket, "le_us"),
                   integer_in(bucket, "count"));
    }
    printf(LATENCY "_bucket{le=\"+Inf\"} %" PRId64 "\n", integer_in(latency, "count"));
    printf(LATENCY "_sum %.15g\n", seconds_in(latency, "sum_us"));
    printf(LATENCY "_count %" PRId64 "\n", integer_in(latency, "count"));
}

void print_metrics(const Value *status) {
    const Value *store = value_get(status, "store");
    Millis started = 0;
    timestamp_from_text(value_text(value_get(status, "started_at")), &started);
    print_decisions(value_get(status, "decisions"));
    print_latency(value_get(status, "latency"));
    print_gauge("callwarden_pending_approvals", "Calls that wait for a person.",
                integer_in(status, "pending"));
    print_gauge("callwarden_connections", "Open connections.", integer_in(status, "connections"));
    print_gauge("callwarden_pauses", "Pauses in force.", (int64_t)value_count(value_get(status, "pauses")));
    print_gauge("callwarden_warnings", "Warnings that 'callwarden status' shows.",
                (int64_t)value_count(value_get(status, "warnings")));
    print_gauge("callwarden_audit_head", "The id of the last audit event.",
                integer_in(value_get(status, "audit_head"), "id"));
    print_gauge("callwarden_store_bytes", "Size of the store.", integer_in(store, "bytes"));
    print_gauge("callwarden_store_wal_bytes", "Size of its write-ahead log.", integer_in(store, "wal_bytes"));
    print_gauge("callwarden_start_time_seconds", "When the broker started, in Unix time.", started / 1000);
}
