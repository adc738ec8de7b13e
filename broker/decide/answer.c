#include "broker/decide/answer.h"

#include "broker/policy/match/path.h"
#include "proto/wire/limits.h"

#include <inttypes.h>

#define DO_NOT_RETRY "Do not retry this call."
#define ASK_AGAIN "Retry without that approval to ask for a new one."
#define CODE(name, step, reason, advice) [CODE_##name] = {#name, STEP_##step, reason, advice}

static const struct {
    const char *name;
    Step step;
    const char *reason;
    const char *advice; /* for the model */
} CODES[] = {
    CODE(TOOL_NAME_INVALID, NAME, "Tool name is not 1 to 128 of A-Z a-z 0-9 _ . : / -",
         "Use the tool's exact name."),
    CODE(PAUSED, PAUSE, "Paused by an operator",
         "Stop, and tell the user. It will work again when an operator resumes it."),
    CODE(TOOL_NOT_ALLOWED, ALLOW, "Tool not in allow list", "Do not retry this tool."),
    CODE(TOOL_DENIED, DENY, "Tool is denied", "Do not retry this tool."),
    CODE(POLICY_AGENT_INACTIVE, PERMISSIONS, "Agent was revoked, or has expired", "Stop, and tell the user."),
    CODE(POLICY_NO_MATCHING_PERMISSION, PERMISSIONS, "Agent has no permission for this action and resource",
         DO_NOT_RETRY),
    CODE(RISK_INVALID, RISK, NULL, "Retry only with a corrected amount and currency."),
    CODE(RULE_DENIED, RULES, NULL, DO_NOT_RETRY),
    CODE(LIMIT_EXCEEDED, LIMITS, NULL, DO_NOT_RETRY),
    CODE(APPROVAL_REQUIRED, APPROVAL, "Tool requires approval",
         "Tell the user, and retry with exactly the same arguments once a person has approved it."),
    CODE(APPROVAL_NOT_FOUND, APPROVAL, "Approval not found", ASK_AGAIN),
    CODE(APPROVAL_MISMATCH, APPROVAL, "Approval is for a different call",
         "Retry with exactly the arguments that were approved, or without that approval."),
    CODE(APPROVAL_ALREADY_USED, APPROVAL, "Approval was already used",
         "The call has been allowed once. Do not repeat it."),
    CODE(APPROVAL_REJECTED, APPROVAL, "Approval was rejected", DO_NOT_RETRY),
    CODE(APPROVAL_EXPIRED, APPROVAL, "Approval has expired", ASK_AGAIN),
    CODE(APPROVAL_PENDING, APPROVAL, "Approval is still pending", "Retry once a person has approved it."),
    CODE(APPROVAL_QUEUE_FULL, APPROVAL, "Too many approvals are pending",
         "Retry after people have decided some of them."),
    CODE(MAX_CALLS_EXCEEDED, MAX_CALLS, NULL, "Do not call this tool again in this request."),
};

Decision code_decision(Code code) {
    return code == CODE_NONE                ? DECISION_ALLOW
           : code == CODE_APPROVAL_REQUIRED ? DECISION_ESCALATE
                                            : DECISION_DENY;
}

Step code_step(Code code) {
    return CODES[code].step;
}

Text code_name(Code code) {
    return text_of(CODES[code].name);
}

Text decision_name(Decision decision) {
    static const char *const NAMES[] = {"allow", "deny", "escalate"};
    return text_of(NAMES[decision]);
}

const char *limit_kind(const Clause *limit) {
    return limit->kind == CLAUSE_MAX_CALLS ? "calls" : "amount";
}

static Text describe_limit(const Finding *finding, Arena *arena) {
    const Clause *limit = finding->clause;
    if (finding->is_recounting)
        return text_format(arena, "Limit %.*s has changed, and is still being recounted",
                           TEXT_ARGS(limit->name));
    char number[NUMBER_TEXT_SIZE], span[TIME_TEXT_SIZE];
    bool calls = limit->kind == CLAUSE_MAX_CALLS;
    Text maximum =
        calls ? text_format(arena, "%" PRId64, finding->maximum) : amount_to_text(finding->maximum, number);
    Text unit = !calls ? limit->currency : text_of(finding->maximum == 1 ? "call" : "calls");
    Text window = limit->window ? duration_to_text(limit->window, span) : NO_TEXT;
    return text_format(arena, "Limit %.*s exceeded (%.*s%s%.*s%s%.*s)%s%.*s", TEXT_ARGS(limit->name),
                       TEXT_ARGS(maximum), unit.data ? " " : "", TEXT_ARGS(unit), window.data ? " in " : "",
                       TEXT_ARGS(window), limit->reason.data ? ": " : "", TEXT_ARGS(limit->reason));
}

static Text describe(const Finding *finding, Arena *arena) {
    const Clause *clause = finding->clause;
    if (clause->kind != CLAUSE_RULE)
        return describe_limit(finding, arena);
    if (clause->reason.data)
        return clause->reason;
    return text_format(arena, "%s rule %.*s", clause->then == THEN_DENY ? "Denied by" : "Held by",
                       TEXT_ARGS(clause->name));
}

static Text describe_max_calls(const Plan *plan, Arena *arena) {
    return text_format(arena, "Max calls exceeded (%" PRId64 ")", plan->max_calls);
}

Text verdict_reason(const Verdict *verdict, const Plan *plan, Arena *arena) {
    switch (verdict->code) {
    case CODE_RISK_INVALID:
        return verdict->cause ? verdict->cause->unfit : plan->risk.unusable;
    case CODE_RULE_DENIED:
    case CODE_LIMIT_EXCEEDED:
        return describe(verdict->cause, arena);
    case CODE_MAX_CALLS_EXCEEDED:
        return describe_max_calls(plan, arena);
    default:
        return text_of(CODES[verdict->code].reason);
    }
}

