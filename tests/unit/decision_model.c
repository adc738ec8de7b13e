#include "tests/unit/decision_model.h"

#include <string.h>

static bool is(const ModelApproval *approval, const char *status) {
    return approval && strcmp(approval->status, status) == 0;
}

static int calls_so_far(const Model *model, int request, ModelTool tool) {
    int calls = 0;
    for (size_t i = 0; i < model->allowed_count; i++)
        calls += model->allowed[i].request == request && model->allowed[i].tool == tool;
    return calls;
}

static bool overspends(const Model *model, ModelCall call) {
    int spent = call.amount;
    for (const ModelCall *past = model->allowed; past < model->allowed + model->allowed_count; past++)
        if (past->tool == PAY && past->agent == call.agent && model->now - past->time <= MODEL_WINDOW)
            spent += past->amount;
    return call.tool == PAY && spent > model->policy.max_spend;
}

static bool same_call(ModelCall a, ModelCall b) {
    return a.tool == b.tool && a.agent == b.agent && a.args == b.args && a.amount == b.amount;
}

static ModelApproval *latest_for(Model *model, ModelCall call) {
    for (size_t i = model->approval_count; i-- > 0;)
        if (same_call(model->approvals[i].call, call) && model->approvals[i].call.request == call.request)
            return &model->approvals[i];
    return NULL;
}

static bool covers(unsigned held, unsigned needed) {
    return (held & needed) == needed;
}

static const char *refusal_by_named(const ModelApproval *named, ModelCall call) {
    if (!same_call(named->call, call))
        return "APPROVAL_MISMATCH";
    if (is(named, "rejected") || is(named, "revoked"))
        return "APPROVAL_REJECTED";
    if (is(named, "used"))
        return "APPROVAL_ALREADY_USED";
    return is(named, "expired") ? "APPROVAL_EXPIRED" : is(named, "pending") ? "APPROVAL_PENDING" : NULL;
}

static ModelGrant *grant_for(Model *model, ModelCall call, unsigned tiers) {
    for (ModelGrant *grant = model->grants; grant < model->grants + model->grant_count; grant++)
        if (grant->request == call.request && grant->uses && grant->expires > model->now &&
            covers(grant->tiers, tiers))
            return grant;
    return NULL;
}

/* The grant that keeps a use for this approval's call, if it is still live. */
static ModelGrant *promiser_of(const Model *model, const ModelApproval *approval, ModelCall call) {
    ModelGrant *grant = approval && !approval->ran ? approval->promiser : NULL;
    return grant && grant->request == call.request && grant->expires > model->now ? grant : NULL;
}

static ModelAnswer refuse(const char *code) {
    return (ModelAnswer){code, 0, -1};
}

static bool is_at_max_calls(const Model *model, ModelCall call) {
    return calls_so_far(model, call.request, call.tool) >= model->policy.max_calls;
}

static ModelAnswer allow(Model *model, ModelCall call, ModelApproval *approval, ModelGrant *grant) {
    if (is_at_max_calls(model, call))
        return refuse("MAX_CALLS_EXCEEDED");
    if (approval)
        approval->status = "used";
    if (grant)
        grant->uses--;
    call.time = model->now;
    model->allowed[model->allowed_count++] = call;
    return (ModelAnswer){"allow", calls_so_far(model, call.request, call.tool), -1};
}

static ModelAnswer escalate(Model *model, ModelCall call, unsigned tiers, ModelApproval *latest) {
    if (is_at_max_calls(model, call))
        return refuse("APPROVAL_REQUIRED");
    if (!is(latest, "pending") || !covers(latest->tiers, tiers)) {
        if (is(latest, "pending") || is(latest, "approved"))
            latest->status = "superseded";
        latest = &model->approvals[model->approval_count++];
        *latest = (ModelApproval){call, "pending", tiers, model->now + MODEL_PENDING_FOR};
    }
    return (ModelAnswer){"APPROVAL_REQUIRED", 0, (int)(latest - model->approvals)};
}

