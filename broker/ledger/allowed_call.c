#include "broker/ledger/allowed_call.h"

#include "broker/audit/details.h"
#include "broker/ledger/counter_key.h"
#include "broker/ledger/labels.h"
#include "broker/policy/tool_entry.h"

static Risk stated_risk(const Value *stated) {
    const Value *irreversible = value_get(stated, "irreversible");
    return (Risk){.amount = NO_AMOUNT,
                  .currency = value_text(value_get(stated, "currency")),
                  .data_class = value_text(value_get(stated, "data_class")),
                  .irreversible = !irreversible                 ? UNSTATED
                                  : value_is_true(irreversible) ? STATED_TRUE
                                                                : STATED_FALSE};
}

static const Value *map_in(const Value *details, const char *key) {
    const Value *value = value_get(details, key);
    return value_is(value, MSGPACK_OBJECT_MAP) ? value : NULL;
}

static TextList labels_in(const Value *details, TextList own, Arena *arena) {
    TextList inherited = value_texts(value_get(details, "inherited_labels"), arena);
    if (!own.count || !inherited.count)
        return own.count ? own : inherited;
    Text *all = arena_new(arena, (own.count + inherited.count) * sizeof *all);
    memcpy(mempcpy(all, own.items, own.count * sizeof *all), inherited.items, inherited.count * sizeof *all);
    return (TextList){all, own.count + inherited.count};
}

AllowedCall allowed_call_of(const Event *event, Arena *arena) {
    const Value *details = audit_value(event->details, arena);
    Call call = {.is_model = text_starts_with(event->type, TEXT("model.")),
                 .tool = event->tool,
                 .request_id = event->request_id,
                 .session_id = event->session_id,
                 .user_id = event->user_id,
                 .agent_id = event->agent_id,
                 .action = event->action,
                 .resource = event->resource,
                 .risk = stated_risk(value_get(details, "risk")),
                 .labels = value_texts(value_get(details, "labels"), arena),
                 .alias = value_text(value_get(details, "alias")),
                 .files = {.cwd = value_text(value_get(details, "cwd")),
                           .home = value_text(value_get(details, "home")),
                           .links = map_in(details, "links"),
                           .folders = map_in(details, "folders")}};
    bool lacks_details = !details || value_get(details, "$cut") || text_is(event->erasure, "erased");
    bool is_masked = value_is_true(value_get(details, "masked")) || event->erasure.data;
    bool is_lost = text_is(event->erasure, "erased") || text_starts_with(event->args, TEXT("{\"$cut\":"));
    return (AllowedCall){call,
                         {.amount = event->amount, .currency = event->currency},
                         labels_in(details, call.labels, arena),
                         is_lost                      ? HIDDEN_ALL
                         : is_masked || lacks_details ? HIDDEN_MASKED
                                                      : HIDDEN_NONE,
                         lacks_details,
                         is_lost ? NO_TEXT : event->args};
}

static bool tests_arguments(const Condition *condition) {
    return condition && (condition->arg_count || condition_tests_files(condition));
}

static bool reads_arguments(const Policy *policy, const Clause *limit) {
    return policy_has_tool_entries(policy) || limit_is_by_arguments(limit) || tests_arguments(limit->when) ||
           tests_arguments(limit->unless);
}

/* Parsing is most of what a recount costs, and most limits have no need of it. */
static void read_arguments(AllowedCall *allowed, Arena *arena) {
    if (!allowed->args_json.data)
        return;
    allowed->call.args = audit_value(allowed->args_json, arena);
    allowed->args_json = NO_TEXT;
    if (!allowed->call.args)
        allowed->hidden = HIDDEN_ALL;
}

/* The policy's reading of the amount, or else the one that the call was allowed with. */
static Risk assess(const Policy *policy, const AllowedCall *allowed, bool *is_hidden, Arena *arena) {
    TextList leaves;
    Risk risk = policy_assess(policy, &allowed->call, arena, &leaves);
    *is_hidden = allowed->hidden != HIDDEN_NONE &&
                 policy_risk_is_hidden(policy, &allowed->call, allowed->hidden, arena);
    if (*is_hidden || risk.amount == NO_AMOUNT)
        risk.amount = allowed->judged.amount;
    if (*is_hidden || !risk.currency.data)
        risk.currency = allowed->judged.currency;
    return risk;
}

/* A row lists inherited labels only if a rule asked for them, so those of its request are tried as well. */
static bool may_apply(Ledger *ledger, const Policy *policy, const Clause *limit, const AllowedCall *allowed,
                      const Risk *risk) {
    Clause known = *limit;
    Condition when = limit->when ? *limit->when : (Condition){0};
    if (limit->when && allowed->lacks_details) {
        when.labels = when.data_classes = (TextList){0};
        when.irreversible = UNSTATED;
        known.when = &when;
    }
    const Call *call = &allowed->call;
    return clause_may_apply(policy, &known, call, risk, allowed->labels, allowed->hidden, &ledger->arena) ||
           (when.labels.count && clause_may_apply(policy, &known, call, risk, ledger_labels(ledger, call),
                                                  allowed->hidden, &ledger->arena));
}

static bool key_is_hidden(const Clause *limit, const AllowedCall *allowed) {
    if (allowed->hidden == HIDDEN_NONE || !limit_is_by_arguments(limit))
        return false;
    bool is_hidden = allowed->hidden == HIDDEN_ALL || limit->per & 1U << PER_ARGS;
    for (size_t i = 0; i < limit->per_arg_count && !is_hidden; i++)
        is_hidden = argument_is_masked(&limit->per_args[i], allowed->call.args);
    return is_hidden;
}

/* A call with several values for the argument would be refused today, and has no counter. */
static bool find_key(Ledger *ledger, const Clause *limit, const AllowedCall *allowed, LimitShare *share) {
    const Call *call = &allowed->call;
    Arena *arena = &ledger->arena;
    Text unfit;
    share->is_hidden = key_is_hidden(limit, allowed);
    share->key = share->is_hidden
                     ? hidden_counter_key(limit, call, arena)
                     : text_copy(arena, counter_key(ledger, limit, call, &(Digested){call->args}, &unfit));
    return share->key.data;
}

bool ledger_share_of_limit(Ledger *ledger, const Policy *policy, const Clause *limit, AllowedCall *allowed,
                           LimitShare *share) {
    Arena *arena = &ledger->arena;
    if (!clause_may_concern(limit, &allowed->call))
        return false;
    if (reads_arguments(policy, limit))
        read_arguments(allowed, arena);
    bool amount_is_hidden;
    Risk risk = assess(policy, allowed, &amount_is_hidden, arena);
    bool is_unknown = amount_is_hidden && risk.amount == NO_AMOUNT;
    if (is_unknown)
        risk.amount = limit->kind == CLAUSE_MAX_AMOUNT ? limit->maximum : AMOUNT_MAX;
    if (!may_apply(ledger, policy, limit, allowed, &risk))
        return false;
    *share = (LimitShare){.cost = 1};
    if (limit->kind == CLAUSE_MAX_AMOUNT) {
        if (limit->currency.data && risk.currency.data && !text_equal_folded(limit->currency, risk.currency))
            return false;
        share->cost = risk.amount == NO_AMOUNT ? 0 : risk.amount;
        share->currency =
            charge_currency(text_or(limit->currency, risk.currency), is_unknown ? 0 : share->cost, arena);
    }
    return find_key(ledger, limit, allowed, share);
}
