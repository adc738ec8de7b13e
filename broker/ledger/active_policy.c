#include "broker/audit/details.h"
#include "broker/audit/digest.h"
#include "broker/decide/answer.h"
#include "broker/ledger/ledger.h"
#include "broker/store/limits.h"

#include <inttypes.h>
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
                          .policy = source_digest(policy->bytes, &active->arena)};
    return active;
}

/* All that gives a limit's counters their meaning. The maximum is not part of it. */
static Text shape_of(const Clause *limit, Arena *arena) {
    Text currency = text_lower(arena, limit->currency);
    return text_format(arena, "%s per %u window %" PRId64 " %.*s", limit_kind(limit), limit->per,
                       limit->window, TEXT_ARGS(currency));
}

static TextList enrol_limits(Ledger *ledger, ActivePolicy *active) {
    const Policy *policy = active->policy;
    Text *fresh = arena_new(&ledger->arena, policy->clause_count * sizeof *fresh);
    size_t fresh_count = 0;
    for (size_t i = 0; i < policy->clause_count; i++) {
        const Clause *limit = &policy->clauses[i];
        if (limit->kind == CLAUSE_RULE)
            continue;
        Text shape = shape_of(limit, &ledger->arena), known_shape = NO_TEXT;
        int64_t id = store_find_limit(ledger->store, limit->name, &ledger->arena, &known_shape);
        if (!text_equal(shape, known_shape)) {
            id = store_next_limit_id(ledger->store);
            fresh[fresh_count++] = limit->name;
        }
        store_save_limit(ledger->store, id, limit->name, shape, limit->kind == CLAUSE_MAX_AMOUNT,
                         active->load.key);
        active->limit_ids[i] = id;
    }
    return (TextList){fresh, fresh_count};
}

bool ledger_had_policy(Ledger *ledger) {
    return ledger->active ? ledger->active->policy->source.data != NULL
                          : store_last_had_policy(ledger->store);
}

Adoption ledger_preview(Ledger *ledger, const Policy *policy) {
    Outline old = ledger->active ? ledger->active->policy->outline : policy->outline;
    return (Adoption){source_digest(policy->source, &ledger->arena),
                      outline_compare(old, policy->outline, &ledger->arena)};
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
    Adoption adoption = ledger_preview(ledger, policy);
    ActivePolicy *active = active_policy_new(policy, ledger->now, ledger->settings.host);
    if (ledger->active != ledger->committed)
        active_policy_free(ledger->active);
    ledger->active = active;
    store_add_load(ledger->store, &active->load, policy->source);
    adoption.reset_limits = enrol_limits(ledger, active);
    if (is_worth_an_event)
        log_adoption(ledger, &adoption, author);
    ledger->must_sync = true;
    return adoption;
}
