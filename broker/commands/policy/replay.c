#include "broker/commands/policy/replay.h"

#include "broker/audit/details.h"
#include "broker/commands/policy/command.h"
#include "broker/ledger/agents.h"
#include "broker/ledger/approvals.h"
#include "broker/ledger/budgets.h"
#include "broker/ledger/grants.h"
#include "broker/methods/recorded.h"

#include <inttypes.h>
#include <stdlib.h>

static Text replayed_id(Replay *replay, Text recorded) {
    return id_map_get(replay->ids, recorded, &replay->ledger->arena);
}

static Text id_text(Replay *replay, int64_t id) {
    return text_format(&replay->ledger->arena, "%" PRId64, id);
}

static bool had_code(const Event *event, Code code) {
    return text_equal(event->code, code_name(code));
}

static void refer_to_approvals(Replay *replay, Recorded *recorded) {
    const Event *event = recorded->event;
    Call *call = &recorded->check.call;
    Text named = value_text(value_get(recorded->details, "approval_named"));
    if (had_code(event, CODE_APPROVAL_NOT_FOUND))
        call->approval_id = named;
    else if (!recorded->masked || text_equal(named, event->approval_id))
        call->approval_id = replayed_id(replay, named);
    /*
     * Open an approval only if the recorded call did. Any other would never be decided, and enough of them
     * would fill the queue.
     */
    call->open_approval = event->approval_id.data && had_code(event, CODE_APPROVAL_REQUIRED);
}

static void remember_ids(Replay *replay, const Event *event, const Ruling *ruling) {
    const Verdict *verdict = &ruling->verdict;
    if (verdict->code == CODE_APPROVAL_REQUIRED && verdict->approval &&
        had_code(event, CODE_APPROVAL_REQUIRED))
        id_map_set(replay->ids, event->approval_id, verdict->approval->id);
    bool settles = false;
    for (size_t i = 0; i < verdict->finding_count; i++)
        settles |= verdict->findings[i].clause->settle;
    if (settles && !verdict->code)
        id_map_set(replay->ids, id_text(replay, event->id), id_text(replay, ruling->event_id));
}

static bool is_unsure(const Replay *replay, Text name) {
    const Policy *policy = replay->ledger->active->policy;
    for (size_t i = 0; name.data && i < policy->clause_count; i++)
        if (replay->unsure[i] && text_equal(policy->clauses[i].name, name))
            return true;
    return false;
}

static void note_doubts(Replay *replay, TextList doubts, bool is_reported) {
    const Policy *policy = replay->ledger->active->policy;
    for (size_t i = 0; doubts.count && i < policy->clause_count; i++) {
        const Clause *clause = &policy->clauses[i];
        if (!text_list_has(doubts, clause->name))
            continue;
        replay->unsure[i] |= clause->kind != CLAUSE_RULE && !limit_is_by_arguments(clause);
        replay->report->clauses[i].met |= is_reported;
    }
}

static Text cause_of(const Verdict *verdict) {
    return verdict->cause ? verdict->cause->clause->name : NO_TEXT;
}

/* Names the masked or cut data that the decision depends on. Absent if there is none. */
static Text hidden_cause(const Recorded *recorded, const Reconstruction *rebuilt, const Verdict *verdict) {
    if (rebuilt->plan.refusal)
        return NO_TEXT;
    if (recorded->incomplete)
        return TEXT("(options were cut)");
    if (rebuilt->risk_is_hidden)
        return TEXT("(amount or currency)");
    bool denied_anyway = verdict->code && code_step(verdict->code) <= STEP_LIMITS &&
                         !text_list_has(rebuilt->doubts, cause_of(verdict));
    return rebuilt->doubts.count && !denied_anyway ? rebuilt->doubts.items[0] : NO_TEXT;
}

/*
 * Masked calls look alike, so another may have taken the approval, or the use of a grant, that this one had.
 */
static bool was_taken(Replay *replay, const Event *event) {
    Text id = replayed_id(replay, text_or(event->approval_id, event->grant_id));
    if (!id.data)
        return false;
    const Approval *approval = ledger_find_approval(replay->ledger, id);
    if (approval)
        return approval->used_at != NO_NUMBER;
    const Grant *grant = ledger_find_grant(replay->ledger, id);
    return grant && allowance_is_empty(grant->free);
}

/* Returns a reason to doubt that the decision really changes, or an absent text if the change is certain. */
static Text doubt_about_change(Replay *replay, const Recorded *recorded, const Verdict *verdict) {
    const Event *event = recorded->event;
    if (recorded->masked && text_has_mask(event->resource) &&
        (verdict->code == CODE_POLICY_NO_MATCHING_PERMISSION ||
         had_code(event, CODE_POLICY_NO_MATCHING_PERMISSION)))
        return TEXT("(resource)");
    if (is_unsure(replay, event->rule))
        return event->rule;
    if (verdict->code != CODE_APPROVAL_REQUIRED)
        return NO_TEXT;
    Text consent = text_or(event->approval_id, event->grant_id);
    bool is_lost = replay->is_partial && (consent.data ? !replayed_id(replay, consent).data
                                                       : had_code(event, CODE_MAX_CALLS_EXCEEDED));
    bool is_untraceable =
        recorded->masked && ((verdict->is_past_max_calls && had_code(event, CODE_MAX_CALLS_EXCEEDED)) ||
                             (consent.data && was_taken(replay, event)));
    return is_lost || is_untraceable ? TEXT("(an earlier approval)") : NO_TEXT;
}

