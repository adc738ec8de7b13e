#include "tests/faults/load.h"

#include <stdio.h>

void load_deinit(Load *load) {
    buffer_deinit(&load->receipts.events);
    buffer_deinit(&load->receipts.approved);
    buffer_deinit(&load->receipts.grants);
    buffer_deinit(&load->receipts.spent);
}

static Job new_job(Load *load) {
    static const JobKind KINDS[] = {JOB_SEARCH, JOB_SEARCH, JOB_SEARCH, JOB_BUY, JOB_BUY,
                                    JOB_BUY,    JOB_ASK,    JOB_ASK,    JOB_ASK, JOB_GRANT};
    long number = ++load->made;
    return (Job){dice_pick(&load->dice, KINDS), number, number};
}

/* Neighbours share a request and a user, so that they meet each other's counts. */
static const char *check_params(const Job *job) {
    const char *call = "'tool':'search'";
    if (job->kind == JOB_BUY)
        call = formatted("'tool':'buy','risk':{'amount':%ld}", 20 + job->subject % 30);
    else if (job->kind != JOB_SEARCH)
        call = formatted("'tool':'pay','args':%ld,'approval_id':%s", job->subject,
                         *job->approval ? formatted("'%s'", job->approval) : "null");
    return formatted("{%s,'request_id':'r%ld','user_id':'u%ld','call_id':'%ld','attempt':'%ld','resend':%s}",
                     call, job->subject / 24, job->subject / 48, job->number, job->number,
                     job->id ? "true" : "false");
}

static uint32_t pack_job(Wire *wire, Buffer *out, const Job *job) {
    switch (job->kind) {
    case JOB_FINISH:
        return wire_pack(wire, out, "finish",
                         json_value("{'event_id':%ld,'ok':true,'amount':10}", job->subject));
    case JOB_APPROVE:
        return wire_pack(wire, out, "approve", json_value("{'id':'%s'}", job->approval));
    case JOB_GRANT:
        return wire_pack(
            wire, out, "grant",
            json_value("{'request_id':'r%ld','tiers':['*'],'uses':1,'attempt':'%ld','note':'%ld'}",
                       job->subject / 24, job->number, job->number));
    default:
        return wire_pack(wire, out, "check", json_value("%s", check_params(job)));
    }
}

void load_send(Load *load) {
    for (size_t i = 0; i < load->width; i++)
        if (load->jobs[i].kind == JOB_NONE)
            load->jobs[i] = new_job(load);
    for (size_t first = 0; first < load->wire_count; first++) {
        Wire *wire = load->wires[first] = wire_try_open(load->daemon->admin_socket);
        CLEANUP(buffer_deinit) Buffer out = {0};
        for (size_t i = first; wire && i < load->width; i += load->wire_count)
            load->jobs[i].id = pack_job(wire, &out, &load->jobs[i]);
        if (wire)
            wire_send(wire, buffer_text(&out));
    }
}

static void keep_receipt(Load *load, const Job *job, const Value *result) {
    Receipts *receipts = &load->receipts;
    bool allowed = text_is(value_text(member(result, "decision")), "allow");
    bool spends = allowed && (job->kind == JOB_ASK || job->kind == JOB_SPEND);
    if (job->kind == JOB_GRANT)
        buffer_format(&receipts->grants, ",('%s')", string_at(result, "id"));
    else if (job->kind == JOB_APPROVE)
        buffer_format(&receipts->approved, ",('%s')", job->approval);
    else if (spends || !load->may_lose_unsynced)
        buffer_format(&receipts->events, ",(%ld,'%s','%.*s')", integer_at(result, "event_id"),
                      job->kind == JOB_FINISH ? "" : formatted("%ld", job->number),
                      TEXT_ARGS(value_text(member(result, "decision"))));
    if (spends && member(result, "approval_id"))
        buffer_format(&receipts->spent, ",('%s')", string_at(result, "approval_id"));
}

/* What its maker does next: finish what was bought, approve what was asked, and spend that, again and again.
 */
static Job follow_up(Load *load, const Job *job, const Value *result) {
    Job next = *job;
    next.number = ++load->made;
    next.id = 0;
    if (job->kind == JOB_BUY && member(result, "count") && !load->may_lose_unsynced)
        return (Job){JOB_FINISH, next.number, integer_at(result, "event_id")};
    if (job->kind == JOB_ASK && member(result, "code") && member(result, "approval_id")) {
        next.kind = JOB_APPROVE;
        snprintf(next.approval, sizeof next.approval, "%s", string_at(result, "approval_id"));
    } else {
        next.kind = job->kind == JOB_APPROVE || (job->kind == JOB_SPEND && member(result, "count"))
                        ? JOB_SPEND
                        : JOB_NONE;
    }
    return next;
}

/* A resent `approve` may find its own work done, and an id from before a power cut may be gone. */
static bool is_expected(const Load *load, const Job *job, const char *code) {
    return job->kind == JOB_APPROVE &&
           (!strcmp(code, "ALREADY_DECIDED") || (load->may_lose_unsynced && !strcmp(code, "NOT_FOUND")));
}

static bool take_reply(Load *load, Job *job, const Message *reply) {
    const char *code = reply->error ? string_at(reply->error, "code") : NULL;
    if (code && !strcmp(code, "STORE_FAILED")) {
        load->failed++;
        return false;
    }
    require(!code || is_expected(load, job, code), "job of kind %d: %s", job->kind, json_text(reply->error));
    if (!code)
        keep_receipt(load, job, reply->result);
    load->answers++;
    load->repeated += member(reply->result, "repeated") != NULL;
    *job = follow_up(load, job, reply->result);
    return true;
}

bool load_receive(Load *load) {
    size_t answered = 0;
    for (size_t first = 0; first < load->wire_count; first++) {
        Wire *wire = load->wires[first];
        Message reply;
        for (uint32_t got = 0; wire && got < wire->last_id && wire_try_receive(wire, &reply); got++) {
            require(reply.id >= 1 && reply.id <= wire->last_id, "a reply to %u", reply.id);
            answered += take_reply(load, &load->jobs[first + (reply.id - 1) * load->wire_count], &reply);
        }
        wire_close(wire);
    }
    return answered == load->width;
}

bool load_round(Load *load) {
    load_send(load);
    return load_receive(load);
}

bool load_bulk(const Load *load, int events) {
    Wire *wire = wire_try_open(load->daemon->agent_socket);
    if (!wire)
        return false;
    CLEANUP(buffer_deinit) Buffer out = {0};
    const Value *params =
        json_value("{'type':'app.bulk','request_id':'bulk','details':{'x':'%s'}}", repeated("x", 16000));
    for (int i = 0; i < events; i++)
        wire_pack(wire, &out, "record", params);
    wire_send(wire, buffer_text(&out));
    int logged = 0;
    Message reply;
    for (int i = 0; i < events && wire_try_receive(wire, &reply); i++)
        logged += !reply.error;
    wire_close(wire);
    return logged == events;
}