Text verdict_requirement(const Verdict *verdict) {
    return text_of(THEN_NAMES[tiers_have_step_up(verdict->terms) ? THEN_STEP_UP : THEN_APPROVAL]);
}

TextList verdict_shadows(const Verdict *verdict, Arena *arena) {
    Text *names = arena_new(arena, verdict->finding_count * sizeof *names);
    size_t count = 0;
    for (size_t i = 0; i < verdict->finding_count; i++)
        if (verdict->findings[i].fires && verdict->findings[i].shadow)
            names[count++] = verdict->findings[i].clause->name;
    return (TextList){names, count};
}

Text verdict_provenance(const Verdict *verdict, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer words = {0};
    for (size_t i = 0; i < verdict->finding_count; i++) {
        const Finding *finding = &verdict->findings[i];
        if (finding->fires && !finding->clause->shadow && finding->provenance.data)
            buffer_format(&words, "%s%s", words.size ? "; " : "", finding->provenance.data);
    }
    return words.size ? text_copy(arena, text_cut(buffer_text(&words), MAX_NOTE_BYTES)) : NO_TEXT;
}

Text verdict_grounds(const Verdict *verdict, const Value *links, Arena *arena) {
    CLEANUP(buffer_deinit) Buffer grounds = {0};
    for (size_t i = 0; i < verdict->finding_count && grounds.size < MAX_NOTE_BYTES; i++)
        if (verdict->findings[i].fires && !verdict->findings[i].shadow) {
            Text ground = describe(&verdict->findings[i], arena);
            buffer_format(&grounds, "%s%.*s", grounds.size ? "; " : "", TEXT_ARGS(ground));
            if (verdict->findings[i].provenance.data)
                buffer_format(&grounds, " (%s)", verdict->findings[i].provenance.data);
        }
    if (text_list_has(verdict->tiers, TEXT(REQUIRE_APPROVAL_TIER)))
        buffer_format(&grounds, "%s%s", grounds.size ? "; " : "", CODES[CODE_APPROVAL_REQUIRED].reason);
    for (size_t i = 0; links && i < links->via.map.size && grounds.size < MAX_NOTE_BYTES; i++) {
        Text path = value_text(&links->via.map.ptr[i].key), real = value_text(&links->via.map.ptr[i].val);
        if (real.data && path_is_clear(path))
            buffer_format(&grounds, "; %.*s leads to %.*s", TEXT_ARGS(path),
                          TEXT_ARGS(text_cut(real, MAX_NOTE_BYTES)));
    }
    return text_copy(arena, text_cut(buffer_text(&grounds), MAX_NOTE_BYTES));
}

Text grounds_without_links(Text grounds) {
    const char *link = grounds.size ? memmem(grounds.data, grounds.size, "; /", strlen("; /")) : NULL;
    return link ? (Text){grounds.data, (size_t)(link - grounds.data)} : grounds;
}

/*
 * Charges expire in slices, so the wait can be up to 1/60 longer than the window. The message leaves that
 * out.
 */
static Text advise_to_wait(const Verdict *verdict, Arena *arena) {
    Millis window = verdict->cause->clause->window, wait = verdict->retry_after;
    return text_format(arena, "It can be retried in %s.",
                       duration_in_words(window && wait > window ? window : wait, arena).data);
}

static Text advise(const Verdict *verdict, const Plan *plan, Arena *arena) {
    const char *advice = CODES[verdict->code].advice;
    if (verdict->is_past_max_calls)
        return text_format(arena, "Nobody was asked, because it would be refused anyway: %s. %s",
                           describe_max_calls(plan, arena).data, CODES[CODE_MAX_CALLS_EXCEEDED].advice);
    if (verdict->nobody_to_ask)
        return TEXT(
            "Its user must confirm it, but the call names no user, so nobody was asked. " DO_NOT_RETRY);
    if (verdict->code == CODE_APPROVAL_REQUIRED && tiers_have_step_up(verdict->terms))
        return TEXT("Ask the user to confirm it, and retry with exactly the same arguments once they have.");
    if (verdict->retry_after != NO_NUMBER)
        return advise_to_wait(verdict, arena);
    if (verdict->code == CODE_APPROVAL_REJECTED && verdict->approval->note.size)
        return text_format(arena, "%s The approver's note: %.*s", advice, TEXT_ARGS(verdict->approval->note));
    return text_of(advice);
}

static bool is_held(const Verdict *verdict) {
    return verdict->code == CODE_APPROVAL_REQUIRED || verdict->code == CODE_APPROVAL_PENDING;
}

Text verdict_message(const Verdict *verdict, const Plan *plan, Text reason, Arena *arena) {
    Text name = verdict->code == CODE_TOOL_NAME_INVALID ? TEXT("that tool") : plan->call->tool;
    Text advice = advise(verdict, plan, arena);
    if (verdict->differences.data)
        advice = text_format(arena, "%.*s %.*s", TEXT_ARGS(verdict->differences), TEXT_ARGS(advice));
    if (is_held(verdict) && verdict->approval)
        advice = text_format(arena, "It is waiting for a person to decide, as %.*s. %.*s",
                             TEXT_ARGS(verdict->approval->id), TEXT_ARGS(advice));
    bool has_stop = reason.size && strchr(".!?", reason.data[reason.size - 1]);
    return text_format(arena, "The call to %.*s was %s: %.*s%s %.*s", TEXT_ARGS(name),
                       is_held(verdict) ? "not run" : "denied", TEXT_ARGS(reason), has_stop ? "" : ".",
                       TEXT_ARGS(advice));
}