static void compare(Replay *replay, const Recorded *recorded, const Reconstruction *rebuilt,
                    const Verdict *verdict) {
    const Event *event = recorded->event;
    Text decision = decision_name(code_decision(verdict->code)),
         doubt = hidden_cause(recorded, rebuilt, verdict);
    /*
     * A replay does not rebuild the queue of pending approvals, so a refusal for a full queue is no change.
     */
    bool is_same = text_equal(decision, event->decision) ||
                   (verdict->code == CODE_APPROVAL_REQUIRED && had_code(event, CODE_APPROVAL_QUEUE_FULL));
    if (!doubt.data && !is_same)
        doubt = doubt_about_change(replay, recorded, verdict);
    Text old_cause = text_or(event->rule, event->code),
         new_cause = text_or(cause_of(verdict), code_name(verdict->code));
    if (doubt.data)
        report_change(replay->report, event, NO_TEXT, doubt);
    else if (!is_same)
        report_change(replay->report, event, decision, text_or(new_cause, old_cause));
}

static void replay_call(Replay *replay, const Event *event) {
    Ledger *ledger = replay->ledger;
    bool is_reported = event->time >= replay->since;
    if (is_reported)
        report_call(replay->report, event);
    /* A pause or a revoked agent refuses the call under any policy. */
    if (had_code(event, CODE_PAUSED) || had_code(event, CODE_POLICY_AGENT_INACTIVE))
        return;
    Recorded recorded = recorded_call(event, &ledger->arena);
    ledger_identify(ledger, &recorded.check.call);
    recorded.check.past = (Past){replay->history, event->id};
    refer_to_approvals(replay, &recorded);
    Reconstruction rebuilt = recorded_plan(ledger, &recorded);
    recorded.check.dry_run = recorded.incomplete && event->code.data;
    Ruling ruling = ledger_follow_plan(ledger, &recorded.check, rebuilt.plan);
    remember_ids(replay, event, &ruling);
    note_doubts(replay, rebuilt.doubts, is_reported);
    if (is_reported) {
        report_usage(replay->report, &ruling);
        compare(replay, &recorded, &rebuilt, &ruling.verdict);
    }
}

static void replay_settlement(Replay *replay, const Event *event) {
    Text id = replayed_id(replay, id_text(replay, event->parent_id));
    if (id.data)
        ledger_finish(replay->ledger,
                      &(Finish){strtoll(id.data, NULL, 10), true, event->amount, .caller = THE_BROKER});
}

static void replay_answer(Replay *replay, const Event *event, Status status) {
    Text id = replayed_id(replay, event->approval_id);
    Approval *approval = id.data ? ledger_find_approval(replay->ledger, id) : NULL;
    if (!approval || !status_can_become(approval->status, status))
        return;
    Arena *arena = &replay->ledger->arena;
    approval->approved_by = value_texts(value_get(audit_value(event->details, arena), "approved_by"), arena);
    ledger_move_approval(replay->ledger, approval, status, &(Author){THE_BROKER});
}

static void replay_grant(Replay *replay, const Event *event) {
    Arena *arena = &replay->ledger->arena;
    const Value *details = audit_value(event->details, arena), *uses = value_get(details, "uses");
    Grant terms = {
        .request_id = event->request_id,
        .session_id = event->session_id,
        .tiers = value_texts(value_get(details, "tiers"), arena),
        .tools = value_texts(value_get(details, "tools"), arena),
        .agents = value_texts(value_get(details, "agents"), arena),
        .given = {uses ? value_integer(uses) : NO_NUMBER, event->amount},
        .currency = event->currency,
    };
    Millis ttl = value_integer(value_get(details, "ttl_ms"));
    Author author = {THE_BROKER, .person = value_text(value_get(details, "person"))};
    if (terms.tiers.count)
        id_map_set(
            replay->ids, event->grant_id,
            ledger_grant(replay->ledger, ledger_draft_grant(replay->ledger, terms, ttl, &author), &author));
    else
        replay->is_partial = true; /* its terms were cut */
}

static void replay_revocation(Replay *replay, const Event *event) {
    Text id = replayed_id(replay, event->grant_id);
    const Grant *grant = id.data ? ledger_find_grant(replay->ledger, id) : NULL;
    if (grant && grant->status == STATUS_ACTIVE)
        ledger_end_grant(replay->ledger, grant, STATUS_REVOKED, &(Author){THE_BROKER});
}

/* Replays only the actions of workers and people. The ledger works out their consequences again. */
void replay_event(Replay *replay, const Event *event) {
    arena_clear(&replay->ledger->arena);
    if (event->approval_id.data)
        rehearsal_advance(replay->ledger, event->time);
    else
        ledger_begin_at(replay->ledger, event->time);

    if (event->decision.data)
        replay_call(replay, event);
    else if (event->parent_id != NO_NUMBER && event->amount != NO_AMOUNT)
        replay_settlement(replay, event);
    else if (text_is(event->type, "approval.approved"))
        replay_answer(replay, event, STATUS_APPROVED);
    else if (text_is(event->type, "approval.rejected"))
        replay_answer(replay, event, STATUS_REJECTED);
    else if (text_is(event->type, "approval.revoked"))
        replay_answer(replay, event, STATUS_REVOKED);
    else if (text_is(event->type, "limit.adjusted") || text_is(event->type, "limit.reset"))
        ledger_repeat_limit_change(replay->ledger, event);
    else if (text_is(event->type, "grant.created"))
        replay_grant(replay, event);
    else if (text_is(event->type, "grant.revoked"))
        replay_revocation(replay, event);
}