static ModelAnswer allow_by_grant(Model *model, ModelCall call, ModelGrant *grant, ModelApproval *latest) {
    ModelAnswer answer = allow(model, call, NULL, grant);
    if (answer.count && (is(latest, "pending") || is(latest, "approved"))) {
        latest->status = "superseded";
        latest->ran = true;
    }
    return answer;
}

static ModelAnswer check_with_grants(Model *model, ModelCall call, unsigned tiers, ModelApproval *named,
                                     ModelApproval *latest) {
    ModelApproval *promised = promiser_of(model, named, call) ? named : latest;
    ModelGrant *promiser = promiser_of(model, promised, call), *grant = grant_for(model, call, tiers);
    if (promiser && covers(promiser->tiers, tiers)) {
        ModelAnswer answer = allow_by_grant(model, call, promiser, latest);
        promised->ran = answer.count;
        promiser->uses += promised->ran;
        return answer;
    }
    size_t approvals_before = model->approval_count;
    ModelAnswer answer = grant                 ? allow_by_grant(model, call, grant, latest)
                         : named && named->ran ? refuse("APPROVAL_ALREADY_USED")
                                               : escalate(model, call, tiers, latest);
    if (promiser && (answer.count || model->approval_count > approvals_before)) {
        promised->promiser = NULL;
        promiser->uses++;
    }
    return answer;
}

static ModelAnswer check_with_tiers(Model *model, ModelCall call, unsigned tiers) {
    ModelApproval *named = call.approval < 0 ? NULL : &model->approvals[call.approval];
    if (call.approval >= 0 && refusal_by_named(named, call))
        return refuse(refusal_by_named(named, call));
    if (is(named, "approved") && covers(named->tiers, tiers))
        return allow(model, call, named, NULL);
    ModelApproval *latest = latest_for(model, call);
    if (is(latest, "approved") && covers(latest->tiers, tiers))
        return allow(model, call, latest, NULL);
    if (is(latest, "rejected") || is(latest, "revoked"))
        return refuse("APPROVAL_REJECTED");
    return check_with_grants(model, call, tiers, named, latest);
}

ModelAnswer model_check(Model *model, ModelCall call) {
    const ModelPolicy *policy = &model->policy;
    if (model->agent_paused[call.agent])
        return refuse("PAUSED");
    if (call.tool == REMOVE && policy->denies_remove)
        return refuse("TOOL_DENIED");
    if (call.tool == PAY && call.amount < 0)
        return refuse("RISK_INVALID");
    if (call.tool == MAIL && policy->denies_mail_after_fetch && calls_so_far(model, call.request, FETCH))
        return refuse("RULE_DENIED");
    if (overspends(model, call) && !policy->overspending_asks)
        return refuse("LIMIT_EXCEEDED");
    unsigned tiers = (call.amount >= MODEL_LARGE ? TIER_LARGE : 0) |
                     (overspends(model, call) ? TIER_SPEND : 0) |
                     (call.tool == MAIL && policy->mail_needs_approval ? TIER_LISTED : 0);
    return tiers ? check_with_tiers(model, call, tiers) : allow(model, call, NULL, NULL);
}

bool model_decide(Model *model, size_t index, const char *status) {
    ModelApproval *approval = &model->approvals[index];
    if (!is(approval, strcmp(status, "revoked") == 0 ? "approved" : "pending"))
        return false;
    approval->status = status;
    approval->expires = model->now + MODEL_VALID_FOR;
    return true;
}

void model_grant(Model *model, int request, unsigned tiers, int uses) {
    ModelGrant *grant = &model->grants[model->grant_count++];
    *grant = (ModelGrant){request, uses, tiers, model->now + MODEL_VALID_FOR};
    for (ModelApproval *approval = model->approvals;
         grant->uses && approval < model->approvals + model->approval_count; approval++)
        if (is(approval, "pending") && approval->call.request == request && covers(tiers, approval->tiers)) {
            approval->status = "superseded";
            approval->promiser = grant;
            grant->uses--;
        }
}

void model_pass_time(Model *model, long seconds) {
    model->now += seconds;
    for (ModelApproval *approval = model->approvals; approval < model->approvals + model->approval_count;
         approval++)
        if ((is(approval, "pending") || is(approval, "approved")) && approval->expires <= model->now)
            approval->status = "expired";
}
