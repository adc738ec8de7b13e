#include "broker/audit/digest.h"
#include "broker/ledger/approvals.h"
#include "broker/ledger/flush.h"
#include "broker/ledger/history.h"
#include "broker/ledger/pauses.h"
#include "broker/methods/methods.h"
#include "proto/wire/limits.h"

enum {
    /* Past the size that the log is cut back to whenever it starts over. */
    WORRYING_WAL_BYTES = 40 << 20,
    WORRYING_CLOCK_LEAD_MS = 60000,
    ROLLOUT_MS = 24 * 60 * 60 * 1000,
};

static void group_time(Group *map, const char *key, Millis time) {
    char room[TIME_TEXT_SIZE];
    group_text(map, key, timestamp_to_text(time, room));
}

static void pack_pauses(Buffer *out, const Pauses *pauses) {
    pack_array(out, pauses->count);
    for (size_t i = 0; i < pauses->count; i++) {
        const Pause *pause = &pauses->items[i];
        Group map = group_begin_map(out);
        group_text(&map, "scope", pause->scope);
        pack_text(group_key(&map, "value"), pause->pattern.size ? pause->pattern : NO_TEXT);
        group_time(&map, "since", pause->since);
        pack_text(group_key(&map, "by"), pause->by);
        pack_text(group_key(&map, "note"), pause->note);
        group_end(&map);
    }
}

/*
 * A host that is gone for good keeps its last policy for ever, and looks like one that is idle. So a day
 * after the newest load, only the hosts that lack the newest policy go on warning, each for itself.
 */
static bool hosts_agree(const Ledger *ledger, const StoreStatus *store) {
    for (const Load *load = store->hosts; load < store->hosts + store->host_count; load++) {
        if (!text_equal(load->policy, ledger->active->load.policy))
            return false;
        if (ledger->now - store->hosts[0].time > ROLLOUT_MS)
            break;
    }
    return true;
}

static void pack_hosts(Buffer *out, const StoreStatus *store) {
    Group hosts = group_begin_array(out);
    for (const Load *load = store->hosts; load < store->hosts + store->host_count; load++) {
        Group host = group_begin_map(group_item(&hosts));
        group_text(&host, "host", load->host);
        pack_text(group_key(&host, "policy"), load->policy);
        group_time(&host, "loaded_at", load->time);
        group_end(&host);
    }
    group_end(&hosts);
}

static void pack_store(Group *status, Ledger *ledger, const StoreStatus *found) {
    Group head = group_begin_map(group_key(status, "audit_head"));
    group_integer(&head, "id", ledger->head.id);
    pack_text(group_key(&head, "hash"),
              ledger->head.id ? hash_to_hex(&ledger->head.hash, &ledger->arena) : NO_TEXT);
    group_end(&head);
    Group store = group_begin_map(group_key(status, "store"));
    group_string(&store, "kind", found->kind);
    group_integer(&store, "bytes", found->size.bytes);
    group_integer(&store, "wal_bytes", found->size.wal_bytes);
    group_end(&store);
}

static void warn_if(Group *warnings, bool holds, const char *warning) {
    if (holds)
        pack_text(group_item(warnings), text_of(warning));
}

static void pack_warnings(Buffer *out, const Service *service, const StoreStatus *store) {
    const Ledger *ledger = service->ledger;
    Group warnings = group_begin_array(out);
    warn_if(
        &warnings, ledger->settings.shadow,
        "SHADOW MODE: the policy is not enforced. Calls that it would refuse or hold are noted, and run.");
    warn_if(&warnings, service->starts_without_policy && ledger->active->policy->source.data,
            "The broker was started with --no-policy: remove that, or a restart drops the policy.");
    warn_if(&warnings, !ledger->active->policy->source.data,
            "There is no policy: only the workers' own options are enforced.");
    warn_if(&warnings, service->workers_have_admin,
            "Workers have admin access: they can open the admin socket and approve their own calls. Run them "
            "as another OS user.");
    warn_if(&warnings, store->size.wal_bytes > WORRYING_WAL_BYTES,
            "The write-ahead log (WAL) is growing: an outside reader is probably holding a query open.");
    warn_if(&warnings, ledger->now - clock_millis(CLOCK_REALTIME) > WORRYING_CLOCK_LEAD_MS,
            "The clock is behind the store's time, which never goes back.");
    warn_if(&warnings, !hosts_agree(ledger, store), "Hosts run different policies.");
    group_end(&warnings);
}

static void pack_settings(Group *status, const Service *service) {
    const Ledger *ledger = service->ledger;
    const Load *load = &ledger->active->load;
    group_string(status, "version", CALLWARDEN_VERSION);
    group_integer(status, "protocol", PROTOCOL_VERSION);
    group_text(status, "host", load->host);
    group_time(status, "started_at", service->started_at);
    pack_text(group_key(status, "policy"), load->policy);
    Text file = text_of(service->policy_path);
    pack_text(group_key(status, "policy_file"), load->policy.data && text_is_utf8(file) ? file : NO_TEXT);
    Value retain =
        ledger->settings.retain ? value_of_integer(ledger->settings.retain) : value_of_text(NO_TEXT);
    group_value(status, "retain_ms", &retain);
    group_bool(status, "shadow", ledger->settings.shadow);
    group_bool(status, "workers_have_admin", service->workers_have_admin);
}

static Millis longest_wait(Ledger *ledger) {
    CLEANUP(rows_deinit) Rows rows = ledger_approvals(ledger, NO_TEXT, STATUS_PENDING, 0, MAX_PAGE_ROWS);
    for (Approval approval; ledger_next_approval(ledger, &rows, &approval);)
        if (approval.status == STATUS_PENDING)
            return ledger->now > approval.opened_at ? ledger->now - approval.opened_at : 0;
    return 0;
}

bool method_status(Rpc *rpc) {
    bool wants_rules = params_flag(&rpc->params, "rules", false);
    if (!params_close(&rpc->params))
        return false;
    Group *status = &rpc->result;
    Ledger *ledger = rpc->ledger;
    ledger_check_health(ledger);
    StoreStatus store = ledger_store_status(ledger);
    pack_settings(status, rpc->service);
    group_string(status, "sync", store.flushes_every_answer ? "always" : "approvals");
    meters_pack(status, &rpc->service->meters);
    if (wants_rules)
        meters_pack_rules(status, &rpc->service->meters, ledger->active->policy);
    group_integer(status, "pending", store.pending_approvals);
    group_integer(status, "oldest_pending_ms", store.pending_approvals ? longest_wait(ledger) : 0);
    pack_pauses(group_key(status, "pauses"), ledger_pauses(ledger));
    pack_store(status, ledger, &store);
    pack_hosts(group_key(status, "hosts"), &store);
    pack_warnings(group_key(status, "warnings"), rpc->service, &store);
    return true;
}
