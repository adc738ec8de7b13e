#include "broker/audit/details.h"
#include "broker/audit/digest.h"
#include "broker/ledger/ledger.h"
#include "broker/ledger/limit_rows.h"
#include "broker/ledger/recount.h"

#include <stdlib.h>
#include <sys/utsname.h>

void active_policy_free(ActivePolicy *active) {
    if (!active)
        return;
    policy_free(active->policy);
    arena_deinit(&active->arena);
    free(active);
}

static ActivePolicy *active_policy_new(Policy *policy, Millis now, const char *host) {
    ActivePolicy *active = memory_new(sizeof *active);
    arena_init(&active->arena);
    struct utsname system = {0};
    uname(&system);
    active->policy = policy;
    active->limit_ids = arena_new(&active->arena, policy->clause_count * sizeof *active->limit_ids);
    active->load = (Load){.time = now,
                          .host = text_copy(&active->arena, text_of(host ? host : system.nodename)),
                          .policy = sha256_in_hex(policy->bytes, &active->arena)};
    return active;
}

bool ledger_had_policy(Ledger *ledger) {
    return ledger->active ? ledger->active->policy->source.data != NULL
                          : store_last_had_policy(ledger->store);
}

static const LimitRow *plan_adoption(Ledger *ledger, const Policy *policy, Adoption *adoption) {
    Outline old = ledger->active ? ledger->active->policy->outline : policy->outline;
    *adoption = (Adoption){sha256_in_hex(policy->bytes, &ledger->arena),
                           outline_compare(old, policy->outline, &ledger->arena)};
    return ledger_plan_limit_rows(ledger, policy, adoption);
}

Adoption ledger_preview(Ledger *ledger, const Policy *policy) {
    Adoption adoption;
    plan_adoption(ledger, policy, &adoption);
    return adoption;
}

static void log_adoption(Ledger *ledger, const Adoption *adoption, const Author *author) {
    Details details = {0};
    details_add_texts(&details, "reset_limits", adoption->reset_limits, &ledger->arena);
    details_add_texts(&details, "recounted_limits", adoption->recounted_limits, &ledger->arena);
    details_add_flag(&details, "shadow_mode", ledger->settings.shadow);
    Event event = event_of_type(TEXT("policy.loaded"));
    event.actor = author->by;
    event.reason = author->note;
    event.details = details_to_json(&details, &ledger->arena);
    ledger_log(ledger, &event, author->caller);
}

Adoption ledger_adopt(Ledger *ledger, Policy *policy, const Author *author) {
    bool is_worth_an_event =
        ledger->active || policy->source.data || ledger->settings.shadow || ledger_had_policy(ledger);
    Adoption adoption;
    const LimitRow *planned = plan_adoption(ledger, policy, &adoption);
    ActivePolicy *active = active_policy_new(policy, ledger->now, ledger->settings.host);
    if (ledger->active != ledger->committed)
        active_policy_free(ledger->active);
    ledger->active = active;
    active->digest_key = store_digest_key(ledger->store);
    store_add_load(ledger->store, &active->load, policy->source);
    if (is_worth_an_event)
        log_adoption(ledger, &adoption, author);
    ledger_save_limit_rows(ledger, planned);
    /* One step is the whole recount of a short history. */
    if (adoption.recounted_limits.count && store_claim_maintenance(ledger->store))
        ledger_recount(ledger);
    ledger_remind(ledger, ledger->now);
    ledger->must_sync = true;
    return adoption;
}
